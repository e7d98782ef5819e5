"""A request taken apart, so that its values can be replaced by placeholders."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self
from urllib.parse import quote, unquote_plus

from chaos_agents.learning.documents import leaves, squeezed

Written = dict[str, Any]
"""A part of a campaign, as users write it."""

_PLACEHOLDER = re.compile(r"\$\{(\w+)\}|^(?:<([\w -]+)>|\{\{?(\w+)\}\}?|[:$](\w+)|([A-Z_]+_ID))$")
QUESTION_FIELD = re.compile(r"(user)?(message|question|prompt|query|input|text|content|task|msg)s?|q")


class Slot(NamedTuple):
    """One value of a request."""

    place: Literal["path", "query", "header", "json"]
    name: str
    """In a path, the segment after /sessions is session_id."""
    holder: Any
    key: str | int
    role: str = ""

    @property
    def value(self) -> Any:
        return self.holder[self.key]

    @property
    def text(self) -> str:
        return unquote_plus(self.value) if self.place == "query" else str(self.value)

    @property
    def placeholder(self) -> str:
        """The name in a value that stands for another, such as $JOB, <id> or {thread_id}."""
        found = _PLACEHOLDER.search(self.text)
        return found[found.lastindex or 0] if found else ""

    def put(self, template: str) -> None:
        self.holder[self.key] = _PLACEHOLDER.sub(template, self.text) if self.placeholder else template

    def add_sentence(self, template: str) -> None:
        self.holder[self.key] += quote(f" {template}", "$().") if self.place == "query" else f" {template}"


@dataclass
class Request:
    method: str
    segments: list[str]
    query: list[list[str]]
    """Each name and value, still encoded."""
    headers: dict[str, str]
    json: Any = None
    form: list[list[str]] = field(default_factory=list)
    text: str = ""
    label: str = "The request"
    port: int = 0
    """The one that its URL named."""
    keeps_cookies: bool = False
    save: Written = field(default_factory=dict)
    until: list[Written] = field(default_factory=list)
    """With these, it polls for the work that the request before it has started."""

    @classmethod
    def of(cls, method: str, target: str, headers: dict[str, str] | None = None, body: Any = "") -> Self:
        """`body` is text, or else JSON. Nothing in them is taken for a placeholder."""
        path, _, query = _escaped(target).partition("?")
        request = cls(method, path.split("/"), _pairs(query), _escaped(headers or {}))
        if not isinstance(body, str):
            request.json = _escaped(body)
        elif "urlencoded" in request.headers.get("Content-Type", "") and "=" in body:
            request.form = _pairs(_escaped(body))
        else:
            request.text = _escaped(body)
        return request

    def __str__(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def path(self) -> str:
        return "/".join(self.segments)

    def slots(self) -> Iterator[Slot]:
        for index in range(2, len(self.segments)):
            yield Slot("path", f"{self.segments[index - 1].removesuffix('s')}_id", self.segments, index)
        yield from (Slot("query", pair[0], pair, 1) for pair in (*self.query, *self.form) if pair[1:])
        yield from (Slot("header", name, self.headers, name) for name in self.headers)
        yield from (Slot("json", leaf.name, leaf.holder, leaf.key, leaf.role) for leaf in leaves(self.json))

    def question(self) -> Slot | None:
        """The user's last words."""
        texts = [
            slot
            for slot in self.slots()
            if slot.place in ("json", "query") and isinstance(slot.value, str)
            if slot.role.lower() in ("", "user", "human", "role_user")
        ]
        named = [slot for slot in texts if QUESTION_FIELD.fullmatch(squeezed(slot.name))]
        sentences = [slot for slot in texts if slot.text.count(" ") > 2]
        return named[-1] if named else max(sentences, key=lambda slot: len(slot.text), default=None)

    def written(self) -> Written:
        body = self.text or _joined(self.form)
        has_body = bool(body) or self.json is not None
        fields = {
            "method": self.method if self.method != ("POST" if has_body else "GET") else None,
            "path": "?".join(filter(None, (self.path, _joined(self.query)))),
            "headers": dict(self.headers) or None,
            "json": self.json,
            "body": body or None,
        }
        return {name: value for name, value in fields.items() if value is not None}


def _escaped(value: Any) -> Any:
    if isinstance(value, dict):
        return {_escaped(key): _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_escaped, value))
    return value.replace("$(", "$$(") if isinstance(value, str) else value


def _pairs(query: str) -> list[list[str]]:
    return [pair.split("=", 1) for pair in query.split("&") if pair]


def _joined(pairs: list[list[str]]) -> str:
    return "&".join(map("=".join, pairs))
