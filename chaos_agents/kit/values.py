"""Stores a value so that it comes back with its types, in this process or a later one.

Unlike a pickle, a stored value imports nothing and names no function to call.
"""

import contextlib
import dataclasses
import json
import re
import sys
from collections.abc import Iterator
from datetime import datetime
from enum import Enum
from functools import lru_cache
from typing import Any, NamedTuple, is_typeddict
from zoneinfo import ZoneInfo

from pydantic import BaseModel, SecretStr, TypeAdapter

from chaos_agents.kit.data import plain, to_json
from chaos_agents.kit.shapes import shape_of

_COLLECTIONS: dict[str, Any] = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
# How JSON spells a Decimal, a date, a time or a UUID, and an object that it has no form for.
_MAY_HAVE_HAD_A_TYPE = re.compile(r"[-+\d][\dTZE:.+-]*|[\da-f]{8}-[\da-f-]{27}|<.*>")
_HIDDEN = str(SecretStr("secret"))
_OPEN_TYPE = re.compile(r"\b(Any|object)\b|\b(dict|list|Dict|List|Mapping|Sequence)\b(?!\[)")


class Unrestorable(ValueError):
    """A stored value cannot be given back with the type that it had."""


class _NoForm(Exception):
    """Names the class of the part that cannot be stored."""


class Stored(NamedTuple):
    text: str
    """As plain JSON, for people and for comparing."""
    typed: str | None = None
    """With its types. None in rows of format 1."""

    @classmethod
    def of(cls, value: object) -> "Stored":
        lost = type(value)
        try:
            typed = json.dumps(_encode(value))
            if _decode(json.loads(typed)) == value:
                return cls(to_json(value), typed)
        except Exception as error:
            lost = error.args[0] if isinstance(error, _NoForm) else lost
        return cls(to_json(value), json.dumps(["lost", lost.__name__, hasattr(lost, "get_secret_value")]))

    @classmethod
    def given(cls, value: object) -> "Stored":
        """A person's JSON, which takes its type from the annotation of the function that it stands for."""
        return cls(to_json(value), json.dumps(["given"]))

    def restored(self, annotation: Any = Any, *, is_strict: bool = True) -> Any:
        """Raises Unrestorable. Unless `is_strict`, JSON of unknown type is given as it is."""
        typed = ["unknown"] if self.typed is None else json.loads(self.typed)
        match typed:
            case ["lost", name, is_secret]:
                fix = "pass a name by which to look it up" if is_secret else "use JSON data in its place"
                raise Unrestorable(
                    f"the table cannot hold {'a secret' if is_secret else 'a value'} of type {name}; {fix}"
                )
            case ["unknown"] if _HIDDEN in self.text and '"writeOnly"' in shape_of(annotation):
                raise Unrestorable("a secret in it was not stored")
            case ["given" | "unknown" as origin]:
                try:
                    return self._from_text(annotation, is_trusted=origin == "given")
                except Unrestorable:
                    if is_strict:
                        raise
                    return json.loads(self.text)
        try:
            return _decode(typed)
        except Exception as error:
            if _is_open(annotation):
                raise Unrestorable("its class has moved or changed; name it in an annotation") from error
            return self._from_text(annotation, is_trusted=True)

    def _from_text(self, annotation: Any, is_trusted: bool) -> Any:
        data = value = json.loads(self.text)
        if annotation is not Any and not is_typeddict(annotation):
            try:
                value = TypeAdapter(annotation).validate_json(self.text, by_name=True)
            except Exception as error:
                raise Unrestorable("it does not fit the function's annotation") from error
        is_unsure = _is_open(annotation) and any(map(_MAY_HAVE_HAD_A_TYPE.fullmatch, _texts_in(value)))
        if not is_trusted and (is_unsure or plain(value) != data):
            raise Unrestorable("it was stored without its type; annotate what the function returns")
        return value


def _is_open(annotation: Any) -> bool:
    """Whether it leaves the type of some part unsaid."""
    return is_typeddict(annotation) or _OPEN_TYPE.search(repr(annotation)) is not None


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(each)


def _encode(value: Any) -> Any:
    """A JSON scalar, or a list that begins with the kind of value."""
    kind: Any = type(value)
    if value is None or kind in (str, int, float, bool):
        return value
    if kind in _COLLECTIONS.values():
        return [kind.__name__, *map(_encode, value)]
    if kind is dict:
        return ["dict", *([_encode(key), _encode(each)] for key, each in value.items())]
    if kind is bytes:
        return ["bytes", value.hex()]
    if kind is datetime and isinstance(value.tzinfo, ZoneInfo):
        return ["zoned", value.isoformat(), value.tzinfo.key]
    name = [kind.__module__, kind.__qualname__]
    if isinstance(value, Enum):
        return ["enum", name, _encode(value.value)]
    if isinstance(value, BaseModel):
        return ["model", name, _field_names(kind), _encode(value.__getstate__())]
    if fields := _field_names(kind):
        members = {field: getattr(value, field) for field in fields} | getattr(value, "__dict__", {})
        return ["record", name, fields, _encode(members)]
    # Reading a stream would use it up.
    if not isinstance(value, Iterator) and not hasattr(value, "get_secret_value"):
        with contextlib.suppress(Exception):
            return ["other", name, _adapter(kind).dump_json(value).decode()]
    raise _NoForm(kind)


def _decode(data: Any) -> Any:
    match data:
        case ["dict", *pairs]:
            return {_decode(key): _decode(each) for key, each in pairs}
        case ["bytes", digits]:
            return bytes.fromhex(digits)
        case ["zoned", moment, zone]:
            return datetime.fromisoformat(moment).astimezone(ZoneInfo(zone))
        case ["enum", name, value]:
            return _class(name[0], name[1], Enum)(_decode(value))
        case ["model" | "record", name, fields, state]:
            return _rebuilt(_class(*name), fields, _decode(state))
        case ["other", name, text]:
            return _adapter(_class(*name)).validate_json(text)
        case [collection, *members]:
            return _COLLECTIONS[collection](map(_decode, members))
    return data


def _rebuilt(kind: Any, fields: list[str], state: Any) -> Any:
    """Runs no validator, since one may change a value each time it runs."""
    if _field_names(kind) != fields:
        raise Unrestorable("the class has other fields now")
    if issubclass(kind, tuple):
        return tuple.__new__(kind, [state[field] for field in fields])
    value = object.__new__(kind)
    if isinstance(value, BaseModel):
        value.__setstate__(state)
    else:
        for field, member in state.items():
            object.__setattr__(value, field, member)
    return value


def _field_names(kind: type) -> list[str]:
    if issubclass(kind, BaseModel):
        return list(kind.model_fields)
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    return list(getattr(kind, "_fields", ())) if issubclass(kind, tuple) else []


@lru_cache(maxsize=256)
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _class(module: str, name: str, base: type = object) -> Any:
    """Among those that are loaded. Of several that a function has defined, the latest."""
    found: Any = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    if isinstance(found, type) and issubclass(found, base):
        return found
    waiting, seen = [base], set()
    while waiting:
        kind = waiting.pop()
        if kind.__qualname__ == name and kind.__module__ == module:
            return kind
        if id(kind) not in seen:
            seen.add(id(kind))
            waiting += type.__subclasses__(kind)
    raise Unrestorable(f"there is no class {module}.{name}")
