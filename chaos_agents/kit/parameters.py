"""Checks a tool's arguments against its annotations, and mends them where the meaning is sure."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence, Set
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from chaos_agents.kit.calling import annotation_of
from chaos_agents.kit.data import fields_of, plain
from chaos_agents.kit.errors import describe

# Not 007, which may be a code, nor 1.000, which is a thousand in much of the world.
_NUMBER = re.compile(r"-?(?![1-9]\d{0,2}\.\d{3}$)(0|[1-9]\d*)(\.\d+)?", re.ASCII)


class Parameters:
    """A function's parameters, with the types that its annotations give them."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        every = inspect.signature(function).parameters.values()
        if any(each.kind in (each.POSITIONAL_ONLY, each.VAR_POSITIONAL) for each in every):
            raise TypeError(f"{function!r} has parameters that cannot be given by name; give each a name")
        self._named = {each.name: each for each in every if each.kind != each.VAR_KEYWORD}
        self._takes_more = len(self._named) < len(every)

    def by_name(self, values: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Any]:
        first = dict(zip(self._named, values, strict=False))
        if len(first) < len(values) or first.keys() & named.keys():
            raise TypeError(f"{self._function!r} got too many arguments")
        return first | dict(named)

    def flaw_in(self, arguments: Mapping[str, Any]) -> str:
        try:
            self._model.model_validate(arguments, strict=True)
        except ValidationError as error:
            return describe(error)
        return ""

    def mended(self, arguments: Mapping[str, Any]) -> dict[str, Any] | None:
        """With names in the right case, and values such as "3" in the right type. Nothing is dropped."""
        names = {_plain(name): name for name in self._named}
        renamed = {
            name if name in self._named else names.get(_plain(name), name): value
            for name, value in arguments.items()
        }
        try:
            valid = self._model.model_validate(renamed)
        except ValidationError:
            return None
        typed = {name: getattr(valid, f"p{place}") for place, name in enumerate(self._named)}
        mended = {name: typed.get(name, value) for name, value in renamed.items()}
        return mended if len(renamed) == len(arguments) and _means_the_same(renamed, mended) else None

    @cached_property
    def _model(self) -> type[BaseModel]:
        # By alias, since a parameter may be called json or copy.
        fields: dict[str, Any] = {
            f"p{place}": (
                _checkable(annotation_of(self._function, name)),
                Field(... if each.default is each.empty else None, alias=name),
            )
            for place, (name, each) in enumerate(self._named.items())
        }
        config = ConfigDict(arbitrary_types_allowed=True, extra="allow" if self._takes_more else "forbid")
        return create_model("Parameters", __config__=config, **fields)


def _checkable(hint: Any) -> Any:
    """Pydantic cannot check a Protocol, nor before Python 3.12 the standard TypedDict."""
    try:
        create_model("Trial", __config__=ConfigDict(arbitrary_types_allowed=True), value=(hint, ...))
    except Exception:
        return Any
    return hint


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


def _means_the_same(given: Any, made: Any) -> bool:
    """Whether pydantic's conversion guessed nothing and dropped nothing."""
    if given is made:
        return True
    if isinstance(given, Mapping):
        return _has_the_members(given, made)
    if isinstance(given, list | tuple | Set):
        if isinstance(made, Set):
            return len(given) == len(made) and all(any(_means_the_same(a, b) for b in made) for a in given)
        return (
            isinstance(made, Sequence) and len(given) == len(made) and all(map(_means_the_same, given, made))
        )
    if isinstance(made, Enum) and not isinstance(given, Enum):
        return _means_the_same(given, made.value)
    if type(given) is type(made):
        return True  # Only a validator of the tool's own can have changed it.
    if isinstance(given, bool) or isinstance(made, bool):
        return str(given).lower() == str(made).lower()
    if isinstance(made, int | float | Decimal):
        is_number = isinstance(given, int | float | Decimal) or _NUMBER.fullmatch(str(given))
        return bool(is_number) and Decimal(str(given)) == Decimal(str(made))
    if isinstance(made, date | time):
        form = (
            r"\d\d:"
            if isinstance(made, time)
            else r"\d{4}-\d\d-\d\d" + (".." if isinstance(made, datetime) else "$")
        )
        return isinstance(given, str) and re.match(form, given) is not None
    return isinstance(given, str) and str(plain(made)).casefold().rstrip("/") == given.casefold().rstrip("/")


def _has_the_members(given: Mapping[Any, Any], made: Any) -> bool:
    members = dict(made) if isinstance(made, Mapping) else fields_of(made) or {}
    if isinstance(made, BaseModel):
        members |= {field.alias: members[name] for name, field in type(made).model_fields.items()}
    by_text = {str(plain(name)): member for name, member in members.items()}
    names = {str(plain(name)): member for name, member in given.items()}
    return all(name in by_text and _means_the_same(each, by_text[name]) for name, each in names.items())
