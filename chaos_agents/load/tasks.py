"""Turns a task's number into its requests and expectations."""

from dataclasses import dataclass

from chaos_agents.base.identity import TaskNames
from chaos_agents.base.substitution import as_text, fill_text
from chaos_agents.control.messages import ATTEMPT_HEADER, ENTRY, Batch
from chaos_agents.grading.grades import Answer, question_of
from chaos_agents.history.events import KeyOperation, TaskEnded, TaskSent
from chaos_agents.load.conversation import Conversation
from chaos_agents.spec.rota import kind_and_case


@dataclass(slots=True)
class Prepared:
    event: TaskSent
    conversation: Conversation
    headers: dict[str, str]
    """For each of its requests, so that shims know the task."""


class TaskMaker:
    def __init__(self, run: str) -> None:
        self.names = TaskNames(run)
        self._last_seen: dict[str, tuple[str, ...]] = {}
        """What each key held when we last heard, which the next compare-and-set expects."""

    def prepare(self, batch: Batch, number: int, planned_at: float) -> Prepared:
        names, tasks = self.names, batch.load.tasks
        kind, case = kind_and_case(batch.load, batch.seed, number)
        task = tasks[kind]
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
