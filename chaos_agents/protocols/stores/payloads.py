"""Reads the values in commands and replies, through the wrappings that queues put around them."""

import base64
import json
import re
import zlib
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from chaos_agents.base.credentials import is_credential
from chaos_agents.base.lookup import parse_json
from chaos_agents.base.substitution import as_text

HIDDEN = "…"
_LONGEST_NAME = 128
_LONGEST_INFLATED = 256 * 1024
_ZLIB = (b"x\x01", b"x^", b"x\x9c", b"x\xda")
_KOMBU = b'"body_encoding"'
_NAME = re.compile(r"[\w:./-]+")


class Fixed(str):
    """A value that no fault edits, such as an id or the name of a field."""

    __slots__ = ()


class Binary(Fixed):
    """A value that is no text. Names and ids can be found in it, but it is never recorded."""

    __slots__ = ()


def text_of(value: bytes) -> str:
    """All that a value says, in which to look for a task's names."""
    if value[:2] in _ZLIB:
        try:
            return Binary(zlib.decompressobj().decompress(value, _LONGEST_INFLATED).decode("latin-1"))
        except zlib.error:
            pass
    try:
        text = value.decode()
    except UnicodeDecodeError:
        return Binary(value.decode("latin-1"))
    if _KOMBU in value and (body := _kombu_body(envelope := parse_json(text))) is not None:
        return as_text(envelope | {"body": body})
    return text


def fixed(value: bytes) -> Fixed:
    return text if isinstance(text := text_of(value), Fixed) else Fixed(text)


def data_of(value: bytes) -> Any:
    """What a fault may edit: a text, or the arguments inside a Celery message."""
    if _KOMBU in value and (body := _kombu_body(parse_json(value))) is not None:
        return body if isinstance(body, list | dict) else Binary(text_of(value))
    return text_of(value)


def with_data(value: bytes, data: Any) -> bytes:
    if _KOMBU in value and _kombu_body(envelope := parse_json(value)) is not None:
        body = base64.b64encode(json.dumps(data).encode()).decode()
        return json.dumps(envelope | {"body": body}).encode()
    return as_text(data).encode(errors="replace")


def _kombu_body(envelope: Any) -> Any:
    """None for anything but a message of kombu, which Celery sends. A body that is no JSON gives its text."""
    try:
        body = base64.b64decode(envelope["body"], validate=True)
    except (TypeError, KeyError, ValueError):
        return None
    data = parse_json(body)
    return data if isinstance(data, list | dict) else text_of(body)


def names_credential(name: str) -> bool:
    return len(name) <= _LONGEST_NAME and _names_credential(name)


@lru_cache(maxsize=1024)
def _names_credential(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and is_credential(name)


def recordable(values: Iterable[Any], longest: int) -> list[Any]:
    """The first values, but for those that are binary, and those that follow the name of a credential."""
    kept: list[Any] = []
    previous: Any = None
    for value in values:
        if isinstance(previous, str) and names_credential(previous):
            kept.append(HIDDEN)
        elif isinstance(value, dict):
            kept.append({name: _unless_binary(each) for name, each in value.items()})
        else:
            kept.append(_unless_binary(value))
        previous = value
        if (longest := longest - len(str(kept[-1])) - 4) < 0:
            break
    return kept


def _unless_binary(value: Any) -> Any:
    if isinstance(value, Binary):
        return f"({len(value)} bytes)"
    # As data, its fields keep the names by which credentials are masked.
    inner = parse_json(str(value)) if isinstance(value, str) and value[:1] in ("{", "[") else None
    return value if inner is None else inner
