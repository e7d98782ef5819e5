"""Finds where healthy replies hold their answer, and how their streams end."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from chaos_agents.base.lookup import parse_json
from chaos_agents.grading.shapes import is_side_event
from chaos_agents.grading.streams import is_event_stream
from chaos_agents.learning.documents import Leaf, leaves, squeezed
from chaos_agents.learning.requests import Written
from chaos_agents.protocols import sse

_DONE = "[DONE]"
_BEST_NAME = re.compile(r"(final)?(answer|output|response|reply|result)(text)?")
_GOOD_NAME = re.compile(r"text|content|message|completion|delta|textdelta|token|chunk|summary")
_ASIDE = re.compile(r"(?i)tool|function|source|citation|reasoning|thought|metadata|usage|error|steps|debug")
_CLOSING = re.compile(r"(?i)done|end|finish|final|complete|stop|close|result")


class Exchange(NamedTuple):
    """What was seen of one healthy request."""

    question: str
    reply: str
    model_said: str


class _Candidate(NamedTuple):
    reading: Written
    name: str
    text: str


def reading_of(exchanges: Sequence[Exchange]) -> Written:
    """The `reply` of a task. With no answerAt, the whole body is the answer."""
    first = exchanges[0]
    if not is_event_stream(first.reply):
        found = (leaf for leaf in leaves(parse_json(first.reply)) if _may_answer(leaf))
        candidates = [_Candidate({"answerAt": leaf.path}, leaf.name, str(leaf.value)) for leaf in found]
        return _best(candidates, first)
    reading = _best(list(_in_stream(_events(first.reply))), first)
    endings = {_ending(_events(exchange.reply)) for exchange in exchanges}
    if len(endings) == 1 and (ending := endings.pop()):
        reading["stream"] = reading.get("stream", {}) | {"endsWith": ending}
    return reading


def _may_answer(leaf: Leaf) -> bool:
    is_value = isinstance(leaf.value, str) or bool(_BEST_NAME.fullmatch(squeezed(leaf.name)))
    return is_value and leaf.role not in ("user", "human", "system", "tool") and not _ASIDE.search(leaf.path)


def _best(candidates: list[_Candidate], seen: Exchange) -> Written:
    """The model's own words, or else a usual name, or else a sentence. Of equals, the last."""

    def merit(candidate: _Candidate) -> tuple[int, bool, bool, int]:
        text, name = candidate.text.strip(), squeezed(candidate.name)
        is_best, is_good = bool(_BEST_NAME.fullmatch(name)), bool(_GOOD_NAME.fullmatch(name))
        is_prose = text.count(" ") > 2
        if not text or (is_prose and text in seen.question):
            return 0, False, False, 0
        from_model = len(text) if text in seen.model_said and (is_prose or is_good or is_best) else 0
        is_whole = from_model > len(seen.model_said) / 2
        return from_model * is_whole, is_best, is_good, len(text) * (is_prose or is_good or is_best)

    best = max(reversed(candidates), key=merit, default=None)
    return best.reading if best and any(merit(best)) else {}


def _events(body: str) -> list[tuple[str, Any]]:
    """Each name, with its JSON or else its text."""
    if sse.starts_stream(body):
        events = [(name, data.decode()) for name, data in sse.read(f"{body}\n\n".encode())[0]]
    else:
        events = [("message", line) for line in body.splitlines() if line.startswith("{")]
    return [(name, value if isinstance(value := parse_json(data), dict) else data) for name, data in events]


def _kind(event: Any) -> tuple[str, str] | None:
    """The field by which a stream tells its events apart."""
    fields = ("type", "event", "kind") if isinstance(event, dict) else ()
    return next(((name, event[name]) for name in fields if isinstance(event.get(name), str)), None)


def _in_stream(events: list[tuple[str, Any]]) -> Iterator[_Candidate]:
    pieces: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for name, event in events:
        if event == _DONE or is_side_event(name, event):
            continue
        if isinstance(event, str):
            pieces[name, "$", "text"].append(event)
        kind = _kind(event)
        root = f"$[?@.{kind[0]}=={json.dumps(kind[1])}]".replace('"', "'") if kind else "$"
        for leaf in filter(_may_answer, leaves(event, root)):
            pieces[name, leaf.path, leaf.name].append(str(leaf.value))
    for (name, path, key), texts in pieces.items():
        only = {} if name in ("", "message") else {"event": name}
        *earlier, last = texts
        # The last event may repeat what the others gave in pieces.
        is_repeated = bool(earlier) and ("".join(earlier).strip() in last or last.startswith(earlier[-1]))
        if not is_repeated or len(last) < len(earlier):
            yield _Candidate({"answerAt": path, "stream": {"read": "joined"} | only}, key, "".join(texts))
        if (
            is_repeated
            or (len(texts) > 1 and last.count(" ") > 2)
            or not re.search("delta|token|chunk", key + path)
        ):
            yield _Candidate({"answerAt": path, "stream": {"read": "last"} | only}, key, last)


def _ending(events: list[tuple[str, Any]]) -> str:
    """What marks the last event, and no other."""
    if not events:
        return ""
    *earlier, (name, event) = events
    kind = _kind(event)
    marks = (event if isinstance(event, str) and len(event) < 20 else "", name, kind[1] if kind else "")
    others = {mark for name, each in earlier for mark in (name, str(each), *(_kind(each) or ()))}
    return next((mark for mark in marks if _CLOSING.search(mark) and mark not in others), "")
