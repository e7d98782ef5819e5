"""Reads the system's own state for `reconcile`. A read gives all of the state, or only the cause."""

import contextlib
import json
from collections.abc import Callable

import gevent

from chaos_agents.checks.state_sources import PostgresRead, RedisRead
from chaos_agents.control.messages import ReadOrder
from chaos_agents.history.events import StateRead
from chaos_agents.load.messages import Fetched
from chaos_agents.load.pages import read_pages
from chaos_agents.load.stores import TOO_LARGE, Server, Unread, reach
from chaos_agents.protocols.messages import BODY_LIMIT


def read_state(order: ReadOrder, get: Callable[[str], Fetched]) -> StateRead:
    """`get` fetches one URL."""
    read = StateRead(order.rule, order.when, detail="no reply in time")
    with contextlib.suppress(gevent.Timeout), gevent.Timeout(order.seconds):
        try:
            if store := order.postgres or order.redis:
                return StateRead(order.rule, order.when, 200, _read_store(order, store))
            status, body, pages = read_pages(order.url, order.pages, get)
            return StateRead(order.rule, order.when, status, body, pages=pages)
        except Unread as cause:
            read.detail = str(cause)
    return read


def _read_store(order: ReadOrder, store: PostgresRead | RedisRead) -> str:
    with reach(store, order.url) as server:
        try:
            state = _ask(server, store, order)
        except (Unread, OSError):
            raise
        except Exception as error:
            # A client fails in many ways on bytes of another protocol.
            what = f"the server's reply was not understood ({type(error).__name__})"
            raise Unread(f"{what}; check that {store.kind.title()} listens on that port") from None
    body = json.dumps(state)
    if len(body) > BODY_LIMIT:
        raise Unread(TOO_LARGE)
    return body


def _ask(server: Server, store: PostgresRead | RedisRead, order: ReadOrder) -> object:
    """Each client is imported only by a run that needs it."""
    if isinstance(store, PostgresRead):
        from chaos_agents.load.postgres_state import read_rows

        return read_rows(server, store, order.run, order.seconds)
    from chaos_agents.load.redis_state import read_keys

    return read_keys(server, store, order.run)
