"""Keeps an A2A client on the shim. It reads the card at its start, so this also happens outside a run."""

from urllib.parse import urlsplit

from chaos_agents.base.lookup import parse_json
from chaos_agents.protocols.a2a import move_card
from chaos_agents.protocols.documents import dump
from chaos_agents.protocols.messages import Request, Response
from chaos_agents.shim.listener import Deliver
from chaos_agents.shim.upstream import Destination

# A server often names itself by the address that it listens on.
_ITSELF = ("localhost", "127.0.0.1", "0.0.0.0", "::", "::1")


def with_card_moved(deliver: Deliver, request: Request, destination: Destination) -> Deliver:
    async def deliver_card(response: Response) -> None:
        await response.gather()
        card = parse_json(response.text())
        before = dump(card)
        move_card(card, lambda url: _moved(url, request.header("host"), destination))
        await deliver(response if dump(card) == before else response.with_content(dump(card)))

    return deliver_card


def _moved(url: str, shim: str, destination: Destination) -> str:
    """A URL on another server stays, since this route does not lead there."""
    try:
        named, upstream = urlsplit(url), urlsplit(destination.origin).hostname or ""
    except ValueError:
        return url
    host = named.hostname or ""
    # In a cluster, `agent` and `agent.team.svc` are one Service.
    if host not in _ITSELF and not any(
        f"{a}.".startswith(f"{b}.") for a, b in ((host, upstream), (upstream, host))
    ):
        return url
    path = named.path.removeprefix(destination.added_path.rstrip("/"))
    return named._replace(scheme="http", netloc=shim, path=path).geturl()
