"""The protocols that a route to a database or a queue can have."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from chaos_agents.protocols.stores.session import Session

# What a route's calls are to a fault: HTTP messages, unparsed bytes, commands, or commands on queues.
Medium = Literal["http", "bytes", "commands", "queues"]
EVERY_MEDIUM: frozenset[Medium] = frozenset({"http", "bytes", "commands", "queues"})
UNPARSED = "tcp"


class StoreProtocol(NamedTuple):
    title: str
    media: frozenset[Medium]
    schemes: tuple[str, ...] = ()
    target: Literal["key", "table", ""] = ""
    """What its commands act on, as `match` names it."""
    load: Callable[[], type[Session]] | None = None
    """Imports its parser, which only a shim with such a route pays for."""


def _redis() -> type[Session]:
    from chaos_agents.protocols.stores.redis import RedisSession

    return RedisSession


def _postgres() -> type[Session]:
    from chaos_agents.protocols.stores.postgres import PostgresSession

    return PostgresSession


STORES = {
    UNPARSED: StoreProtocol("TCP", frozenset({"bytes"})),
    "redis": StoreProtocol(
        "Redis", frozenset({"commands", "queues"}), ("redis", "rediss", "valkey", "valkeys"), "key", _redis
    ),
    "postgres": StoreProtocol(
        "Postgres", frozenset({"commands"}), ("postgres", "postgresql"), "table", _postgres
    ),
}


def is_store(protocol: str) -> bool:
    return protocol in STORES


def media_of(protocol: str) -> frozenset[Medium]:
    return STORES[protocol].media if protocol in STORES else frozenset({"http"})


def protocol_for(scheme: str) -> str:
    """For a URL's scheme with no driver, such as `postgresql`."""
    return next((name for name, store in STORES.items() if scheme in store.schemes), UNPARSED)
