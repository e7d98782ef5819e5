"""Any value as JSON data, without changing it or using it up."""

import dataclasses
import json
from collections.abc import Iterator, Mapping, Set
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python


def fields_of(value: object) -> dict[str, Any] | None:
    if isinstance(value, BaseModel):
        return dict(iter(value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def _plain(value: object) -> Any:
    if value is None or type(value) in (str, int, float, bool):
        return value
    if (members := value if isinstance(value, Mapping) else fields_of(value)) is not None:
        return {str(name): _plain(member) for name, member in members.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, Set):
        return sorted(map(_plain, value), key=repr)
    # Pydantic would read a stream or a file to its end.
    return (
        repr(value)
        if isinstance(value, Iterator)
        else to_jsonable_python(value, fallback=repr, bytes_mode="base64")
    )


def plain(value: object) -> Any:
    try:
        return _plain(value)
    except (RecursionError, ValueError):
        return object.__repr__(value)


def to_json(value: object) -> str:
    """Equal values give equal text."""
    return json.dumps(plain(value), sort_keys=True)
