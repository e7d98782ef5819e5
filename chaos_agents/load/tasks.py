"""Turns a task's number into its requests and expectations."""

import math
from dataclasses import dataclass
from functools import lru_cache

from chaos_agents.base.draws import draw
from chaos_agents.base.identity import TaskNames
from chaos_agents.base.substitution import as_text, fill_text
from chaos_agents.checks.grading import Answer, question_of
from chaos_agents.control.messages import ATTEMPT_HEADER, ENTRY, Batch
from chaos_agents.history.events import KeyOperation, TaskEnded, TaskSent
from chaos_agents.load.conversation import Conversation


@dataclass(slots=True)
class Prepared:
    event: TaskSent
    conversation: Conversation
    headers: dict[str, str]
    """For each of its requests, so that shims know the task."""


def _pick(count: int, number: int, *facts: object) -> int:
    """Each run of `count` numbers takes every choice once. The seeded start of each run keeps the
    choices from falling into step with a round-robin balancer."""
    return (number + int(draw(*facts, number // count) * count)) % count


@lru_cache(maxsize=4)
def _rota(weights: tuple[int, ...]) -> list[tuple[int, int, int]]:
    """A round in which each kind has its share, evenly spread: the kind, which of its turns, of how many."""
    shares = [weight // math.gcd(*weights) for weight in weights]
    places = [(kind, turn, share) for kind, share in enumerate(shares) for turn in range(share)]
    return sorted(places, key=lambda place: (place[1] + 0.5) / place[2])


class TaskMaker:
    def __init__(self, run: str) -> None:
        self.names = TaskNames(run)
        self._last_seen: dict[str, tuple[str, ...]] = {}
        """What each key held when we last heard, which the next compare-and-set expects."""

    def prepare(self, batch: Batch, number: int, planned_at: float) -> Prepared:
        names, tasks = self.names, batch.load.tasks
        rota = _rota(tuple(task.weight for task in tasks))
        kind, turn, share = rota[_pick(len(rota), number, batch.seed)]
        task = tasks[kind]
        case = _pick(len(task.cases) or 1, number // len(rota) * share + turn, batch.seed, task.name)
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
        conversation = Conversation(task, values)
        *earlier, last = conversation.outline()
        tools = (expected for turn in earlier for expected in turn.expect if expected.kind == "tool")
        event = TaskSent(
            task=number,
            step=batch.step,
            cycle=batch.cycle,
            purpose=batch.purpose,
            name=task.name,
            case=case,
            at=planned_at,
            lag=0.0,
            method=last.method,
            path=last.path,
            body=last.body,
            answer_at=last.answer_at,
            error_when=last.error_when,
            expect=(*tools, *(expected for expected in last.expect if expected.value is not None)),
            operation=operation,
            instance=batch.instance,
            question="\n".join(map(question_of, (*earlier, last))) if earlier else last.question,
            form=last.form,
            stream=last.stream,
        )
        return Prepared(
            event, conversation, {"traceparent": names.traceparent(number), ATTEMPT_HEADER: ENTRY}
        )

    def learn(self, sent: TaskSent, ended: TaskEnded) -> None:
        operation = sent.operation
        if operation is None or ended.failure or not 200 <= ended.status < 300:
            return
        answer, written = Answer(sent, ended.body), (self.names.value(sent.task),)
        if operation.kind == "get":
            self._last_seen[operation.key] = self.names.values_in(as_text(answer.value))
        elif operation.kind == "append":
            self._last_seen[operation.key] = self._last_seen.get(operation.key, ()) + written
        elif all(map(answer.shows, operation.applied_when)):
            self._last_seen[operation.key] = written
