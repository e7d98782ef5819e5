"""One request on a connection of its own, through Locust's client."""

from dataclasses import dataclass
from typing import Any

from locust.contrib.fasthttp import FAILURE_EXCEPTIONS, FastHttpSession, FastHttpUser

from chaos_agents.protocols.messages import Response, Unreadable

# The clock ends a task, never a socket's timeout.
_FOREVER = 48 * 3600.0


@dataclass(slots=True)
class Fetched:
    status: int = 0
    body: str = ""
    broke: str = ""
    too_large: bool = False


def fetch(
    user: FastHttpUser, method: str, url: str, headers: dict[str, str], body: str, limit: int
) -> Fetched:
    """A new connection for each task lets the Service spread them, and can never have gone stale."""
    session = FastHttpSession(
        None, user.environment.events.request, user, connection_timeout=_FOREVER, network_timeout=_FOREVER
    )
    try:
        # Locust's annotations leave out bytes, which it sends as they are.
        payload: Any = body.encode() or None
        reply: Any = session.request(
            method,
            url,
            name="task",
            data=payload,
            headers=headers,
            stream=True,
            allow_redirects=False,
        )
        if not reply.status_code:
            return Fetched(broke=_told(getattr(reply, "error", None)))
        content = bytearray()
        # Locust's own iterator takes a cut stream for a whole one.
        while len(content) <= limit and (chunk := reply.read(65536)):
            content += chunk
        if len(content) > limit:
            return Fetched(reply.status_code, too_large=True)
        encoding = [("Content-Encoding", reply.headers.get("content-encoding") or "")]
        plain = Response(status=reply.status_code, headers=encoding, body=bytes(content)).content()
        return Fetched(reply.status_code, plain.decode(errors="replace"))
    except (*FAILURE_EXCEPTIONS, OSError, Unreadable) as error:
        return Fetched(broke=_told(error))
    finally:
        session.client.close()


def _told(error: object) -> str:
    cause = getattr(error, "original", error)
    return f"the connection failed: {getattr(cause, 'strerror', None) or type(cause).__name__}"
