"""Turns validation errors into lines that say where, what, and how to fix it."""

import json
import types
import typing
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from chaos_agents.base.credentials import is_credential
from chaos_agents.base.errors import suggest
from chaos_agents.base.model import (
    DNS_LABEL_PATTERN,
    HEADER_PATTERN,
    NAME_PATTERN,
    PATH_PATTERN,
    RESOURCE_NAME_PATTERN,
    Model,
)
from chaos_agents.spec.yaml_text import Document, Location, Mistake

_FIXES = {
    "missing": "add it",
    "int_type": "write a whole number, without quotes",
    "float_type": "write a number, without quotes",
    "bool_type": "write true or false, without quotes",
    "list_type": "write a list, such as [a, b]",
    "dict_type": "write keys and values, such as {{key: value}}",
    "string_too_short": "write some text",
    "string_too_long": "use at most {max_length} characters",
    "too_short": "add at least {min_length}",
    "too_long": "use at most {max_length} entries",
    "greater_than": "use a number above {gt:g}",
    "greater_than_equal": "use at least {ge:,}",
    "less_than_equal": "use at most {le:,}",
}
_PATTERN_FIXES = {
    NAME_PATTERN: "use letters, digits, dots, dashes and underscores, with a letter or digit at each end",
    DNS_LABEL_PATTERN: "use lowercase a to z, digits and dashes, with a letter or digit at each end",
    RESOURCE_NAME_PATTERN: "use lowercase a to z, digits, dots and dashes, with no dot or dash at an end",
    PATH_PATTERN: "write a path that starts with /",
    HEADER_PATTERN: "use letters, digits and dashes",
}


def type_at(model: type[Model], location: Location) -> Any:
    """The type that the model wants at a location; Any inside free-form data or an unknown field."""
    wanted: Any = model
    for step in location:
        if isinstance(wanted, type) and issubclass(wanted, Model) and step in wanted.field_names():
            wanted = wanted.model_fields[wanted.field_names()[str(step)]].annotation
        elif typing.get_origin(wanted) in (list, dict):
            wanted = typing.get_args(wanted)[-1]
        else:
            return Any
        while typing.get_origin(wanted) in (typing.Annotated, typing.Union, types.UnionType):
            wanted = typing.get_args(wanted)[0]
    return wanted


def explain(model: type[Model], error: ValidationError) -> Iterator[Mistake]:
    located = [(tuple(s for s in detail["loc"] if s != "[key]"), detail) for detail in error.errors()]
    mistakes = [Mistake(location, _fix(model, location, detail)) for location, detail in located]
    # A misspelt field is one mistake, not also a missing field.
    suggested = {(mistake.location[:-1], mistake.fix.rpartition("did you mean ")[2]) for mistake in mistakes}
    for mistake in mistakes:
        location = mistake.location
        if mistake.fix != _FIXES["missing"] or (location[:-1], f"{location[-1]}?") not in suggested:
            yield mistake


def _fix(model: type[Model], location: Location, detail: ErrorDetails) -> str:
    kind, context, value = detail["type"], detail.get("ctx", {}), detail["input"]
    if kind == "extra_forbidden":
        known = type_at(model, location[:-1]).field_names()
        if value is None and str(location[-1]) not in known and ":" in str(location[-1]):
            return "no such field; put a space after the colon"
        return f"no such field; {suggest(str(location[-1]), known)}"
    if kind == "value_error":
        is_bare = isinstance(value, dict) and set(map(type, value.values())) == {type(None)}
        return f"write {next(iter(value))}: {{}}, or give it a value" if is_bare else str(context["error"])
    if kind == "model_type":
        return f"write an object with the fields {', '.join(type_at(model, location).field_names())}"
    if kind == "literal_error":
        return suggest(str(value), typing.get_args(type_at(model, location)))
    if kind == "string_type":
        return "write text" if value is None or isinstance(value, dict | list) else "put it in quotes"
    if kind == "string_pattern_mismatch":
        return _PATTERN_FIXES.get(context["pattern"], f"make it match {context['pattern']}")
    if location[-1:] == ("probability",):
        return "use a number above 0 and at most 1, such as 0.3"
    whole = {name: int(v) if isinstance(v, float) and v.is_integer() else v for name, v in context.items()}
    return _FIXES[kind].format(**whole) if kind in _FIXES else detail["msg"]


def render(source: str, document: Document, mistakes: list[Mistake]) -> list[str]:
    """One line for each mistake, in the order of the file."""
    numbered = [(mistake.line or document.line_of(mistake.location), mistake) for mistake in mistakes]
    lines = [
        f"{source}{f':{line}' if line else ''}: {_subject(document, mistake)}: {mistake.fix}"
        for line, mistake in sorted(numbered, key=lambda pair: pair[0] or 0)
    ]
    return list(dict.fromkeys(lines))


def _subject(document: Document, mistake: Mistake) -> str:
    location, value = mistake.location, document.data
    field = "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in location).lstrip(".") or "the file"
    for step in location:
        try:
            value = value[step]
        except (LookupError, TypeError):
            return f"{field} is missing" if mistake.fix == _FIXES["missing"] else field
    in_free_names = location[-2:-1] in (("headers",), ("env",))
    if isinstance(value, dict | list) or (in_free_names and is_credential(str(location[-1]))):
        return field
    shown = document.unquoted.get(location) or json.dumps(value, ensure_ascii=False)
    return f"{field} is {shown if len(shown) <= 60 else shown[:57] + '...'}"
