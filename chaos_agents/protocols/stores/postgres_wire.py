"""The messages of Postgres's protocol, version 3, and the values in its rows."""

import struct
import uuid
from collections.abc import Iterator
from typing import Any, NamedTuple

from chaos_agents.base.lookup import parse_json
from chaos_agents.base.substitution import as_text
from chaos_agents.protocols.stores.payloads import Binary, Fixed, fixed, text_of

HEADER = 5
TLS_REQUEST = struct.pack("!II", 8, 80877103)
GSS_REQUEST = struct.pack("!II", 8, 80877104)
_BOOL, _BYTES, _NUMERIC, _UUID, _JSON, _JSONB = 16, 17, 1700, 2950, 114, 3802
_TEXTS = (19, 25, 1042, 1043)
_NUMBERS = {21: "!h", 23: "!i", 20: "!q", 700: "!f", 701: "!d"}
_WITH_BINDING = b"SCRAM-SHA-256-PLUS\0"


class Column(NamedTuple):
    name: str
    type: int
    is_binary: bool = False


def message(kind: bytes, body: bytes = b"") -> bytes:
    return kind + (len(body) + 4).to_bytes(4) + body


def messages(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The kind and body of each."""
    at = 0
    while at + HEADER <= len(data):
        end = at + 1 + int.from_bytes(data[at + 1 : at + HEADER])
        yield data[at : at + 1], data[at + HEADER : end]
        at = max(end, at + HEADER)


def error(severity: str, code: str, text: str) -> bytes:
    return message(b"E", f"S{severity}\0V{severity}\0C{code}\0M{text}\0\0".encode())


def error_field(body: bytes, field: bytes) -> str:
    return next((each[1:] for each in body.split(b"\0") if each[:1] == field), b"").decode(errors="replace")


def without_channel_binding(body: bytes) -> bytes:
    """A server offers it over TLS, and libpq refuses that offer on the plain connection to the shim."""
    return body.replace(_WITH_BINDING, b"") if body[:4] == (10).to_bytes(4) else body


def _cells(body: bytes, at: int) -> tuple[list[bytes | None], int]:
    """A counted list of values, as far as it is there, and where it ends."""
    cells: list[bytes | None] = []
    count, at = int.from_bytes(body[at : at + 2]), at + 2
    while len(cells) < count and at + 4 <= len(body):
        size = int.from_bytes(body[at : at + 4], signed=True)
        cells.append(None if size < 0 else body[at + 4 : at + 4 + size])
        at += 4 + max(0, size)
    return cells, at


def _formats(body: bytes, at: int) -> tuple[tuple[bool, ...], int]:
    end = at + 2 + 2 * int.from_bytes(body[at : at + 2])
    return tuple(map(bool, body[at + 3 : end : 2])), end


def is_binary(formats: tuple[bool, ...], place: int) -> bool:
    """One format stands for all."""
    return formats[place] if place < len(formats) else formats == (True,)


def read_bind(body: bytes) -> tuple[bytes, bytes, list[bytes], tuple[bool, ...]]:
    """The portal, the statement, the parameters as text where that can be told, and the result's formats."""
    portal, _, rest = body.partition(b"\0")
    statement, _, rest = rest.partition(b"\0")
    formats, at = _formats(rest, 0)
    cells, at = _cells(rest, at)
    parameters = [
        _parameter(cell) if cell and is_binary(formats, place) else cell or b""
        for place, cell in enumerate(cells)
    ]
    return portal, statement, parameters, _formats(rest, at)[0]


def _parameter(cell: bytes) -> bytes:
    """Its type is not on the wire, so its size and first bytes have to tell."""
    if len(cell) == 16 and not cell.decode(errors="surrogateescape").isprintable():
        return str(uuid.UUID(bytes=cell)).encode()
    if len(cell) in (2, 4, 8) and cell[0] in (0, 255):
        return b"%d" % int.from_bytes(cell, signed=True)
    return cell[1:] if cell[:2] in (b"\x01{", b"\x01[") else cell


def read_columns(body: bytes) -> list[Column]:
    columns, at = [], 2
    while (end := body.find(b"\0", at)) >= 0 and end + 19 <= len(body):
        kind, is_bytes = int.from_bytes(body[end + 7 : end + 11]), bool(body[end + 18])
        columns.append(Column(body[at:end].decode(errors="replace"), kind, is_bytes))
        at = end + 19
    return columns


def read_row(body: bytes, columns: list[Column]) -> dict[str, Any]:
    pairs = _named(body, columns)
    return {column.name: None if cell is None else _value(cell, column) for column, cell in pairs}


def edit_row(body: bytes, columns: list[Column], row: Any) -> bytes:
    """A field that the edit has removed becomes NULL."""
    old, parts = read_row(body, columns), [body[:2]]
    for column, cell in _named(body, columns):
        if isinstance(row, dict) and (new := row.get(column.name)) != old[column.name]:
            cell = None if new is None else _encoded(new, column) or cell
        parts.append(b"\xff\xff\xff\xff" if cell is None else len(cell).to_bytes(4) + cell)
    return b"".join(parts)


def _named(body: bytes, columns: list[Column]) -> Iterator[tuple[Column, bytes | None]]:
    seen = set()
    for place, cell in enumerate(_cells(body, 0)[0]):
        column = columns[place] if place < len(columns) else Column("", 0)
        if not column.name or column.name in seen:
            column = column._replace(name=f"{column.name}#{place + 1}")
        seen.add(column.name)
        yield column, cell


def _value(cell: bytes, column: Column) -> Any:
    kind = column.type
    if kind == _BOOL:
        return cell in (b"t", b"\x01")
    if column.is_binary and kind in _NUMBERS and len(cell) == struct.calcsize(_NUMBERS[kind]):
        return struct.unpack(_NUMBERS[kind], cell)[0]
    if column.is_binary and kind == _UUID and len(cell) == 16:
        return Fixed(uuid.UUID(bytes=cell))
    if kind not in (*_TEXTS, _JSON, _JSONB) and (column.is_binary or kind not in (_NUMERIC, *_NUMBERS)):
        return Binary(cell.decode("latin-1")) if column.is_binary or kind == _BYTES else fixed(cell)
    text = text_of(cell[1:] if column.is_binary and kind == _JSONB else cell)
    parsed = parse_json(text) if kind in (_JSON, _JSONB, *_NUMBERS) and not isinstance(text, Fixed) else None
    return text if parsed is None else parsed


def _encoded(value: Any, column: Column) -> bytes | None:
    """None where the value does not fit the column's type, or that type is never edited."""
    kind, text = column.type, as_text(value).encode(errors="replace")
    if kind == _BOOL and isinstance(value, bool):
        return bytes([value]) if column.is_binary else b"t" if value else b"f"
    if kind in _NUMBERS:
        try:
            packed = struct.pack(_NUMBERS[kind], value)
        except (struct.error, OverflowError):
            return None
        return None if isinstance(value, bool) else packed if column.is_binary else text
    if kind == _NUMERIC:
        return text if not column.is_binary and type(parse_json(text)) in (int, float) else None
    if kind in (_JSON, _JSONB) and parse_json(text) is not None:
        return b"\x01" * (column.is_binary and kind == _JSONB) + text
    return text.replace(b"\0", b"") if kind in _TEXTS else None
