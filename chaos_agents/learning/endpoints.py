"""The requests that a service describes by itself, and those of well-known kinds of endpoint."""

import re
from collections.abc import Awaitable, Callable, Iterator
from typing import Any
from urllib.parse import quote, urlsplit

from chaos_agents.learning.documents import leaves, squeezed
from chaos_agents.learning.requests import QUESTION_FIELD, Request
from chaos_agents.protocols.view import member, objects

Get = Callable[[str], Awaitable[Any]]
"""The JSON at a path of the agent, or None."""

QUESTION = "What can you look up for me? Show it with one of your tools."
_CARDS = ("/.well-known/agent-card.json", "/.well-known/agent.json")
_OPENAPI = ("/openapi.json", "/api/openapi.json", "/v3/api-docs", "/swagger.json")
_ASKS = re.compile(r"(?i)chat|ask|invoke|query|run|agent|message|answer|complet|generate|prompt")
_IS_NO_QUESTION = re.compile(r"(?i)feedback|admin|delete|upload|ingest|eval|webhook|embed|mail|notif|\{")
_MOST_OPERATIONS = 3
_DEEPEST = 6
_SAMPLES = {"integer": 1, "number": 1, "boolean": False}


async def described(get: Get) -> list[Request]:
    """The likeliest first. Each one's label says where it comes from."""
    found: list[Request] = []

    def add(label: str, path: str, body: Any) -> None:
        found.append(Request.of("POST", path, body=body))
        found[-1].label = label

    if isinstance(apps := await get("/list-apps"), list) and apps:
        message = {"role": "user", "parts": [{"text": QUESTION}]}
        body = {"app_name": apps[0], "user_id": "user-1", "session_id": "session-1", "new_message": message}
        add("its ADK endpoint", "/run", body)
    if cards := [card for path in _CARDS if isinstance(card := await get(path), dict) and "skills" in card]:
        add("its agent card", *_of_card(cards[0]))
    if models := objects(await get("/v1/models"), "data"):
        chat = {"model": models[0].get("id"), "messages": [{"role": "user", "content": QUESTION}]}
        add("its OpenAI-compatible endpoint", "/v1/chat/completions", chat)
    for document in [await get(path) for path in _OPENAPI]:
        for path, example in list(_operations(document))[:_MOST_OPERATIONS]:
            add("its OpenAPI document", path, example)
    if not found:
        parts = [{"type": "text", "text": QUESTION}]
        said = {"id": "message-1", "role": "user", "content": QUESTION, "parts": parts}
        add("the Vercel AI SDK's usual endpoint", "/api/chat", {"id": "chat-1", "messages": [said]})
    return found


def with_session(request: Request) -> list[Request]:
    """ADK runs only in a session that has been made."""
    fields = {squeezed(name): value for name, value in request.json.items()} if _is_object(request) else {}
    values = [fields.get(name) for name in ("appname", "userid", "sessionid")]
    if request.segments[-1] not in ("run", "run_sse") or not all(isinstance(each, str) for each in values):
        return [request]
    app, user, session = (quote(str(each), safe="${}<>") for each in values)
    path = "/".join([*request.segments[:-1], "apps", app, "users", user, "sessions", session])
    making = Request.of("POST", path, body={})
    making.label = request.label
    return [making, request]


def _is_object(request: Request) -> bool:
    return isinstance(request.json, dict)


def _of_card(card: dict[str, Any]) -> tuple[str, Any]:
    interfaces = [
        each for each in objects(card, "supportedInterfaces") if each.get("protocolBinding") == "JSONRPC"
    ]
    interface = interfaces[0] if interfaces else card
    examples = (leaf.value for leaf in leaves(card["skills"]) if leaf.name == "examples")
    text = str(next(examples, QUESTION))
    if interfaces and not str(interface.get("protocolVersion")).startswith("0"):
        method, message = "SendMessage", {"role": "ROLE_USER", "parts": [{"text": text}]}
    else:
        method, message = "message/send", {"role": "user", "parts": [{"kind": "text", "text": text}]}
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"message": message}}
    return urlsplit(str(interface.get("url", ""))).path or "/", body


def _operations(document: Any) -> Iterator[tuple[str, Any]]:
    """The POSTs that take a question. No other is tried, since it might change something."""
    paths = member(document, "paths")
    for path in sorted(paths, key=lambda path: (not _ASKS.search(path), "stream" in path, len(path))):
        content = member(member(member(paths[path], "post"), "requestBody"), "content")
        media = member(content, "application/json")
        given = [each.get("value") for each in member(media, "examples").values() if isinstance(each, dict)]
        body = media.get("example") or next(iter(given), None) or _example(media.get("schema"), "", document)
        if path.startswith("/") and not _IS_NO_QUESTION.search(path) and isinstance(body, dict):
            if path.endswith("/chat/completions"):
                body = {
                    "model": body.get("model", "default"),
                    "messages": [{"role": "user", "content": QUESTION}],
                }
            if Request.of("POST", path, body=body).question():
                yield path, body


def _example(schema: Any, name: str, document: Any, depth: int = 0) -> Any:
    """With the fields that are required, and the question."""
    if not isinstance(schema, dict) or depth > _DEEPEST:
        return {}
    if isinstance(reference := schema.get("$ref"), str):
        target = document
        for step in reference.split("/")[1:]:
            target = member(target, step)
        return _example(target, name, document, depth + 1)
    options = [
        each for key in ("examples", "enum") if isinstance(schema.get(key), list) for each in schema[key]
    ]
    if given := [each for each in (schema.get("example"), schema.get("const"), *options) if each is not None]:
        return "user" if "user" in given else given[0]
    if choices := [each for key in ("anyOf", "oneOf", "allOf") for each in objects(schema, key)]:
        return _example(choices[0], name, document, depth + 1)
    if schema.get("type") == "array":
        return [_example(schema.get("items"), name, document, depth + 1)]
    if schema.get("type") == "string":
        is_question = QUESTION_FIELD.fullmatch(squeezed(name))
        return QUESTION if is_question else "user" if name == "role" else schema.get("default") or f"{name}-1"
    required = schema.get("required")
    fields = {
        field: _example(each, field, document, depth + 1)
        for field, each in member(schema, "properties").items()
        if (isinstance(required, list) and field in required) or QUESTION_FIELD.fullmatch(squeezed(field))
    }
    return _SAMPLES.get(str(schema.get("type")), fields)
