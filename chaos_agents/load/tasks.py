"""Turns a task's number into its requests and expectations."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from chaos_agents.base.identity import TaskNames
from chaos_agents.base.substitution import as_text, fill_text
from chaos_agents.control.messages import ATTEMPT_HEADER, ENTRY, MOST_SESSIONS, Batch
from chaos_agents.grading.grades import Answer, decisive_turn, question_of, turns_of
from chaos_agents.history.events import KeyOperation, TaskEnded, TaskSent
from chaos_agents.load.conversation import Conversation
from chaos_agents.spec.rota import kind_and_case

if TYPE_CHECKING:  # It imports Locust.
    from chaos_agents.load.http import Cookies


@dataclass(slots=True)
class Prepared:
    event: TaskSent
    conversation: Conversation
    headers: dict[str, str]
    """For each of its requests, so that shims know the task."""
    url: str
    cookies: "Cookies | None" = None


class TaskMaker:
    def __init__(self, run: str) -> None:
        self.names = TaskNames(run)
        self._last_seen: dict[str, tuple[str, ...]] = {}
        """What each key held when we last heard, which the next compare-and-set expects."""
        self._sessions: dict[int, tuple[Prepared, int]] = {}
        """The latest tasks that failed within a session, each with the turn that failed."""

    def prepare(self, batch: Batch, number: int, planned_at: float) -> Prepared:
        if batch.resumed:
            return self._resume(batch, number, planned_at)
        names, tasks = self.names, batch.load.tasks
        kind, case = kind_and_case(batch.load, batch.seed, batch.like.get(str(number), number))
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
        event = _outline(conversation, batch, number, (task.name, case), planned_at)
        event.operation = operation
        headers = {"traceparent": names.traceparent(number), ATTEMPT_HEADER: ENTRY}
        destination = batch.destination_of(number)
        event.instance = destination.instance if destination else None
        return Prepared(event, conversation, headers, destination.url if destination else batch.url)

    def keep_session(self, prepared: Prepared, ended: TaskEnded) -> bool:
        """For a task that failed openly. Says whether it has a session to go on with."""
        sent = prepared.event
        if sent.operation or sent.purpose not in ("load", "extra"):
            return False
        decisive, _ = decisive_turn(sent, ended, self.names)
        turn = next(index for index, (asked, _) in enumerate(turns_of(sent, ended)) if asked is decisive)
        if not prepared.conversation.can_resume(turn):
            return False
        self._sessions[sent.task] = prepared, turn
        if len(self._sessions) > MOST_SESSIONS:
            del self._sessions[next(iter(self._sessions))]
        return True

    def can_send(self, batch: Batch, index: int) -> bool:
        return not batch.resumed or batch.resumed[index].task in self._sessions

    def _resume(self, batch: Batch, number: int, planned_at: float) -> Prepared:
        wanted = batch.resumed[number - batch.first]
        first, turn = self._sessions.pop(wanted.task)
        fresh_ids = {"task.id": self.names.id(number), "task.uuid": self.names.uuid(number)}
        conversation = first.conversation.resumed(turn, fresh_ids)
        event = _outline(conversation, batch, number, (first.event.name, first.event.case), planned_at)
        event.resumes = wanted.task
        return Prepared(event, conversation, first.headers, wanted.url, first.cookies)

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


def _outline(
    conversation: Conversation, batch: Batch, number: int, case: tuple[str, int], at: float
) -> TaskSent:
    *earlier, last = conversation.outline()
    tools = (expected for turn in earlier for expected in turn.expect if expected.kind == "tool")
    return TaskSent(
        task=number,
        step=batch.step,
        cycle=batch.cycle,
        purpose=batch.purpose,
        name=case[0],
        case=case[1],
        at=at,
        lag=0.0,
        method=last.method,
        path=last.path,
        body=last.body,
        answer_at=last.answer_at,
        error_when=last.error_when,
        expect=(*tools, *(expected for expected in last.expect if expected.value is not None)),
        question="\n".join(map(question_of, (*earlier, last))) if earlier else last.question,
        form=last.form,
        stream=last.stream,
    )
