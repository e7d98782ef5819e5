"""Reads a Redis command's result: whether it took effect, and the messages and data that it holds."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from chaos_agents.protocols.stores import resp
from chaos_agents.protocols.stores.redis_commands import COUNTING, KEY_IN_REPLY
from chaos_agents.protocols.stores.session import Operation

Span = tuple[int, int]

_NULLS = (b"$-1\r\n", b"*-1\r\n", b"_\r\n")
_TRANSIENT = (
    b"READONLY",
    b"LOADING",
    b"BUSY ",
    b"MASTERDOWN",
    b"CLUSTERDOWN",
    b"TRYAGAIN",
    b"OOM",
    b"MISCONF",
)
_STREAM_READS = ("XREAD", "XREADGROUP", "XCLAIM", "XAUTOCLAIM")
_MOST_MESSAGES = 256


def read_result(operation: Operation, reply: bytearray, span: Span) -> list[Operation]:
    """Fills the operation in. A `receive` becomes one operation for each message that it got."""
    head = bytes(reply[span[0] : min(span[1], span[0] + 200)])
    operation.is_answered, operation.span = True, span
    if head[:1] in (b"-", b"!"):
        fail(operation, resp.content_at(head, (0, len(head))) or head[1:])
    elif operation.role == "receive":
        operation.effect, operation.span = "made", None
        found = () if head in _NULLS else islice(_messages(operation, reply, span), _MOST_MESSAGES)
        if messages := list(found):
            operation.targets, operation.span = messages[0]
        return [operation, *(replace(operation, targets=keys, span=place) for keys, place in messages[1:])]
    else:
        operation.effect = "made" if _has_changed(operation, head) else "none"
    return [operation]


def fail(operation: Operation, error: bytes) -> None:
    operation.is_answered = True
    operation.error = error.partition(b" ")[0][:32].decode(errors="replace")
    operation.is_transient = any(code in error[:64] for code in _TRANSIENT)
    # A script keeps what it wrote before it failed.
    may_be_partial = operation.command in ("EVAL", "EVALSHA", "FCALL") and operation.error != "NOSCRIPT"
    operation.effect = "unknown" if may_be_partial and not operation.is_transient else "none"


def _has_changed(operation: Operation, result: bytes) -> bool:
    if operation.command in COUNTING:
        return result != b":0\r\n"
    if operation.command != "SET":
        return operation.command != "XADD" or result not in _NULLS
    options = {each.upper() for each in operation.arguments[2:]}
    if b"GET" in options and b"XX" not in options:
        return b"NX" not in options or result in _NULLS
    return result not in _NULLS


def _messages(operation: Operation, reply: bytearray, span: Span) -> Iterator[tuple[tuple[str, ...], Span]]:
    name, keys, parts = operation.command, operation.targets, list(resp.children(reply, span[0]))
    if not resp.is_aggregate(reply, span[0]):
        yield keys, span
    elif name in ("XREAD", "XREADGROUP"):
        # RESP3 gives a map of streams, and RESP2 a list of pairs.
        is_map = reply[span[0]] == ord("%")
        flat = parts if is_map else [each for part in parts for each in resp.children(reply, part[0])]
        for key, entries in zip(flat[::2], flat[1::2], strict=False):
            yield from ((_key_at(reply, key), entry) for entry in resp.children(reply, entries[0]))
    elif name == "XAUTOCLAIM":
        yield from ((keys, entry) for part in parts[1:2] for entry in resp.children(reply, part[0]))
    elif name in KEY_IN_REPLY:
        for part in parts[1:2]:
            found = resp.children(reply, part[0]) if resp.is_aggregate(reply, part[0]) else [part]
            yield from ((_key_at(reply, parts[0]), each) for each in found)
    else:
        yield from ((keys, part) for part in (parts[:1] if name.startswith("ZPOP") else parts))


def _key_at(reply: bytearray, span: Span) -> tuple[str]:
    return (resp.content_at(reply, span)[:512].decode(errors="replace"),)


def data_in(operation: Operation, result: bytes) -> Iterator[tuple[resp.Value, bool]]:
    """Each value of a result, and whether it is data that may be edited, and not an id or a field's name."""
    values = resp.leaves(result)
    if operation.role not in ("read", "receive"):
        return ((value, False) for value in values)
    if operation.command in _STREAM_READS:
        # One entry: its id, and then fields and values in turn.
        return ((value, place > 0 and place % 2 == 0) for place, value in enumerate(values))
    if operation.command in ("XRANGE", "XREVRANGE"):
        return (
            (value, place > 0 and place % 2 == 0)
            for entry in resp.children(result)
            for place, value in enumerate(resp.leaves(result, *entry))
        )
    if operation.command == "HGETALL":
        return ((value, place % 2 == 1) for place, value in enumerate(values))
    is_data = not operation.command.startswith("X") and not operation.command.endswith("SCAN")
    return ((value, is_data and value.kind == "$") for value in values)
