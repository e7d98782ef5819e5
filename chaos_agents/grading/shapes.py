"""Finds the answer in JSON of an agent's own design, by the field names that are usual."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from chaos_agents.base.substitution import as_text
from chaos_agents.grading.numbers import as_number

_BOOKKEEPING = re.compile(
    r"(?i:(?:.*[_-])?(?:id|uuid)|usage|metadata|created|timestamp|errors?|reasoning|thoughts?)|.*[a-z](?:Id|ID)"
)
_PIECE_FIELDS = ("token", "delta", "content", "text", "chunk", "message", "response", "answer", "output")
_ANSWER_FIELD = re.compile(
    r"(?i)(?:final_?)?(?:answer|output|response|reply|result)(?:_?text)?|text|content|message|completion"
)
_EVIDENCE_FIELD = re.compile(
    r"(?i)source|citation|reference|context|doc(?:s|uments)|chunks|passages|retriev|evidence|steps|tool|trace"
    r"|observation|search_?results|history|messages|^(?:input|question|query|prompt|model)$"
)
_SIDE_EVENT = re.compile(
    r"(?i)tool|function|observation|action|think|thought|reason|source|citation|retriev|status|progress|debug"
    r"|^(?:user|human|system|log|ping|step|start|metadata)$"
)
_LAST_EVENT = re.compile(r"(?i)final|^(?:result|done|end|completed?)$")
_MOST_NESTED = 3


def is_side_event(name: str, data: Any) -> bool:
    """Whether an event holds a tool's result, reasoning or progress, which are no part of the answer."""
    return any(map(_SIDE_EVENT.search, (name, *_kinds(data), *_kinds(_member(data, "message")))))


def joined_text(events: list[Any]) -> str | None:
    """The text that a stream's events carry in pieces. None where they have no usual text field."""
    pieces = [(event, _piece(event)) for event in events]
    found = [(event, piece) for event, piece in pieces if piece]
    # Progress is often told in whole messages, with the answer as data in another event.
    if all(isinstance(_member(event, "message"), str) for event, _ in found):
        return None
    data = [event for event, piece in pieces if not piece and _holds_data(event)]
    return "\n".join([_joined(found), *map(as_prose, data)])


def _holds_data(event: Any) -> bool:
    return any(_member(event, name) not in (None, "", {}) for name in ("answer", "result", "output"))


def _joined(found: list[tuple[Any, str]]) -> str:
    pieces = [piece for _, piece in found]
    *earlier, last = pieces
    before = "".join(earlier)
    # The last event may repeat the whole text, and so may every event.
    is_growing = len(last) > len(pieces[0]) and all(b.startswith(a) for a, b in pairwise(pieces))
    if last.strip() == before.strip() and len(earlier) > 1 and len(set(pieces)) > 1:
        return last
    if is_growing and (len(pieces) > 2 or " " in before.strip()):
        return last
    if any(map(_LAST_EVENT.search, _kinds(found[-1][0]))):
        # "Done" in a closing event does not replace the text, and a closing sentence must not touch it.
        return last if before.strip() in last else f"{before}\n{last}"
    return before + last


def as_prose(value: Any) -> str:
    """JSON as its reader takes it. Where it has an answer, its sources and tool output are left out."""
    value = _shown(value)
    if isinstance(value, dict) and len(value) == 1:
        ((name, only),) = value.items()
        if isinstance(only, str) and _ANSWER_FIELD.fullmatch(name):
            return only
    return "\n".join(_lines(value))


def _member(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else None


def _kinds(value: Any) -> list[str]:
    if not isinstance(value, dict):
        return []
    return [kind for name in ("type", "event", "role") if isinstance(kind := value.get(name), str)]


def _piece(value: Any, depth: int = 0) -> str:
    if isinstance(value, str):
        return value if depth else ""
    if depth > _MOST_NESTED or is_side_event("", value):
        return ""
    if isinstance(value, list):
        return "".join(_piece(each, depth + 1) for each in value) if depth else ""
    members = (each for name in (*_PIECE_FIELDS, "data") if (each := _member(value, name)))
    return next(filter(None, (_piece(each, depth + 1) for each in members)), "")


def _shown(value: Any) -> Any:
    if isinstance(value, list):
        own = [each for each in value if not {"assistant", "ai", "model"}.isdisjoint(_kinds(each))]
        return (_piece(own[-1]) or own[-1]) if own else value
    if not isinstance(value, dict):
        return value
    fields = {name: each for name, each in value.items() if not _BOOKKEEPING.fullmatch(name)}
    if any(_ANSWER_FIELD.fullmatch(name) for name in fields):
        return {name: each for name, each in fields.items() if not _is_evidence(name, each)}
    if isinstance(messages := fields.get("messages"), list) and isinstance(said := _shown(messages), str):
        return {name: each for name, each in fields.items() if not _is_evidence(name, each)} | {"text": said}
    return fields


def _is_evidence(name: str, value: Any) -> bool:
    """A number under such a name, as in "steps": 3, may well be what was asked."""
    return not isinstance(value, int | float) and bool(_EVIDENCE_FIELD.search(name))


def _is_said(name: str, value: Any) -> bool:
    return isinstance(value, str) and bool(_ANSWER_FIELD.fullmatch(name)) and as_number(value) is None


def _lines(value: Any) -> Iterator[str]:
    """A line for each object, in which a value follows its name."""
    pending = [("", value)]
    while pending:
        label, value = pending.pop()
        if isinstance(value := _shown(value), dict):
            fields = list(value.items())
        else:
            fields = [("", each) for each in (value if isinstance(value, list) else [value])]
        nested = [(name or label, each) for name, each in fields if isinstance(each, dict | list)]
        plain = [(name, each) for name, each in fields if not isinstance(each, dict | list | None)]
        # A label would make the first number of a sentence the marked answer.
        yield from (str(each) for name, each in plain if _is_said(name, each))
        if plain := [(name, each) for name, each in plain if not _is_said(name, each)]:
            parts = (f"{name}: {as_text(each)}" if name else as_text(each) for name, each in plain)
            yield (f"{label}: " if label else "") + "; ".join(parts)
        pending += reversed(nested)
