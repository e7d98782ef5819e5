"""Expectations and `errorWhen` rules: as users write them, and whether they hold."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from chaos_agents.base.lookup import JsonPath, Regex, search, select
from chaos_agents.base.model import Model, Text
from chaos_agents.base.substitution import as_text, fill, fill_text
from chaos_agents.grading.numbers import as_number
from chaos_agents.history.events import Condition


class _Test(Model):
    at: JsonPath | None = None
    """A JSONPath into the reply's body. Default: the answer."""
    equals: Any = None
    """It is this value. Space around a text does not count."""
    contains: Text | None = None
    """It holds this text. Case matters."""
    regex: Regex | None = None
    """This regular expression is found in it."""

    def render(self, values: Mapping[str, Any] | None = None) -> Condition:
        """Without values, as for a rule that belongs to no task, it is taken as written."""
        kind, template = self.choice()
        if values is None:
            return Condition(kind, template, self.at)
        if kind == "regex":
            return Condition(kind, fill_text(template, values, re.escape), self.at)
        filled = fill(template, values)
        if kind == "number":
            return Condition(kind, as_number(filled), self.at, getattr(self, "tolerance", 0.0))
        if kind == "states":
            return Condition(kind, _names(filled), self.at)
        return Condition(kind, as_text(filled) if kind in _TEXT_KINDS else filled, self.at)


class Rule(_Test):
    """A sign in a reply."""

    exactly_one_of: ClassVar[tuple[str, ...]] = ("equals", "in", "contains", "regex", "missing")

    one_of: list[Any] | None = Field(default=None, alias="in", min_length=1, max_length=64)
    """It is one of these values."""
    missing: bool | None = None
    """It is absent, null or empty; with false, it is none of these."""


class Expectation(_Test):
    """Something that holds for a correct answer."""

    exactly_one_of: ClassVar[tuple[str, ...]] = (
        "number",
        "states",
        "equals",
        "contains",
        "notContains",
        "regex",
        "tool",
        "judge",
    )

    number: Any = None
    """It asserts this number. Working, denials, hedges and another item's figure do not count."""
    tolerance: float = Field(default=0, ge=0)
    """For number: how far off it may be."""
    states: Any = None
    """It asserts this name, or one of a list, whatever the case, accents, articles and punctuation."""
    not_contains: Text | None = None
    """It does not hold this text."""
    tool: Text | None = None
    """A shim saw the model call this tool for the task."""
    judge: Text | None = None
    """The load's judge model rules that it meets this criterion."""

    @model_validator(mode="after")
    def _every_field_has_an_effect(self) -> Self:
        if self.tolerance and self.number is None:
            raise ValueError("tolerance goes with number; remove it")
        if self.at and self.tool:
            raise ValueError("a tool is seen in calls, not in the reply; remove `at`")
        return self


_TEXT_KINDS = ("contains", "notContains", "tool", "judge")
_MOST_NAMES = 5


def _names(value: Any) -> list[str]:
    """A list of names may hold a case's own list."""
    items = value if isinstance(value, list) else [value]
    return [as_text(name) for item in items for name in (item if isinstance(item, list) else [item])]


def flaw_in(kind: str, value: Any) -> str | None:
    """Why an expectation with this value could not tell right from wrong."""
    if kind == "number" and as_number(value) is None:
        return f"`number` gets {as_text(value)!r}; write a plain number, such as 1250 or -4.4"
    if kind == "states":
        names = _names(value)
        is_data = any(name.startswith("{") or name == "null" for name in names)
        if is_data or not names or not all(any(map(str.isalnum, name)) for name in names):
            return f"`states` gets {as_text(value)!r}; write a name, such as Paris, or a list of names"
    if kind in (*_TEXT_KINDS, "equals", "regex") and isinstance(value, str) and not value.strip():
        return f"`{kind}` gets an empty text; write what a correct answer holds"
    return None


def describe(condition: Condition) -> str:
    value = f"{condition.value:.15g}" if condition.kind == "number" else as_text(condition.value)
    if condition.kind == "states":
        value = " or ".join(condition.value[:_MOST_NAMES]) + " or …" * (len(condition.value) > _MOST_NAMES)
    tolerance = f" ± {condition.tolerance:g}" if condition.tolerance else ""
    return f"{condition.kind} {value}{tolerance}" + (f" at {condition.at}" if condition.at else "")


def value_at(path: str, document: Any) -> Any:
    """The one match, a list of several, or None."""
    found = select(path, document)
    return found[0] if len(found) == 1 else found or None


def holds(condition: Condition, subject: Any) -> bool:
    """For every kind but `number`, `states`, `tool` and `judge`, which need more than the subject."""
    kind, value = condition.kind, condition.value
    if kind == "missing":
        return (subject in (None, "", [], {})) is value
    if subject is None:
        return False
    if kind in ("equals", "in"):
        return any(_same(subject, option) for option in (value if kind == "in" else [value]))
    if kind == "regex":
        return search(value, as_text(subject))
    return (value in as_text(subject)) == (kind == "contains")


def _same(subject: Any, value: Any) -> bool:
    if isinstance(subject, str) or isinstance(value, str):
        return as_text(subject).strip() == as_text(value).strip()
    return bool(subject == value) and isinstance(subject, bool) == isinstance(value, bool)
