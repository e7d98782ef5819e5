"""Which task caused a call, and which of that task's calls it is."""

import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from chaos_agents.base.identity import TaskNames
from chaos_agents.base.matching import INBOUND
from chaos_agents.protocols.reading import values_of
from chaos_agents.protocols.view import Part
from chaos_agents.shim.lineage import Lineage

Via = Literal["trace", "marker", "lineage"]
K = TypeVar("K")
V = TypeVar("V")

_MOST_REMEMBERED = 10_000
_MOST_ASKED = 500
# With no inbound route we cannot see a task end, so its tool calls stay rivals for this long.
_LINGER_SECONDS = 5.0


@dataclass(slots=True)
class _Asked:
    """A tool call that a model asked for."""

    task: int | None
    tool: str
    call_id: str
    values: list[str]
    answered_at: float | None = None


@dataclass(slots=True)
class _Visit:
    """A task's stay with this agent."""

    attempt: str = ""
    calls: Counter[tuple[str, str]] = field(default_factory=Counter)


def _remember(table: dict[K, V], key: K, value: V) -> V:
    table[key] = value
    if len(table) > _MOST_REMEMBERED:
        del table[next(iter(table))]
    return value


class Attribution:
    def __init__(self, run: str) -> None:
        self.names = TaskNames(run)
        self._visits: dict[int, _Visit] = {}
        self._task_of_call_id: dict[str, int | None] = {}
        self._asked: list[_Asked] = []
        self.lineage = Lineage()

    def by_name(self, traceparent: str, text: Callable[[], str]) -> tuple[int | None, Via | None]:
        if (task := self.names.from_traceparent(traceparent)) is not None:
            return task, "trace"
        named = self.names.tasks_in(text())
        return (named.pop(), "marker") if len(named) == 1 else (None, None)

    def by_conversation(self, parts: list[Part]) -> int | None:
        """A model request belongs to the task whose tool calls it answers."""
        tasks = {self._task_of_call_id.get(part.call_id) for part in parts if part.kind == "toolResult"}
        return tasks.pop() if len(tasks) == 1 else None

    def by_arguments(self, task: int | None, texts: Callable[[], Iterable[str]]) -> tuple[int | None, str]:
        """The task and tool of a call that carries the arguments that a model asked for."""
        rivals = [asked for asked in self._asked if task is None or asked.task == task]
        if not rivals:
            return task, ""
        text = "\n".join(texts())
        fitting = [asked for asked in rivals if all(value in text for value in asked.values)]
        waiting = [asked for asked in fitting if asked.answered_at is None]
        if not waiting or len({asked.task for asked in fitting}) > 1:
            return task, ""
        return waiting[0].task, waiting[0].tool

    def note_request(self, task: int | None, parts: list[Part]) -> None:
        answered = {part.call_id for part in parts if part.kind == "toolResult"}
        now = time.monotonic()
        for asked in self._asked if answered else ():
            if asked.answered_at is None and asked.task == task and asked.call_id in answered:
                asked.answered_at = now

    def note_reply(self, task: int | None, parts: list[Part]) -> None:
        calls = [part for part in parts if part.kind == "toolCall"]
        for part in calls:
            # A model server that reuses ids makes them useless.
            is_reused = self._task_of_call_id.get(part.call_id, task) != task
            _remember(self._task_of_call_id, part.call_id, None if is_reused else task)
            if values := [value for value in values_of(part) if value.strip("{} ")]:
                self._asked.append(_Asked(task, part.tool, part.call_id, values))
        if calls:
            stale = time.monotonic() - _LINGER_SECONDS
            recent = self._asked[-_MOST_ASKED:]
            self._asked = [asked for asked in recent if (asked.answered_at or float("inf")) > stale]

    def note_departure(self, task: int) -> None:
        self._asked = [asked for asked in self._asked if asked.task != task]

    def next_attempt(self, task: int, route: str, callers_attempt: str) -> str:
        """Names this call among the task's calls, the same on whichever replica it lands.

        A first call is "", the second on a route "route:1", and calls made to serve that one start with it.
        """
        visit = self._visits.get(task) or _remember(self._visits, task, _Visit())
        base = callers_attempt if route == INBOUND else visit.attempt
        earlier = visit.calls[base, route]
        visit.calls[base, route] += 1
        attempt = f"{base}/{route}:{earlier}".lstrip("/") if earlier else base
        if route == INBOUND:
            visit.attempt = attempt
        return attempt
