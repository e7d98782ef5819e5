"""The requests of a task, with their placeholders filled in."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from chaos_agents.base.substitution import fill, fill_text
from chaos_agents.spec.requests import TaskRequest

Values = Mapping[str, Any]

_URL_SYNTAX = "/?&=%:@!$'()*+,;"


@dataclass(slots=True)
class Outgoing:
    method: str
    path: str
    headers: dict[str, str]
    body: str


@dataclass(slots=True)
class Fetched:
    status: int = 0
    body: str = ""
    broke: str = ""
    too_large: bool = False
    headers: dict[str, str] = field(default_factory=dict)
    """By lowercase name."""
    is_unresolved: bool = False


def render(request: TaskRequest, values: Values) -> Outgoing:
    if request.json_body is not None:
        body = fill(request.json_body, values)
        return with_json(request.path, request.headers, body, values, request.method or "POST")
    text = fill_text(request.body or "", values)
    headers = _headers("text/plain; charset=utf-8" if text else "", request.headers, values)
    return Outgoing(request.method or ("POST" if text else "GET"), _path(request.path, values), headers, text)


def with_json(
    path: str, headers: Mapping[str, str], body: Any, values: Values, method: str = "POST"
) -> Outgoing:
    """The body is sent as it is."""
    text = _encodable(json.dumps(body, ensure_ascii=False))
    return Outgoing(method, _path(path, values), _headers("application/json", headers, values), text)


def _path(template: str, values: Values) -> str:
    return quote(fill_text(template, values, lambda text: quote(_encodable(text), safe="")), _URL_SYNTAX)


def _headers(content_type: str, own: Mapping[str, str], values: Values) -> dict[str, str]:
    headers = {"Accept-Encoding": "identity", "User-Agent": "chaos-agents"}
    if content_type:
        headers["Content-Type"] = content_type
    return headers | {name.title(): one_line(fill_text(value, values)) for name, value in own.items()}


def one_line(value: str) -> str:
    """A line break in a value must not start another header."""
    if value.isprintable():
        return value.strip()
    return "".join(letter if letter.isprintable() else " " for letter in " ".join(value.splitlines())).strip()


def _encodable(text: str) -> str:
    """JSON from an agent can hold half of a surrogate pair."""
    return text.encode(errors="replace").decode()
