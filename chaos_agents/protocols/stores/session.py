"""One connection to a database or a queue, as the shim reads it whatever its protocol."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple

from chaos_agents.history.events import Role

# Of a larger request or reply only this much is read. The rest passes as it comes.
READ_LIMIT = 1024 * 1024
Failure = Literal["readOnly", "loading", "conflict", "shutdown"]
Effect = Literal["unknown", "uncommitted", "made", "none"]
WRITES: tuple[Role, ...] = ("write", "send", "ack")


class Unparsable(Exception):
    """The rest of the connection passes unread. The message says why."""


@dataclass(slots=True, eq=False)
class Transaction:
    tasks: set[int] = field(default_factory=set)
    """Those that its operations name."""


@dataclass(slots=True, eq=False)
class Operation:
    """A command or a statement. The session fills in what became of it."""

    command: str
    role: Role
    targets: tuple[str, ...] = ()
    """Its keys or tables, the main one first."""
    statement: str = ""
    arguments: list[bytes] = field(default_factory=list)
    transaction: Transaction | None = None
    is_secret: bool = False
    """It names a credential, so none of its values is recorded."""
    is_idempotent: bool = False
    """A second one with the same arguments changes nothing more."""
    is_part_of_next: bool = False
    """It clears the place for a later write of its transaction, with which it is one effect."""
    is_answered: bool = False
    error: str = ""
    """The server's code for it."""
    is_transient: bool = False
    """The error came of the server's state, not of what was asked."""
    effect: Effect = "unknown"
    span: tuple[int, int] | None = None
    """Where its result is in the batch's reply. None where it has none, as a read of an empty queue."""
    notes: Any = None
    """The session's own."""


@dataclass(slots=True, eq=False)
class Batch:
    """Bytes from the client that get one reply: a command, the end of a transaction, or statements up to a
    flush. A fault acts on a whole batch."""

    data: bytes
    operations: list[Operation] = field(default_factory=list)
    may_be_held: bool = True
    """False where a fault that held it or its reply would wait for bytes that wait for the fault."""
    may_change_places: bool = False
    """It neither blocks nor depends on the state of the connection."""
    reply: bytearray = field(default_factory=bytearray)
    is_cut: bool = False
    """`reply` is only the start."""
    notes: Any = None


class Piece(NamedTuple):
    """Bytes from the server. With no batch, nobody asked for them."""

    batch: Batch | None
    data: bytes
    is_last: bool = False


class Detour(NamedTuple):
    """What stands in for a batch, so that the server's state fits the reply that a fault wants."""

    batch: Batch | None
    """What the server gets."""
    reply: Callable[[bytes], bytes]
    """What the client gets, given the server's reply."""
    error: str = ""
    closes: bool = False


class Session(ABC):
    """Cuts both streams into messages. Bytes may arrive in any pieces, and every byte comes out again."""

    tls_request: ClassVar[bytes] = b""
    """What a client sends before its TLS handshake, to which the server agrees with `S`."""

    def __init__(self) -> None:
        self.unread = ""
        """Why the connection is no longer parsed."""
        self._asked = bytearray()
        self._heard = bytearray()

    def greeting_size(self, first: bytes) -> int:
        """The size of the client's first message, as far as `is_strict_client` needs it."""
        return len(first)

    def is_strict_client(self, greeting: bytes) -> bool:
        """Whether this client would have checked the server's name under an ambiguous TLS mode."""
        return False

    def from_client(self, data: bytes) -> list[Batch | bytes]:
        found: list[Batch | bytes] = []
        self._asked += data
        try:
            if not self.unread:
                self._read_client(found)
        except Unparsable as cause:
            self.unread = str(cause)
        if self.unread and self._asked:
            found.append(take(self._asked, len(self._asked)))
        return found

    def from_server(self, data: bytes) -> list[Piece]:
        found: list[Piece] = []
        self._heard += data
        try:
            if not self.unread:
                self._read_server(found)
        except Unparsable as cause:
            self.unread = str(cause)
        if self.unread and self._heard:
            found.append(Piece(None, take(self._heard, len(self._heard))))
        return found

    @abstractmethod
    def _read_client(self, found: list[Batch | bytes]) -> None:
        """Moves what is ready from `_asked` to `found`."""

    @abstractmethod
    def _read_server(self, found: list[Piece]) -> None:
        """Moves what is ready from `_heard` to `found`."""

    @abstractmethod
    def sent(self, batch: Batch) -> bool:
        """Notes that the batch is on its way to the server, and says whether a reply will come."""

    def close(self) -> None:
        """Settles the effects that the end of the connection decides."""
        return

    @abstractmethod
    def values(self, operation: Operation, result: bytes) -> list[Any]:
        """The data in an operation's result, as JSON values. Ids and names of the protocol are left out."""

    @abstractmethod
    def with_values(self, operation: Operation, result: bytes, values: list[Any]) -> bytes:
        """The result with edited `values`. One that no longer fits its type stays as it was."""

    @abstractmethod
    def identity(self, operation: Operation) -> bytes:
        """Equal for reads whose results can stand in for each other."""

    @abstractmethod
    def failure(self, batch: Batch, operation: Operation, failure: Failure) -> Detour | None:
        """None where a server never fails this operation in that way."""

    def copy(self, operation: Operation) -> Batch | None:
        """Sends the message of a `send` once more."""
        return None

    def without_ack(self, batch: Batch) -> Detour | None:
        """Confirms the batch's acknowledgements, which the server never gets."""
        return None


def take(buffer: bytearray, size: int) -> bytes:
    data = bytes(buffer[:size])
    del buffer[:size]
    return data
