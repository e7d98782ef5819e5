"""The one call that wraps an agent in detection, repair and the task table."""

import asyncio
import contextlib
import time
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any

from chaos_agents.detectors import Alert
from chaos_agents.kit.calling import log, settled
from chaos_agents.kit.data import to_json
from chaos_agents.kit.errors import StepFailed, Untrusted, describe
from chaos_agents.kit.events import Censor
from chaos_agents.kit.health import HEALTH_MARK
from chaos_agents.kit.idempotency import Idempotency
from chaos_agents.kit.table import Outcome, Status, TaskTable
from chaos_agents.kit.task import Policy, Task, current_task
from chaos_agents.kit.trace import traced

_LONGEST_GOAL = 4000


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else to_json(value)


class Hardened:
    """An async function of one input, whose models and tools are marked with `model` and `tool`.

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
        self._store = Idempotency(table.path) if table else None
        self._censor = Censor()

    async def __call__(self, input: Any, id: str | None = None, trace: str | None = None) -> Outcome:
        """The agent's errors are in the outcome. With a table, an id that has succeeded is not run again."""
        id = id or uuid.uuid4().hex
        with traced(trace):
            if self._table is None or id.startswith(HEALTH_MARK):
                return await self._run(id, input, None)
            try:
                self._table.add(id, self.name, input)
            except ValueError as error:
                return Outcome(id, "failed", input, error=str(error), agent=self.name)
            give_up = time.monotonic() + self._policy.seconds
            while not self._table.claim(self.name, id):
                known = self._table.get(id)
                if known.status in ("success", "manual") or time.monotonic() > give_up:
                    return known
                await asyncio.sleep(0.05)
            return await self._run(id, input, self._table)

    async def resume(self) -> list[Outcome]:
        """Runs the table's pending tasks in turn: those that were added, retried, or cut off by a crash."""
        outcomes = []
        while self._table and (claimed := self._table.claim(self.name)):
            outcomes.append(await self._run(claimed.id, claimed.input, self._table))
            await asyncio.sleep(0)
        return outcomes

    async def watch(self, every: float = 5.0) -> None:
        """Resumes until it is cancelled."""
        while True:
            try:
                await self.resume()
            except Exception as error:
                log.warning("resuming tasks failed with %s", type(error).__name__)
            await asyncio.sleep(every)

    def close(self) -> None:
        if self._store:
            self._store.close()

    async def _run(self, id: str, input: Any, table: TaskTable | None) -> Outcome:
        outcome = Outcome(id, "pending", input, agent=self.name)
        try:
            task = Task(id, self.name, "", self._policy, self._censor)
            if table:
                task.store, task.on_repair = self._store, partial(table.note_repair, id)
            status, output, error = await self._ending(task, input)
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
        if id.startswith(HEALTH_MARK):
            return outcome
        spent |= {"status": status, "duration": outcome.seconds, "repairs": outcome.repairs}
        task.emit("task", self.name, task.goal, error, **spent)
        if status == "manual" and self._hand_over:
            try:
                await settled(self._hand_over(outcome))
            except Exception as failure:
                log.error("handing over %s failed with %s", id, type(failure).__name__)
        return outcome

    async def _ending(self, task: Task, input: Any) -> tuple[Status, Any, str]:
        stuck: Status = "manual" if self._table or self._hand_over else "failed"
        token = current_task.set(task)
        try:
            async with asyncio.timeout(self._policy.seconds) as limit:
                task.goal = self._goal(input)[:_LONGEST_GOAL]
                output = await self._judged(task, input, limit)
                if self._check and await settled(self._check(output, input)) is False:
                    raise Untrusted("the answer did not pass its check")
        except Exception as error:
            if limit.expired() and not task.stopped:
                task.stopped = f"time ran out after {self._policy.seconds:g}s"
                task.raise_alerts([Alert("totalTime", task.stopped)])
            is_stuck = task.stopped or _is_ours(error)
            return (stuck if is_stuck else "failed"), None, task.stopped or describe(error)
        finally:
            current_task.reset(token)
        if not task.stopped and (alert := task.raise_alerts(task.watch.finish(claims_success=True))):
            task.stopped = alert.message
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


def _is_ours(error: BaseException) -> bool:
    if isinstance(error, BaseExceptionGroup):
        return any(map(_is_ours, error.exceptions))
    return isinstance(error, StepFailed | Untrusted)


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
