"""Fills a JSON Schema: a tool's arguments from the question, or a structured answer from its text."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from chaos_agents.base.substitution import as_text
from chaos_agents.protocols.demands import Tool
from chaos_agents.protocols.model import Document
from chaos_agents.protocols.view import member, objects
from chaos_agents.scripted.question import Question, stems_in, words_in

# Arguments with such a word in their name take the whole question.
_FREE_TEXT = frozenset(("query", "q", "text", "input", "body", "content"))
# These go to another agent, whose calls are tied to the task by the marker in them.
_HANDED_ON = frozenset(("question", "prompt", "request", "message", "task"))
_CODES = frozenset(("id", "number", "code", "sku", "key"))
_EXAMPLES = {
    "date": "2024-01-15",
    "date-time": "2024-01-15T12:00:00Z",
    "time": "12:00:00",
    "email": "user@example.com",
    "uri": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}
# A schema may refer to itself.
_MOST_VALUES = 500
_MOST_ITEMS = 16
_DEEPEST = 8


def arguments_for(tool: Tool, question: str, known: Mapping[str, Any]) -> Document:
    """`known` holds values by name: those that the script read, and the fields of earlier results."""
    filler = _Filler(tool.schema, Question(question), known, stems_in(tool.name))
    return filler.members(filler.resolved(tool.schema), 0)


def structured(schema: Document, answer: str, known: Mapping[str, Any]) -> Any:
    """Its texts hold the answer, unless a value of their name is known."""
    if not schema:
        return {"answer": answer}
    return _Filler(schema, Question(answer), known, set(), answer).value("", schema, True, 0)


class _Filler:
    def __init__(
        self, root: Document, question: Question, known: Mapping[str, Any], topic: set[str], text: str = ""
    ) -> None:
        self._root = root
        self._question = question
        self._known = {tuple(words_in(name)): value for name, value in known.items() if words_in(name)}
        self._topic = topic
        self._text = text
        self._left = _MOST_VALUES

    def resolved(self, schema: Any) -> Document:
        """With its reference followed, and the first of its alternatives that is not null."""
        schema = schema if isinstance(schema, dict) else {}
        for _ in range(_DEEPEST):
            inner = self._root if "$ref" in schema else {}
            for name in str(schema.get("$ref")).split("/")[1:]:
                inner = member(inner, name)
            keys = ("$ref", "anyOf", "any_of", "oneOf", "allOf")
            choices = (each for key in keys for each in objects(schema, key) if _kind(each) != "null")
            if not (inner := inner or next(choices, {})):
                break
            schema = inner | {key: value for key, value in schema.items() if key not in keys}
        return dict(schema)

    def members(self, schema: Document, depth: int) -> Document:
        properties = member(schema, "properties") if depth < _DEEPEST else {}
        required = schema["required"] if isinstance(schema.get("required"), list) else []
        self._topic |= stems_in(" ".join(properties))
        found = {}
        # Those that know what to look for go first, so that the others do not take their words.
        for name in sorted(properties, key=lambda name: not self.resolved(properties[name]).get("enum")):
            # A schema that requires nothing still needs something to go on.
            is_needed = name in required or (not required and name == next(iter(properties)))
            if (value := self.value(name, properties[name], is_needed, depth + 1)) is not None:
                found[name] = value
        return {name: found[name] for name in properties if name in found}

    def value(self, name: str, written: Any, is_needed: bool, depth: int) -> Any:
        """None where an optional value is not named."""
        self._left -= 1
        if self._left < 0 or depth > _DEEPEST:
            return None
        schema = self.resolved(written)
        kind, given = _kind(schema), self._known.get(tuple(words_in(name)))
        if "const" in schema:
            return schema["const"]
        if isinstance(choices := schema.get("enum"), list) and choices:
            named = (each for each in choices if each == given or self._question.mentioned(as_text(each)))
            return next(named, schema.get("default", choices[0]) if is_needed else None)
        if kind in ("object", "array"):
            if isinstance(given, dict if kind == "object" else list):
                return given
            return self._container(name, schema, depth) if is_needed else None
        if given is None and name:
            given = self._question.labelled(name)
        if kind in ("integer", "number"):
            return self._number(name, schema, given, is_needed)
        if kind == "boolean":
            if given is None:
                return bool(schema.get("default")) if is_needed else None
            return as_text(given).lower() in ("true", "yes")
        return as_text(given) if given is not None else self._string(name, schema, is_needed)

    def _container(self, name: str, schema: Document, depth: int) -> Any:
        if _kind(schema) == "object":
            return self.members(schema, depth)
        is_numeric = _kind(self.resolved(schema.get("items"))) in ("integer", "number")
        wanted = self._question.numbers_left if is_numeric else 1
        count = int(min(max(_bound(schema, "minItems", 1), wanted, 1), _MOST_ITEMS))
        items = (self.value(name, schema.get("items"), True, depth + 1) for _ in range(count))
        return [item for item in items if item is not None]

    def _number(self, name: str, schema: Document, given: Any, is_needed: bool) -> int | float | None:
        found = self._question.number(name) if given is None else given
        if found is None and not is_needed:
            return None
        number = 1.0
        with suppress(ValueError, OverflowError):
            found = self._question.any_number() or schema.get("default") if found is None else found
            number = parsed if math.isfinite(parsed := float(as_text(found).replace(",", ""))) else number
        if number <= (floor := _bound(schema, "exclusiveMinimum", -math.inf)):
            number = floor + 1
        number = min(max(number, _bound(schema, "minimum", number)), _bound(schema, "maximum", math.inf))
        return int(number) if _kind(schema) == "integer" or number == int(number) else number

    def _string(self, name: str, schema: Document, is_needed: bool) -> str | None:
        question, words, form = self._question, words_in(name), str(schema.get("format"))
        if self._text and form not in _EXAMPLES:
            return self._text if is_needed else None
        found = question.shaped([*words, form] if form != "date-time" else [])
        if found or not is_needed:
            return found
        if form in _EXAMPLES:
            return _EXAMPLES[form]
        if _CODES.intersection(words):
            found = question.code(name)
        elif _FREE_TEXT.intersection(words):
            found = question.text
        elif _HANDED_ON.intersection(words):
            found = question.as_sent
        default = schema.get("default")
        found = found or question.subject(self._topic) or (default if isinstance(default, str) else None)
        return (found or question.text)[: int(_bound(schema, "maxLength", 2**31))]


def _kind(schema: Document) -> str:
    """Gemini writes types in capitals."""
    kinds = schema.get("type") or ("object" if "properties" in schema else "string")
    listed = [str(kind).lower() for kind in (kinds if isinstance(kinds, list) else [kinds])]
    return next((kind for kind in listed if kind != "null"), "null")


def _bound(schema: Document, key: str, otherwise: float) -> float:
    value = schema.get(key)
    is_usable = isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 2**63
    return float(schema[key]) if is_usable else otherwise
