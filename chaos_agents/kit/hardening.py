"""The one call that wraps an agent in detection, repair and the task table."""

import asyncio
import contextlib
import inspect
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any

from chaos_agents.detectors import Alert
from chaos_agents.kit.calling import annotation_of, log, settled
from chaos_agents.kit.censor import Censor
from chaos_agents.kit.data import to_json
from chaos_agents.kit.deadlines import time_limit
from chaos_agents.kit.effects import Effects
from chaos_agents.kit.errors import InDoubt, StepFailed, Untrusted, describe
from chaos_agents.kit.health import is_health_check
from chaos_agents.kit.jobs import Worker
from chaos_agents.kit.ledger import Ledger
from chaos_agents.kit.table import Outcome, Status, TaskTable, task_id
from chaos_agents.kit.task import Policy, Task, current_task
from chaos_agents.kit.threads import follow_into_threads
from chaos_agents.kit.trace import traced
from chaos_agents.kit.values import Stored, Unrestorable

_LONGEST_GOAL = 4000


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else to_json(value)


class Hardened:
    """Wraps an async function of one input, whose models and tools are marked with `model` and `tool`.

    `check` gets the output and the input, and refuses by raising or by giving False.
    `goal` gives the words by which a model is reminded of its task.
    What no repair could save is `manual` where there is a `table` or a `hand_over`, and otherwise `failed`.
    """

    def __init__(
        self,
        agent: Callable[[Any], Awaitable[Any]],
        policy: Policy | None = None,
        *,
        name: str | None = None,
        check: Callable[[Any, Any], object] | None = None,
        goal: Callable[[Any], str] = _as_text,
        table: TaskTable | None = None,
        hand_over: Callable[[Outcome], object] | None = None,
    ) -> None:
        self.name: str = name or str(getattr(agent, "__name__", "agent"))
        self._agent, self._policy, self._check, self._goal = agent, policy or Policy(), check, goal
        self._table, self._hand_over = table, hand_over
        self._store = Effects(table.path) if table else None
        self._censor = Censor()

    async def __call__(
        self, input: Any, id: str | int | uuid.UUID | None = None, trace: str | None = None
    ) -> Outcome:
        """Runs one task. The agent's errors are in the outcome. `trace` is the request's traceparent.

        With a table, an id that has succeeded or is manual is not run again, and gives its stored outcome.
        Within another task it is a step of that task, unless it has both a table and an id.
        """
        has_id, outer = id is not None, _task_in_hand()
        try:
            id = task_id(id) if has_id else uuid.uuid4().hex
        except ValueError as error:
            return Outcome("", "failed", input, error=str(error), agent=self.name)
        with traced(trace):
            if outer and (self._table is None or (not has_id and outer.ledger.is_stored)):
                return await self._run(id, input, None, outer=outer)
            if self._table is None or is_health_check(id):
                return await self._run(id, input, None)
            try:
                self._table.add(id, self.name, input)
            except ValueError as error:
                return Outcome(id, "failed", input, error=str(error), agent=self.name)
            give_up = time.monotonic() + self._policy.seconds
            while not self._table.claim(self.name, id):
                known = self._table.get(id)
                if known.status in ("success", "manual") or time.monotonic() > give_up:
                    if outer and self._table.writes(id):
                        outer.ledger.has_written_elsewhere = True
                    return self._as_it_ended(replace(known, input=input), self._table)
                await asyncio.sleep(0.05)
            try:
                return await self._run(id, input, self._table)
            finally:
                if outer and self._table.writes(id):
                    outer.ledger.has_written_elsewhere = True

    async def resume(self) -> list[Outcome]:
        """Runs the table's pending tasks in turn: those that were added, retried, or cut off by a crash."""
        with Worker().registered() as worker:
            return [outcome async for outcome in self._resumed(worker)]

    async def watch(self, every: float = 5.0) -> None:
        """Resumes each `every` seconds, until it is cancelled or the instance retires."""
        with Worker().registered() as worker:
            while not worker.is_stopped:
                try:
                    async for _ in self._resumed(worker):
                        pass
                except Exception as error:
                    log.warning("resuming tasks failed with %s", type(error).__name__)
                await asyncio.sleep(0 if worker.is_stopped else every)

    def close(self) -> None:
        """Closes its own connection to the table's file."""
        if self._store:
            self._store.close()

    async def _resumed(self, worker: Worker) -> AsyncIterator[Outcome]:
        while (table := self._table) and not worker.is_stopped and (claimed := table.claim(self.name)):
            outcome = replace(claimed, status="pending")
            async with worker.job():
                outcome = await self._run(claimed.id, claimed.input, table, is_resumed=True)
            yield outcome
            await asyncio.sleep(0)

    def _as_it_ended(self, known: Outcome, table: TaskTable) -> Outcome:
        if known.status != "success":
            return known
        try:
            output = table.stored(known.id, "output").restored(annotation_of(self._agent), is_strict=False)
        except Unrestorable as error:
            reason = f"it has already succeeded, and its output cannot be given again: {error}"
            return replace(known, status="manual", output=None, error=reason)
        return replace(known, output=output)

    def _restored_input(self, stored: Stored) -> Any:
        name = next(iter(inspect.signature(self._agent).parameters), "")
        try:
            return stored.restored(annotation_of(self._agent, name), is_strict=False)
        except Unrestorable as error:
            raise StepFailed(f"its input cannot be given again: {error}") from error

    async def _run(
        self,
        id: str,
        input: Any,
        table: TaskTable | None,
        is_resumed: bool = False,
        outer: Task | None = None,
    ) -> Outcome:
        is_check = is_health_check(id)
        outcome = Outcome(id, "pending", input, agent=self.name)
        try:
            task = Task(id, self.name, "", self._policy, self._censor)
            if table:
                task.ledger = Ledger(id, self.name, self._store)
                task.on_repair = partial(table.note_repair, id)
                task.on_late_failure = partial(table.reopen, id)
            stored = table.stored(id, "input") if table and is_resumed else None
            ending = self._ending_within(outer, task, input) if outer else self._ending(task, input, stored)
            status, output, error = await ending
            spent: dict[str, Any] = {"tokens": task.tokens, "repair_tokens": task.repair_tokens}
            outcome = replace(
                outcome,
                status=status,
                output=output,
                error=self._censor(error),
                history=tuple(task.history),
                degraded=task.is_degraded,
                seconds=time.monotonic() - task.began,
                **spent,
            )
        finally:
            if table:  # A task that was cancelled goes back as pending.
                table.finish(outcome)
        if is_check:
            return outcome
        spent |= {"status": status, "duration": outcome.seconds, "repairs": outcome.repairs}
        task.emit("task", self.name, task.goal, error, **spent)
        if status == "manual" and self._hand_over:
            try:
                await settled(self._hand_over(outcome))
            except Exception as failure:
                log.error("handing over %s failed with %s", id, type(failure).__name__)
        return outcome

    async def _ending_within(self, outer: Task, task: Task, input: Any) -> tuple[Status, Any, str]:
        task.outer, task.ledger, task.on_late_failure = outer, outer.ledger, outer.on_late_failure
        with task.ledger.step(task, may_write=True):
            status, output, error = await self._ending(task, input, None)
        if status == "success":
            task.ledger.excuse(task)
            outer.is_degraded = outer.is_degraded or task.is_degraded
        # With no row of its own, it reaches a person only through the outer task.
        elif task.ledger.has_written(task) or (status == "manual" and not self._hand_over):
            outer.stopped = outer.stopped or f"{self.name} failed: {error}"
        return status, output, error

    async def _ending(self, task: Task, input: Any, stored: Stored | None) -> tuple[Status, Any, str]:
        stuck: Status = "manual" if self._table or self._hand_over else "failed"
        follow_into_threads()
        token = current_task.set(task)
        try:
            async with time_limit(self._policy.seconds) as limit:
                input = self._restored_input(stored) if stored else input
                self._censor.learn(to_json(input))
                task.goal = self._goal(input)[:_LONGEST_GOAL]
                output = await self._judged(task, input, limit)
                if self._check and await settled(self._check(output, input)) is False:
                    raise Untrusted("the answer did not pass its check")
                await task.ledger.drained(task.scope)
        except asyncio.CancelledError:
            # Its next run must not meet writes that this one's background jobs go on to make.
            task.stopped = task.stopped or "the task was cancelled"
            raise
        except Exception as error:
            if limit.expired() and not task.stopped:
                task.stopped = f"time ran out after {self._policy.seconds:g}s"
                task.raise_alerts([Alert("totalTime", task.stopped)])
            is_stuck = task.stopped or _is_ours(error) or task.ledger.has_written(task.scope)
            # Calls that were gathered with the one that failed are still running, and must write no more.
            task.stopped = task.stopped or describe(error)
            return (stuck if is_stuck else "failed"), None, task.stopped
        finally:
            current_task.reset(token)
            task.has_ended = True
        task.stopped = task.unfinished()
        return (stuck, None, task.stopped) if task.stopped else ("success", output, "")

    async def _judged(self, task: Task, input: Any, limit: asyncio.Timeout) -> Any:
        if self._policy.judge is None:
            return await self._agent(input)

        async def keep_judging() -> None:
            while not task.stopped:
                await asyncio.sleep(self._policy.judge_every)
                await _consult(task)
            if not limit.expired():
                limit.reschedule(asyncio.get_running_loop().time())

        judging = asyncio.create_task(keep_judging())
        try:
            output = await self._agent(input)
        finally:
            judging.cancel()
        await _consult(task)
        if task.is_off_course:
            task.stopped = "the judge found the task off course at its end"
        return output


def _task_in_hand() -> Task | None:
    """A background job may outlive the task that started it."""
    task = current_task.get()
    return None if task is None or task.has_ended else task


def _is_ours(error: BaseException) -> bool:
    if isinstance(error, BaseExceptionGroup):
        return any(map(_is_ours, error.exceptions))
    return isinstance(error, StepFailed | Untrusted | InDoubt)


async def _consult(task: Task) -> None:
    """A judge that fails or says something else decides nothing."""
    assert task.policy.judge
    ruling = None
    # Its own model calls are no steps of the task.
    token = current_task.set(None)
    with contextlib.suppress(Exception):
        async with asyncio.timeout(task.seconds_left / 2):
            ruling = await settled(task.policy.judge(task.goal, task.events))
    current_task.reset(token)
    if ruling not in ("normal", "off_course", "needs_person"):
        log.warning("the judge gave no ruling on %s", task.id)
        return
    task.is_off_course = ruling == "off_course"
    if ruling != "normal":
        task.emit("alert", "judge", error=ruling)
    if ruling == "needs_person":
        task.stopped = "the judge asked for a person"
