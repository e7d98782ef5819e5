"""A Postgres connection: its login, simple and extended queries, pipelines and COPY."""

from collections import deque
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from chaos_agents.protocols.stores import postgres_wire as wire
from chaos_agents.protocols.stores.postgres_commits import Commits
from chaos_agents.protocols.stores.postgres_requests import READY, Awaited, Portal, Requests
from chaos_agents.protocols.stores.postgres_wire import HEADER
from chaos_agents.protocols.stores.session import (
    READ_LIMIT,
    WRITES,
    Batch,
    Detour,
    Failure,
    Operation,
    Piece,
    Session,
    Unparsable,
    take,
)

_CLIENT_KINDS = frozenset(b"BCDEFHPQSXcdfp")
_SERVER_KINDS = frozenset(b"123ACDEGHIKNRSTVZcdnstv")
# The server replies at the latest after one of these, so none may be kept waiting for more.
_ENDS_BATCH = frozenset(b"FHQSXcdfp")
_ROWS = frozenset(b"Dd")
_CANCEL = (80877102).to_bytes(4)
_LONGEST_STARTUP = 10_000
# node-postgres always ends with this. libpq names no encoding unasked, and asyncpg spells it otherwise.
_END_OF_NODES_STARTUP = b"\0client_encoding\0UTF8\0\0"
_TRANSIENT = ("08", "40", "53", "55P03", "57", "58", "25006")
_ERRORS: dict[Failure, tuple[str, str]] = {
    "readOnly": ("25006", "cannot execute {} in a read-only transaction"),
    "conflict": ("40001", "could not serialize access due to concurrent update"),
    "loading": ("57P03", "the database system is starting up"),
    "shutdown": ("57P01", "terminating connection due to administrator command"),
}
_FOREIGN = "it does not speak the Postgres protocol"
_ASKS_FOR_TLS = (
    "the agent's own TLS hides it; put sslmode in the route's URL, with just its password in a Secret"
)


@dataclass(slots=True)
class _Expected:
    """What a batch's reply will be."""

    replies: deque[Awaited] = field(default_factory=deque)
    is_login: bool = False
    size: int = 0
    """How much of it has come."""
    rows_start: int | None = None


class PostgresSession(Session):
    tls_request = wire.TLS_REQUEST

    def __init__(self) -> None:
        super().__init__()
        self._requests, self._commits = Requests(), Commits()
        self._has_started = self._is_negotiating = False
        self._is_skipping = False
        """After an error in an extended query, the server skips all until the next Sync."""
        self._gathered: list[Awaited] = []
        self._gathered_size = 0
        self._request_rest = self._reply_rest = 0
        """What is still to come of a message that is too large to wait for."""
        self._pending: deque[Batch] = deque()

    def greeting_size(self, first: bytes) -> int:
        size = int.from_bytes(first[:4])
        return size if len(first) < size <= _LONGEST_STARTUP else len(first)

    def is_strict_client(self, greeting: bytes) -> bool:
        return greeting.endswith(_END_OF_NODES_STARTUP)

    def _read_client(self, found: list[Batch | bytes]) -> None:
        asked = self._asked
        while asked:
            if self._request_rest:
                found.append(data := take(asked, self._request_rest))
                self._request_rest -= len(data)
                continue
            if not self._has_started:
                if not self._read_startup(found):
                    return
                continue
            start = self._gathered_size
            if len(asked) < start + HEADER:
                return
            kind, end = asked[start], start + 1 + int.from_bytes(asked[start + 1 : start + HEADER])
            if kind not in _CLIENT_KINDS or end < start + HEADER:
                raise Unparsable(_FOREIGN)
            if end > len(asked) and len(asked) - start <= READ_LIMIT:
                return
            body = b"" if kind == ord("d") else bytes(asked[start + HEADER : end])
            if awaited := self._requests.read(bytes([kind]), body, (start, end)):
                self._gathered.append(awaited)
            self._gathered_size, self._request_rest = min(end, len(asked)), max(0, end - len(asked))
            if kind in _ENDS_BATCH or self._request_rest or end > 4 * READ_LIMIT:
                found.append(self._batch(is_whole=kind in b"HQS" and not self._request_rest))

    def _read_startup(self, found: list[Batch | bytes]) -> bool:
        size = int.from_bytes(self._asked[:4].ljust(4, b"\0"))
        if size > _LONGEST_STARTUP or (len(self._asked) >= 4 and size < 8):
            raise Unparsable(_FOREIGN)
        if len(self._asked) < max(size, 8):
            return False
        data = take(self._asked, size)
        self._is_negotiating = data in (wire.TLS_REQUEST, wire.GSS_REQUEST)
        if self._is_negotiating or data[4:8] == _CANCEL:
            found.append(data)
        else:
            self._has_started = True
            found.append(Batch(data, may_be_held=False, notes=_Expected(deque([READY]), is_login=True)))
        return True

    def _batch(self, is_whole: bool) -> Batch | bytes:
        data, replies = take(self._asked, self._gathered_size), deque(self._gathered)
        self._gathered, self._gathered_size = [], 0
        if not replies:
            return data
        operations = [operation for reply in replies for operation in reply.operations or ()]
        # The data of a COPY follows its first reply.
        may_be_held = is_whole and all(operation.command != "COPY" for operation in operations)
        return Batch(data, operations, may_be_held, notes=_Expected(replies))

    def sent(self, batch: Batch) -> bool:
        if self._is_skipping and not self._skip(batch):
            return False
        self._pending.append(batch)
        return True

    def _skip(self, batch: Batch) -> bool:
        """Says whether the batch has a Sync, which is answered."""
        replies = batch.notes.replies
        while replies and not replies[0].is_sync:
            for operation in replies.popleft().operations or ():
                _refuse(operation, "skipped")
        self._is_skipping = not replies
        return bool(replies)

    def _read_server(self, found: list[Piece]) -> None:
        heard, at = self._heard, 0
        if self._is_negotiating and heard:
            if heard[:1] != b"N":
                raise Unparsable(_ASKS_FOR_TLS)
            self._is_negotiating = False
            found.append(Piece(None, take(heard, 1)))
        while at < len(heard):
            if self._reply_rest:
                passed = min(self._reply_rest, len(heard) - at)
                at, self._reply_rest = at + passed, self._reply_rest - passed
                continue
            if len(heard) < at + HEADER:
                break
            kind, end = heard[at], at + 1 + int.from_bytes(heard[at + 1 : at + HEADER])
            if kind not in _SERVER_KINDS or end < at + HEADER:
                raise Unparsable("it streams changes for replication" if kind == ord("W") else _FOREIGN)
            if end > len(heard) and (kind not in _ROWS or len(heard) - at <= READ_LIMIT):
                break
            if kind == ord("R"):
                offer = wire.message(b"R", wire.without_channel_binding(bytes(heard[at + HEADER : end])))
                heard[at:end], end = offer, at + len(offer)
            if self._pending:
                self._read_reply(kind, at, end)
            at, self._reply_rest = min(end, len(heard)), max(0, end - len(heard))
            while self._pending and not self._pending[0].notes.replies:
                found.append(self._piece(self._pending.popleft(), at, is_last=True))
                at = 0
        if at:
            found.append(self._piece(self._pending[0] if self._pending else None, at, is_last=False))

    def _piece(self, batch: Batch | None, size: int, is_last: bool) -> Piece:
        data = take(self._heard, size)
        if batch:
            batch.notes.size += size
            batch.is_cut = batch.notes.size > READ_LIMIT
            batch.reply += data[: max(0, READ_LIMIT - len(batch.reply))]
        return Piece(batch, data, is_last)

    def _read_reply(self, kind: int, start: int, end: int) -> None:
        batch = self._pending[0]
        expected: _Expected = batch.notes
        if kind in _ROWS:
            if expected.rows_start is None:
                expected.rows_start = expected.size + start
            return
        awaited, body = expected.replies[0], bytes(self._heard[start + HEADER : end])
        operation = awaited.operations[0] if awaited.operations else None
        if kind == ord("E"):
            self._read_error(batch, wire.error_field(body, b"C"), wire.error_field(body, b"S") != "ERROR")
            return
        if kind == ord("T") and (prepared := awaited.described or (operation and operation.notes.prepared)):
            prepared.columns = wire.read_columns(body)
        elif kind in b"Cs" and awaited.operations and operation:
            has_rows, first = expected.rows_start is not None, expected.rows_start
            if has_rows or operation.role != "receive":
                operation.span = (expected.size + start if first is None else first, expected.size + end)
            operation.is_answered, expected.rows_start = True, None
            tag = body.rstrip(b"\0").decode(errors="replace")
            self._commits.completed(awaited.operations.popleft(), operation.notes.prepared.statement, tag)
        elif kind == ord("G") and expected.replies[-1].is_sync:
            expected.replies.pop()  # The server ignores a Sync that comes during a COPY.
        elif kind == ord("Z"):
            self._commits.ready(body)
        if kind in awaited.ends:
            for operation in expected.replies.popleft().operations or ():
                operation.is_answered = True

    def _read_error(self, batch: Batch, code: str, is_fatal: bool) -> None:
        replies = batch.notes.replies
        self._commits.failed()
        if batch.notes.is_login:
            batch.operations = [Operation("CONNECT", "other")]
        # A Parse or a Bind fails for the statement that follows it, and a Sync for the one that it commits.
        waiting = [each for each in batch.operations if not each.is_answered] or batch.operations[-1:]
        for operation in waiting[:1]:
            _refuse(operation, code or "error")
            if is_fatal and (operation.role == "commit" or not operation.transaction):
                operation.effect = "unknown"
        if is_fatal:
            replies.clear()
        elif replies[0].ends == b"Z":
            for operation in replies[0].operations or ():
                _refuse(operation, "skipped")
        else:
            for each in self._pending:
                if self._skip(each):
                    break

    def close(self) -> None:
        sent = [operation for batch in self._pending for operation in batch.operations]
        self._commits.close(is_committing := any(operation.role == "commit" for operation in sent))
        for operation in sent:
            if operation.transaction and not operation.is_answered and not is_committing:
                operation.effect = "none"

    def values(self, operation: Operation, result: bytes) -> list[Any]:
        columns = operation.notes.columns
        return [wire.read_row(body, columns) for kind, body in wire.messages(result) if kind == b"D"]

    def with_values(self, operation: Operation, result: bytes, values: list[Any]) -> bytes:
        rows, columns = iter(values), operation.notes.columns
        return b"".join(
            wire.message(kind, wire.edit_row(body, columns, next(rows)) if kind == b"D" else body)
            for kind, body in wire.messages(result)
        )

    def identity(self, operation: Operation) -> bytes:
        portal: Portal = operation.notes
        asked = (portal.prepared.statement.shape, operation.statement, operation.arguments, portal.formats)
        return repr(asked).encode()

    def failure(self, batch: Batch, operation: Operation, failure: Failure) -> Detour | None:
        code, text = _ERRORS[failure]
        if failure in ("loading", "shutdown"):
            return Detour(None, lambda _: wire.error("FATAL", code, text), code, closes=True)
        is_commit = operation.role == "commit" and failure == "conflict" and bool(operation.targets)
        replies: deque[Awaited] = batch.notes.replies
        if not replies or not (operation.role in WRITES or (is_commit and replies[-1].ends == b"Z")):
            return None
        # The server has to fail too, or its transaction would go on where the client's has ended.
        if place := operation.notes.execute:
            missing = wire.message(b"E", b"chaos-agents fault\0\0\0\0\0")
            data, awaited = batch.data[: place[0]] + missing + batch.data[place[1] :], [*replies]
        elif len(replies) == 1:
            data, awaited = wire.message(b"Q", b"SELECT 'chaos-agents fault'::int\0"), [READY]
        else:
            return None
        if is_commit:
            data, awaited = data + wire.message(b"Q", b"ROLLBACK\0"), [*awaited, self._rollback()]
        error = wire.error("ERROR", code, text.format(operation.command))
        failing = Batch(data, batch.operations if place else [], notes=_Expected(deque(awaited)))
        return Detour(failing, partial(_with_error, error), code)

    def _rollback(self) -> Awaited:
        return Requests().read(b"Q", b"ROLLBACK\0", (0, 0)) or READY


def _refuse(operation: Operation, code: str) -> None:
    if not operation.error:
        operation.is_answered, operation.error, operation.effect = True, code, "none"
        operation.is_transient = code.startswith(_TRANSIENT)


def _with_error(error: bytes, reply: bytes) -> bytes:
    """The reply up to its error, which is replaced, and then the server's last word on its state."""
    found = list(wire.messages(reply))
    kinds = [kind for kind, _ in found]
    if b"E" not in kinds:
        return reply
    ready = [wire.message(*each) for each in found if each[0] == b"Z"]
    return b"".join([*(wire.message(*each) for each in found[: kinds.index(b"E")]), error, *ready[-1:]])
