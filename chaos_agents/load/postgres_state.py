"""Runs a rule's query with pg8000, which is pure Python and so yields to gevent."""

import contextlib
from typing import Any

from pg8000.native import Connection, DatabaseError, InterfaceError

from chaos_agents.base.lookup import parse_json
from chaos_agents.checks.state_sources import PostgresRead, with_run_id
from chaos_agents.load.stores import MOST_ENTRIES, TOO_LARGE, TOO_MANY, Server, Unread, connection_failure
from chaos_agents.protocols.messages import BODY_LIMIT

_LONGEST_ROW = 64 * 1024
_ROWS_AT_ONCE = 250
# The server gives up a little before the load does, so that no query is left running.
_SHARE_OF_TIME = 0.9
_CAUSES = {
    "28": "the server refused the login; check the URL's user, password and sslmode",
    "3D000": "the server has no such database; correct the URL",
    "57014": "the query took too long; narrow it, or raise load.deadline",
}


def read_rows(server: Server, read: PostgresRead, run: str, seconds: float) -> list[Any]:
    try:
        connection = _log_in(server)
        try:
            return _rows(connection, read, run, seconds)
        finally:
            # It never commits.
            with contextlib.suppress(InterfaceError, OSError):
                connection.close()
    except DatabaseError as error:
        raise Unread(_refusal(error.args[0])) from None
    except InterfaceError as error:
        raise Unread(_failure(error)) from None


def _log_in(server: Server) -> Any:
    url = server.url
    # Given no context, pg8000 tries TLS unverified, and goes on without it.
    is_optional = url.tls and not url.tls.is_required and server.tls and not server.tls.verify_mode
    return Connection(
        url.user,
        host=url.host,
        database=url.database or None,
        password=url.password,
        sock=server.socket,
        ssl_context=None if is_optional else server.tls or False,
        application_name="chaos-agents",
        startup_params={"options": url.options} if url.options else None,
    )


def _rows(connection: Any, read: PostgresRead, run: str, seconds: float) -> list[Any]:
    """A cursor takes only a SELECT, the extended protocol one statement, and the transaction no write."""
    connection.run(f"BEGIN READ ONLY; SET LOCAL statement_timeout = {int(seconds * _SHARE_OF_TIME * 1000)}")
    query = read.query.strip().rstrip("; \n")
    connection.execute_unnamed(
        f"DECLARE state NO SCROLL CURSOR FOR SELECT left(to_json(state_row.*)::text, {_LONGEST_ROW + 1})"
        f" FROM (\n{query}\n) AS state_row",
        [with_run_id(value, run) for value in read.parameters],
    )
    rows: list[Any] = []
    size = 0
    while fetched := [text for (text,) in connection.run(f"FETCH {_ROWS_AT_ONCE} FROM state")]:
        if max(map(len, fetched)) > _LONGEST_ROW:
            raise Unread("a row is larger than 64 KiB; select only the columns that hold the ids")
        if (size := size + sum(map(len, fetched))) > BODY_LIMIT:
            raise Unread(TOO_LARGE)
        rows += map(parse_json, fetched)
        if len(rows) > MOST_ENTRIES:
            raise Unread(TOO_MANY)
    return rows


def _refusal(fields: Any) -> str:
    code, message = (fields.get("C", ""), fields.get("M", "")) if isinstance(fields, dict) else ("", fields)
    if cause := _CAUSES.get(code) or _CAUSES.get(code[:2]):
        return cause
    is_the_query = code[:2] in ("08", "0A", "22", "25", "42")
    fix = "; write one SELECT that only reads" if is_the_query else ""
    return f"the server answered: {message}{fix}"


def _failure(error: Exception) -> str:
    if "refuses SSL" in str(error):
        return "the URL asks for TLS, and the server offers none"
    return connection_failure(error)
