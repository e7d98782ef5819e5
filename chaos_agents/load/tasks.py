"""Turns a task's number into its request and expectations."""

import json
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from chaos_agents.base.draws import draw
from chaos_agents.base.identity import TaskNames
from chaos_agents.base.substitution import as_text, fill, fill_text
from chaos_agents.checks.grading import Answer
from chaos_agents.control.messages import ATTEMPT_HEADER, ENTRY, Batch
from chaos_agents.history.events import KeyOperation, TaskEnded, TaskSent
from chaos_agents.spec.load import TaskRequest

_URL_SYNTAX = "/?&=%:@!$'()*+,;"


@dataclass(slots=True)
class Prepared:
    event: TaskSent
    path: str
    headers: dict[str, str]
    body: str


def _pick(count: int, number: int, *facts: object) -> int:
    """Each run of `count` numbers takes every choice once. The seeded start of each run keeps the
    choices from falling into step with a round-robin balancer."""
    return (number + int(draw(*facts, number // count) * count)) % count


class TaskMaker:
    def __init__(self, run: str) -> None:
        self._names = TaskNames(run)
        self._last_seen: dict[str, tuple[str, ...]] = {}
        """What each key held when we last heard, which the next compare-and-set expects."""

    def prepare(self, batch: Batch, number: int, planned_at: float) -> Prepared:
        names, tasks = self._names, batch.load.tasks
        task = tasks[_pick(len(tasks), number, batch.seed)]
        case = _pick(len(task.cases) or 1, number // len(tasks), batch.seed, task.name)
        values = {
            **(task.cases[case] if task.cases else {}),
            "run.id": names.run,
            "task.id": names.id(number),
            "task.marker": names.marker(number),
            "task.uuid": names.uuid(number),
            "task.number": number,
            "task.value": names.value(number),
        }
        operation = None
        if task.operation:
            key = fill_text(task.operation.key, values)
            expected = self._last_seen.get(key, ()) if task.operation.kind == "cas" else ()
            values["task.expected"] = "".join(expected)
            applied_when = tuple(rule.render(values) for rule in task.operation.applied_when)
            operation = KeyOperation(task.operation.kind, key, expected, applied_when)
        path = quote(fill_text(task.request.path, values, lambda text: quote(text, safe="")), _URL_SYNTAX)
        body, headers = _body_and_headers(task.request, values)
        event = TaskSent(
            task=number,
            step=batch.step,
            cycle=batch.cycle,
            purpose=batch.purpose,
            name=task.name,
            case=case,
            at=planned_at,
            lag=0.0,
            method=task.request.method or ("POST" if body else "GET"),
            path=path,
            body=body,
            answer_at=task.reply.answer_at,
            error_when=tuple(rule.render(values) for rule in task.reply.error_when),
            expect=tuple(expectation.render(values) for expectation in task.expect),
            operation=operation,
            instance=batch.instance,
        )
        return Prepared(
            event, path, {**headers, "traceparent": names.traceparent(number), ATTEMPT_HEADER: ENTRY}, body
        )

    def learn(self, sent: TaskSent, ended: TaskEnded) -> None:
        operation = sent.operation
        if operation is None or not 200 <= ended.status < 300:
            return
        answer, written = Answer(sent, ended.body), (self._names.value(sent.task),)
        if operation.kind == "get":
            self._last_seen[operation.key] = self._names.values_in(as_text(answer.value))
        elif operation.kind == "append":
            self._last_seen[operation.key] = self._last_seen.get(operation.key, ()) + written
        elif all(map(answer.shows, operation.applied_when)):
            self._last_seen[operation.key] = written


def _body_and_headers(request: TaskRequest, values: dict[str, Any]) -> tuple[str, dict[str, str]]:
    # A line break from a case must not start another header.
    own = {name: " ".join(fill_text(value, values).splitlines()) for name, value in request.headers.items()}
    headers = {"Accept-Encoding": "identity", "User-Agent": "chaos-agents"}
    if request.json_body is not None:
        body, headers["Content-Type"] = (
            json.dumps(fill(request.json_body, values), ensure_ascii=False),
            "application/json",
        )
    elif body := fill_text(request.body or "", values):
        headers["Content-Type"] = "text/plain; charset=utf-8"
    return body, headers | {name.title(): value for name, value in own.items()}
