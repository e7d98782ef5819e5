"""A task's own connection, through Locust's client."""

import socket
from typing import Any

import geventhttpclient.client
from locust.contrib.fasthttp import FAILURE_EXCEPTIONS, FastHttpSession, FastHttpUser

from chaos_agents.load.messages import Fetched, Outgoing
from chaos_agents.protocols.messages import Response, Unreadable

# The clock ends a task, never a socket's timeout.
_FOREVER = 48 * 3600.0
_ANY_STATUS = frozenset(range(100, 1000))

# The client would silently send a GET or PUT again when its reply is lost. That would hide the fault,
# and forge the duplicates that we look for. tests/tasks/test_shapes.py guards this private hook.
geventhttpclient.client._may_retry_after_send_error = lambda method: False


class Connection:
    """A new one for each task lets the Service spread the tasks, and keeps a task's requests on one
    instance. It also keeps the task's cookies."""

    def __init__(self, user: FastHttpUser, base_url: str, limit: int) -> None:
        self._base_url = base_url
        self._limit = limit
        self._session = FastHttpSession(
            None, user.environment.events.request, user, connection_timeout=_FOREVER, network_timeout=_FOREVER
        )
        # Or the client would throw an error's body away.
        self._session.client.valid_response_codes = _ANY_STATUS  # type: ignore[misc]

    def close(self) -> None:
        self._session.client.close()

    def fetch(self, request: Outgoing) -> Fetched:
        try:
            # Locust's annotations leave out bytes, which it sends as they are.
            payload: Any = request.body.encode(errors="replace") or None
            reply: Any = self._session.request(
                request.method,
                self._base_url + request.path,
                name="task",
                data=payload,
                # The client writes headers as Latin-1, so this puts UTF-8 on the wire.
                headers={name: value.encode().decode("latin-1") for name, value in request.headers.items()},
                stream=True,
                allow_redirects=False,
            )
            if not reply.status_code:
                return _broken(getattr(reply, "error", None))
            content = bytearray()
            # Locust's own iterator takes a cut stream for a whole one.
            while len(content) <= self._limit and (chunk := reply.read(65536)):
                content += chunk
            if len(content) > self._limit:
                return Fetched(reply.status_code, too_large=True)
            headers = {name.lower(): value for name, value in reply.headers.items()}
            plain = Response(
                status=reply.status_code, headers=[*headers.items()], body=bytes(content)
            ).content()
            return Fetched(reply.status_code, plain.decode(errors="replace"), headers=headers)
        except (*FAILURE_EXCEPTIONS, OSError, Unreadable) as error:
            return _broken(error)
        except ValueError:  # Its text may quote a header.
            return Fetched(broke="the request cannot be sent: its path or a header is not valid in HTTP")


def _broken(error: object) -> Fetched:
    cause = getattr(error, "original", error)
    if isinstance(cause, socket.gaierror) and cause.errno == socket.EAI_AGAIN:
        return Fetched(broke="the name server did not answer the load; check DNS", is_unresolved=True)
    return Fetched(broke=f"the connection failed: {getattr(cause, 'strerror', None) or type(cause).__name__}")
