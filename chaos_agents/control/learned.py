"""How a shim or the load tells the engine of a credential. It goes among events, and is never stored."""

import msgspec

from chaos_agents.history.events import Tagged

_START = b'{"type":"learned"'


class Learned(Tagged):
    secret: str


def secret_in(line: bytes) -> str | None:
    """None for the line of an event."""
    return msgspec.json.decode(line, type=Learned).secret if line.startswith(_START) else None
