"""Turns a Postgres client's messages into operations, and into the replies that each will get."""

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from chaos_agents.protocols.stores import postgres_wire as wire
from chaos_agents.protocols.stores.session import WRITES, Operation, Transaction
from chaos_agents.protocols.stores.sql import Statement, statements_in, texts_in

V = TypeVar("V")

_UNKNOWN = Statement("EXECUTE", "other")
_MORE_ROWS = Statement("FETCH", "other")
_MOST_NAMES = 2048
_LONGEST_KEPT = 16 * 1024


@dataclass(slots=True)
class Prepared:
    statement: Statement
    text: str = ""
    columns: list[wire.Column] = field(default_factory=list)
    """Filled in when the server describes it."""


@dataclass(slots=True)
class Portal:
    """A statement with its parameters. It is the `notes` of an operation."""

    prepared: Prepared
    parameters: list[bytes] = field(default_factory=list)
    formats: tuple[bool, ...] | None = None
    """Of its result. None for a simple query, whose rows come with their own."""
    execute: tuple[int, int] | None = None
    """Where its Execute message is in the batch."""

    @property
    def columns(self) -> list[wire.Column]:
        if self.formats is None:
            return self.prepared.columns
        found = enumerate(self.prepared.columns)
        return [column._replace(is_binary=wire.is_binary(self.formats, place)) for place, column in found]


class Awaited(NamedTuple):
    """The reply to one message."""

    ends: bytes
    """The kinds of message, one of which ends it."""
    operations: deque[Operation] | None = None
    described: Prepared | None = None
    is_sync: bool = False


READY = Awaited(b"Z")
SYNC = Awaited(b"Z", is_sync=True)
_SIMPLE = {b"C": Awaited(b"3"), b"S": SYNC, b"F": READY}


class Requests:
    def __init__(self) -> None:
        self._prepared: dict[bytes, Prepared] = {}
        self._portals: dict[bytes, Portal] = {}
        self._transaction: Transaction | None = None
        self._written: dict[str, None] = {}
        self._deletes: list[Operation] = []

    def read(self, kind: bytes, body: bytes, place: tuple[int, int]) -> Awaited | None:
        """None for a message that gets no reply of its own. `body` may be only its start."""
        name, _, rest = body.partition(b"\0")
        if kind == b"Q":
            text = name.decode(errors="replace")
            portals = (Portal(Prepared(each, text)) for each in statements_in(text))
            return Awaited(b"Z", deque(map(self._operation, portals)))
        if kind == b"P":
            text = rest.partition(b"\0")[0].decode(errors="replace")
            statement = next(iter(statements_in(text)), _UNKNOWN)
            _remember(self._prepared, name, Prepared(statement, text[:_LONGEST_KEPT] if name else text))
            return Awaited(b"1")
        if kind == b"B":
            portal, prepared, parameters, formats = wire.read_bind(body)
            bound = Portal(self._prepared.get(prepared) or Prepared(_UNKNOWN), parameters, formats)
            _remember(self._portals, portal, bound)
            return Awaited(b"2")
        if kind == b"D":
            of_portal = self._portals.get(name[1:]) if name[:1] == b"P" else None
            return Awaited(b"Tn", described=of_portal.prepared if of_portal else self._prepared.get(name[1:]))
        if kind == b"E":
            bound = self._portals.pop(name, Portal(Prepared(_MORE_ROWS)))
            bound.execute = place
            return Awaited(b"CIs", deque([self._operation(bound)]))
        if kind == b"C" and name[:1] == b"S":
            self._prepared.pop(name[1:], None)
        return _SIMPLE.get(kind)

    def _operation(self, portal: Portal) -> Operation:
        statement, tables = portal.prepared.statement, portal.prepared.statement.tables
        if statement.command == "BEGIN":
            self._transaction, self._written = Transaction(), {}
        transaction = self._transaction
        if statement.command in ("COMMIT", "ROLLBACK") and not statement.savepoint:
            tables, self._transaction, self._written = tuple(self._written)[:16], None, {}
        elif transaction and statement.role in WRITES:
            self._written |= dict.fromkeys(tables[:1])
        operation = Operation(
            statement.command,
            statement.role,
            tables,
            portal.prepared.text,
            portal.parameters,
            transaction,
            statement.is_secret,
            statement.is_idempotent,
            notes=portal,
        )
        self._deletes = self._deletes if transaction else []
        if transaction and statement.command == "DELETE":
            self._deletes = [*self._deletes[-15:], operation]
        elif statement.command == "INSERT":
            _pair_with_delete(operation, [each for each in self._deletes if each.transaction is transaction])
        return operation


def _pair_with_delete(insert: Operation, deletes: list[Operation]) -> None:
    """To delete a row by values that are then inserted is to overwrite it."""
    for delete in deletes:
        if delete.targets[:1] == insert.targets[:1] and set() < _values(delete) <= _values(insert):
            insert.is_idempotent = delete.is_part_of_next = True


def _values(operation: Operation) -> set[bytes]:
    return {*operation.arguments} or {*map(str.encode, texts_in(operation.statement))}


def _remember(table: dict[bytes, V], name: bytes, value: V) -> None:
    table[name] = value
    if len(table) > _MOST_NAMES:
        del table[next(iter(table))]
