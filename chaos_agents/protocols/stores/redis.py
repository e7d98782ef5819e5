"""A Redis connection: pipelines, transactions, scripts, blocking reads and subscriptions."""

from collections import deque
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from chaos_agents.protocols.stores import resp
from chaos_agents.protocols.stores.payloads import data_of, fixed, with_data
from chaos_agents.protocols.stores.redis_commands import SETUP, SUBSCRIBING, operation_of
from chaos_agents.protocols.stores.redis_results import data_in, fail, read_result
from chaos_agents.protocols.stores.session import (
    READ_LIMIT,
    WRITES,
    Batch,
    Detour,
    Failure,
    Operation,
    Piece,
    Session,
    Transaction,
    Unparsable,
    take,
)

_MESSAGES = (b"message", b"pmessage", b"smessage")
# After these, replies no longer answer commands one by one.
_UNPAIRED = ("MONITOR", "SYNC", "PSYNC")
_BLOCKING = ("XREAD", "XREADGROUP", "WAIT", "WAITAOF")
_ERRORS: dict[Failure, bytes] = {
    "readOnly": b"READONLY You can't write against a read only replica.",
    "loading": b"LOADING Redis is loading the dataset in memory",
}
_MOST_QUEUED = 10_000
_LONGEST_INLINE = 64 * 1024


@dataclass(slots=True)
class _Expected:
    """What a batch's reply will be."""

    command: str
    confirmations: int = 0
    """How many a change of subscriptions is still to get. With 0, one for each that there is."""
    is_watched: bool = False
    is_whole: bool = True
    """Its operations are all that its transaction holds."""


@dataclass(slots=True)
class _Queued:
    """The commands since MULTI."""

    transaction: Transaction = field(default_factory=Transaction)
    operations: list[Operation] = field(default_factory=list)
    size: int = 0
    is_whole: bool = True


class RedisSession(Session):
    """The commands of a transaction take effect at its EXEC, so they are the operations of that batch."""

    def __init__(self) -> None:
        super().__init__()
        self._requests, self._replies = resp.Framer(), resp.Framer()
        self._is_in_request = False
        self._is_in_reply = False
        self._replying: Batch | None = None
        self._pending: deque[Batch] = deque()
        self._queued: _Queued | None = None
        self._is_watching = self._is_resp3 = False
        self._channels: dict[bytes, set[bytes]] = {b"": set(), b"p": set(), b"s": set()}

    def _read_client(self, found: list[Batch | bytes]) -> None:
        asked, framer = self._asked, self._requests
        while asked:
            if asked[0] != ord("*") and not self._is_in_request:
                if not self._read_inline(found):
                    return
                continue
            is_whole = framer.is_at_end(asked)
            if not framer.position or not (is_whole or self._is_in_request or len(asked) > READ_LIMIT):
                return
            item: Batch | bytes = bytes(asked[: framer.position])
            if not self._is_in_request and isinstance(item, bytes):
                item = self._batch(item, [value.content or b"" for value in resp.leaves(item)], is_whole)
            found.append(item)
            del asked[: framer.position]
            framer.position, self._is_in_request = 0, not is_whole

    def _read_inline(self, found: list[Batch | bytes]) -> bool:
        end = self._asked.find(b"\n") + 1
        line = bytes(self._asked[: end or None])
        if (
            not line.replace(b"\t", b" ").strip().decode("latin-1").isprintable()
            or len(line) > _LONGEST_INLINE
        ):
            raise Unparsable("it does not speak the Redis protocol")
        if end:
            found.append(self._batch(line, line.split(), is_whole=True))
            del self._asked[:end]
        return bool(end)

    def _batch(self, data: bytes, words: list[bytes], is_whole: bool) -> Batch | bytes:
        if not words:
            return data  # The server skips it.
        name, arguments, queued = words[0][:32].decode(errors="replace").upper(), words[1:], self._queued
        batch = Batch(data, may_be_held=is_whole, notes=_Expected(name))
        turns_replies_off = name == "CLIENT" and b"REPLY" in map(bytes.upper, arguments[:1])
        if name in _UNPAIRED or turns_replies_off or (queued and name in SUBSCRIBING):
            raise Unparsable(f"after its {name}, replies cannot be paired with commands")
        if name in ("EXEC", "DISCARD", "RESET"):
            if queued and name == "EXEC":
                batch.operations = [*queued.operations, _commit(queued)]
                batch.notes = _Expected(name, is_watched=self._is_watching, is_whole=queued.is_whole)
            self._queued, self._is_watching = None, False
        elif name == "MULTI":
            self._queued = queued or _Queued()
        elif queued:
            queued.size += len(data)
            queued.is_whole &= queued.size < 8 * READ_LIMIT and len(queued.operations) < _MOST_QUEUED
            if queued.is_whole and name != "WATCH":
                queued.operations.append(
                    operation := operation_of(name, arguments if name not in SETUP else [])
                )
                operation.transaction, operation.notes = queued.transaction, is_whole and data
        elif name in SUBSCRIBING:
            batch.notes.confirmations = len(arguments)
        elif name not in SETUP:
            batch.operations = [operation := operation_of(name, arguments)]
            operation.notes = is_whole and data
            self._is_watching = name == "WATCH" or (self._is_watching and name != "UNWATCH")
            is_blocking = name in _BLOCKING or (operation.role == "receive" and name.startswith("B"))
            batch.may_change_places = is_whole and not is_blocking and operation.role != "other"
        return batch

    def sent(self, batch: Batch) -> bool:
        self._pending.append(batch)
        return True

    def _read_server(self, found: list[Piece]) -> None:
        heard, framer = self._heard, self._replies
        while heard:
            is_whole = framer.is_at_end(heard)
            if not framer.position or not (is_whole or self._is_in_reply or len(heard) > READ_LIMIT):
                return
            data, is_last = take(heard, framer.position), is_whole
            if not self._is_in_reply:
                self._replying, is_answer = self._owner(data, is_whole)
                is_last &= is_answer
            found.append(Piece(self._replying, data, is_last))
            framer.position, self._is_in_reply = 0, not is_whole

    def _owner(self, data: bytes, is_whole: bool) -> tuple[Batch | None, bool]:
        """The batch that a value from the server belongs to, and whether it is that batch's last."""
        is_push = data[0] == ord(">")
        self._is_resp3 |= is_push or data[0] in b"%_"
        asked = self._pending[0].notes.command if self._pending else ""
        is_subscribed = not self._is_resp3 and any(self._channels.values())
        if is_push or (data[0] == ord("*") and (is_subscribed or asked in SUBSCRIBING)):
            words = [value.content or b"" for value in islice(resp.leaves(data), 2)]
            if words[:1] and words[0] in _MESSAGES:
                return _delivery(data, is_whole), True
            if len(words) == 2 and words[0].decode("latin-1").upper() in SUBSCRIBING:
                return self._confirmed(words[0], words[1], asked)
            if is_push:
                return None, False
        if not self._pending:
            return None, False
        batch = self._pending.popleft()
        batch.reply, batch.is_cut = bytearray(data), not is_whole
        if asked == "RESET":
            self._channels, self._is_resp3 = {kind: set() for kind in self._channels}, False
        elif asked == "HELLO" and data[0] == ord("*"):
            self._is_resp3 = False
        elif asked == "EXEC" and batch.operations:
            _read_transaction(batch)
        elif batch.operations:
            batch.operations = read_result(batch.operations[0], batch.reply, (0, len(data)))
        return batch, True

    def _confirmed(self, word: bytes, channel: bytes, asked: str) -> tuple[Batch | None, bool]:
        kind = word.removesuffix(b"subscribe")
        channels = self._channels[kind.removesuffix(b"un")]
        (channels.discard if kind.endswith(b"un") else channels.add)(channel)
        if word.decode().upper() != asked:
            return None, False
        batch = self._pending[0]
        batch.notes.confirmations -= 1
        if is_last := batch.notes.confirmations == 0 or (batch.notes.confirmations < 0 and not channels):
            self._pending.popleft()
        return batch, is_last

    def values(self, operation: Operation, result: bytes) -> list[Any]:
        return [
            None if value.content is None else (data_of if is_data else fixed)(value.content)
            for value, is_data in data_in(operation, result)
        ]

    def with_values(self, operation: Operation, result: bytes, values: list[Any]) -> bytes:
        pieces, at = [], 0
        found = (value for value, _ in data_in(operation, result))
        for value, old, new in zip(found, self.values(operation, result), values, strict=True):
            if value.content is not None and new != old:
                pieces += [result[at : value.start], resp.string(with_data(value.content, new))]
                at = value.end
        return b"".join([*pieces, result[at:]])

    def identity(self, operation: Operation) -> bytes:
        return b"%d%b" % (self._is_resp3, resp.command(operation.command.encode(), *operation.arguments))

    def failure(self, batch: Batch, operation: Operation, failure: Failure) -> Detour | None:
        is_transaction = batch.notes.command == "EXEC"
        if failure == "shutdown":
            return Detour(None, lambda _: b"", closes=True)
        if failure == "conflict":
            null = b"_\r\n" if self._is_resp3 else b"*-1\r\n"
            return Detour(_discard(), lambda _: null, "conflict") if batch.notes.is_watched else None
        is_write = operation.role in WRITES and not operation.command.endswith("PUBLISH")
        is_pop = operation.role == "receive" and operation.command != "XREAD"
        if failure == "readOnly" and not (is_write or is_pop):
            return None
        error = _ERRORS[failure]
        reply = b"-%b%b\r\n" % (b"EXECABORT Transaction discarded because of: " * is_transaction, error)
        return Detour(_discard() if is_transaction else None, lambda _: reply, error.split()[0].decode())

    def copy(self, operation: Operation) -> Batch | None:
        if not operation.notes:
            return None
        again = operation_of(operation.command, operation.arguments)
        return Batch(operation.notes, [again], notes=_Expected(operation.command))

    def without_ack(self, batch: Batch) -> Detour | None:
        acks = [each for each in batch.operations if each.role != "commit"]
        if not acks or not batch.notes.is_whole or any(each.role != "ack" for each in acks):
            return None
        reply = b"".join(map(_confirmation, acks))
        if batch.notes.command != "EXEC":
            return Detour(None, lambda _: reply)
        return Detour(_discard(), lambda _: b"*%d\r\n%b" % (len(acks), reply))


def _commit(queued: _Queued) -> Operation:
    keys = {key: None for each in queued.operations for key in each.targets[:1]}
    return Operation("EXEC", "commit", tuple(keys)[:16], transaction=queued.transaction)


def _discard() -> Batch:
    return Batch(resp.command(b"DISCARD"), notes=_Expected("DISCARD"))


def _confirmation(ack: Operation) -> bytes:
    if ack.command == "XACKDEL":
        words = [each.upper() for each in ack.arguments]
        count = len(words) - words.index(b"IDS") - 2 if b"IDS" in words else 0
        return b"*%d\r\n%b" % (count, b":1\r\n" * count)
    return b":%d\r\n" % max(1, len(ack.arguments) - (1 if ack.command in ("HDEL", "ZREM") else 2))


def _delivery(data: bytes, is_whole: bool) -> Batch:
    """A published message, as a call that nobody made."""
    *_, channel, payload = [(0, 0), *resp.children(data)]
    name = resp.content_at(data, channel)[:512].decode(errors="replace")
    operation = Operation("MESSAGE", "receive", (name,), is_answered=True, effect="made", span=payload)
    return Batch(b"", [operation], reply=bytearray(data), is_cut=not is_whole, notes=_Expected("MESSAGE"))


def _read_transaction(batch: Batch) -> None:
    *queued, commit = batch.operations
    reply = batch.reply
    if reply[0] != ord("*") or reply.startswith(b"*-1"):
        # A null says that a watched key has changed.
        error = resp.content_at(reply, (0, len(reply)))
        for operation in batch.operations:
            fail(operation, error or b"conflict")
            operation.effect, operation.is_transient = "none", operation.is_transient or not error
        return
    spans = list(resp.children(reply))
    read = [
        each for pair in zip(queued, spans, strict=False) for each in read_result(pair[0], reply, pair[1])
    ]
    batch.operations = [*read, *queued[len(spans) :], commit]
    for operation in batch.operations:
        operation.is_answered = True
    commit.effect = "made"
