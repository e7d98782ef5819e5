"""Writes requests as a campaign's tasks. Nothing here acts."""

import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

from chaos_agents.learning.documents import leaves
from chaos_agents.learning.ids import MARKER
from chaos_agents.learning.requests import Request, Written

_A2A: dict[str, Written] = {
    "message/send": {"version": "0.3"},
    "message/stream": {"version": "0.3", "stream": True},
    "SendMessage": {},
    "SendStreamingMessage": {"stream": True},
}
_MARKED = f" Reference {MARKER}."
# The load must quote what goes into these, or takes no placeholder there.
_FIXED = re.compile(r"\.(path|method|body|at|answerAt|event|endsWith|read|regex|version|stream|every)$")


def exchanges_of(requests: Sequence[Request]) -> list[Written]:
    """One for each request, but that a poll is a part of the one before it."""
    exchanges: list[Written] = []
    for request in deepcopy(requests):
        if request.until:
            exchanges[-1]["poll"] = {"request": request.written(), "until": request.until, "every": "250ms"}
        else:
            exchanges.append(
                {"request": request.written()} | ({"save": request.save} if request.save else {})
            )
    return exchanges


def task_of(requests: Sequence[Request], learned: Sequence[Written]) -> Written:
    """`learned` has the `reply` and `expect` of each exchange."""
    sent = [request for request in requests if not request.until]
    exchanges = [each | more for each, more in zip(exchanges_of(requests), learned, strict=True)]
    first = first_turn(requests)
    before = [{k: v for k, v in each.items() if k not in ("expect", "reply")} for each in exchanges[:first]]
    task: Written = {"name": _name(sent[-1])} | ({"before": before} if before else {})
    turns = exchanges[first:]
    if len(requests) == first + 1 and (short := _short_form(sent[-1])):
        return task | short | {"expect": turns[0]["expect"]}
    return task | (turns[0] if len(turns) == 1 else {"turns": turns})


def first_turn(requests: Sequence[Request]) -> int:
    """Requests before the first question only prepare the task."""
    sent = [request for request in requests if not request.until]
    return next((index for index, each in enumerate(sent) if each.question()), len(sent) - 1)


def _name(request: Request) -> str:
    words = [each for each in request.segments if re.fullmatch(r"[A-Za-z]([\w-]{0,30}[A-Za-z])?", each, re.A)]
    return words[-1] if words else "ask"


def _short_form(request: Request) -> Written | None:
    """With `say`, the endpoint's protocol tells an answer from a failure."""
    body, question = request.json, request.question()
    if not isinstance(body, dict) or not question or request.save:
        return None
    where = {key: value for key, value in request.written().items() if key in ("path", "headers")}
    if "jsonrpc" in body and (settings := _A2A.get(str(body.get("method")))) is not None:
        said = [leaf.name for leaf in leaves(body.get("params"))]
        is_plain = said.count("text") == 1 and set(said) <= {"text", "kind", "role", "messageId", "contextId"}
        return {"a2a": settings | where, "say": question.value} if is_plain else None
    messages = body.get("messages")
    if not (request.path.endswith("/chat/completions") and "model" in body and isinstance(messages, list)):
        return None
    roles = [isinstance(m, dict) and isinstance(m.get("content"), str) and m.get("role") for m in messages]
    if roles not in (["user"], ["system", "user"]):
        return None
    options = {key: value for key, value in body.items() if key not in ("model", "messages", "stream")}
    more = {
        "system": messages[1:] and messages[0]["content"],
        "stream": body.get("stream"),
        "options": options,
    }
    chat = {"model": body["model"]} | where | {key: value for key, value in more.items() if value}
    return {"openai": chat, "say": messages[-1]["content"]}


def merged(tasks: Sequence[Written]) -> list[Written]:
    """Tasks that differ only in their values become the cases of one, and each gets a name of its own."""
    alike: dict[object, list[Written]] = {}
    for task in tasks:
        alike.setdefault(tuple(_shape(task)), []).append(task)
    kinds = list(map(_with_cases, alike.values()))
    for index, name in enumerate(names := [kind["name"] for kind in kinds]):
        if earlier := names[:index].count(name):
            kinds[index]["name"] = f"{name}-{earlier + 1}"
    return kinds


def _shape(task: Written) -> Iterator[tuple[str, Any]]:
    for leaf in leaves(task):
        text = str(leaf.value)
        is_fixed = _FIXED.search(leaf.path) or leaf.path == "$.name" or "$(" in text.removesuffix(_MARKED)
        yield leaf.path, text if is_fixed else text.endswith(_MARKED)


def _with_cases(tasks: list[Written]) -> Written:
    kind, cases = deepcopy(tasks[0]), [dict[str, Any]() for _ in tasks]
    for leaf, *others in zip(list(leaves(kind)), *map(leaves, tasks), strict=True):
        if any(other.value != leaf.value for other in others):
            name = re.sub(r"\W", "_", leaf.name)
            name += str(len(cases[0]) + 1) * (name in cases[0] or name in str(kind.get("save", "")))
            suffix = _MARKED if str(leaf.value).endswith(_MARKED) else ""
            for case, other in zip(cases, others, strict=True):
                case[name] = other.value.removesuffix(suffix) if suffix else other.value
            leaf.holder[leaf.key] = f"$({name}){suffix}"
    return kind | ({"cases": cases} if cases[0] else {})
