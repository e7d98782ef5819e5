"""One step of a task: tried, watched, and taken up the ladder until it works or nothing is left."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from chaos_agents.detectors import Alert, Step
from chaos_agents.kit import deadlines
from chaos_agents.kit.calling import settled
from chaos_agents.kit.data import to_json
from chaos_agents.kit.errors import InDoubt, StepFailed, Untrusted, describe
from chaos_agents.kit.failures import Kind, kind_of, retry_after_of, status_of
from chaos_agents.kit.ladder import Action, Call, Failure, Use, reminder
from chaos_agents.kit.ledger import Write
from chaos_agents.kit.mending import instructions
from chaos_agents.kit.replies import flaw_in, gist, tokens_of
from chaos_agents.kit.task import Task

_CHARACTERS_IN_A_TOKEN = 4


class _Alarm(StepFailed):
    """A rule ended the call on a heartbeat."""


class Attempts:
    def __init__(self, task: Task, action: Action, arguments: Mapping[str, Any]) -> None:
        self._task, self._action = task, action
        self._asked = arguments
        """Every result is checked against this, whatever a repair has made of the call."""
        self._earlier: list[tuple[str, Failure]] = []
        self._write: Write | None = None
        self._told: set[str] = set()
        self._has_called = self._may_have_written = False

    async def result(self) -> Any:
        task, action = self._task, self._action
        with task.ledger.step(self, may_write=action.effect != "read"):
            try:
                return await self._repaired()
            except BaseException as error:
                if self._write and self._write.state != "made":
                    self._write.call = "failed"
                if action.effect != "read" and task.has_ended:
                    task.on_late_failure(
                        task.censor(f"{action.name} failed after the task's end: {describe(error)}")
                    )
                elif action.effect != "read" and not self._write:
                    task.detours.note_unsent(action.name)
                raise

    async def _repaired(self) -> Any:
        task, call = self._task, Call(self._action.function, self._asked)
        if self._action.type == "model" and task.is_off_course and task.may_repair:
            task.is_off_course = False
            task.note_repair("steer", self._action.name, "the judge found the task off course")
            told = reminder("You have strayed from it. Return to it.", task.goal)
            call = call.with_messages([*call.arguments["messages"], told])
        outcome = await self._attempt(call)
        while isinstance(outcome, Failure):
            if (proposal := await self._climb(outcome)) is None:
                raise self._given_up(outcome) from outcome.error
            outcome = proposal if isinstance(proposal, Use) else await self._attempt(proposal)
        return outcome.value

    @property
    def _is_sent(self) -> bool:
        return self._write is not None and self._write.state != "unmade"

    def _given_up(self, failure: Failure) -> StepFailed:
        reason = f"{self._action.name} failed: {failure.message}"
        if isinstance(failure.error, InDoubt):
            self._task.stopped = self._task.stopped or reason
        elif self._may_have_written:
            is_made = self._write and self._write.state == "made"
            self._task.stopped = reason = f"{reason}; it {'was made' if is_made else 'may have taken effect'}"
        elif failure.kind == "conduct":
            self._task.stopped = reason
        return StepFailed(reason)

    async def _climb(self, failure: Failure, is_warning: bool = False) -> Call | Use | None:
        """The first proposal that the task's limits allow."""
        task, action = self._task, self._action
        if self._may_have_written or not task.may_repair:
            return None
        failure = replace(failure, earlier=tuple(self._earlier), seconds_left=self._seconds_left)
        for repairer in task.policy.ladder:
            try:
                proposal = await settled(repairer(failure))
            except Exception as error:
                task.emit("repair", repairer.name, action.name, describe(error))
                continue
            # A mere warning may reshape the call, and is no reason to give up on the model.
            is_same_model = isinstance(proposal, Call) and proposal.function is failure.call.function
            if proposal is None or (is_warning and not is_same_model):
                continue
            if objection := await self._objection(proposal):
                task.emit("repair", repairer.name, action.name, f"not used: {objection}")
                continue
            self._earlier.append((repairer.name, failure))
            task.note_repair(repairer.name, action.name, failure.message)
            if isinstance(proposal, Use) and proposal.degraded:
                task.is_degraded = True
                task.ledger.excuse(self)
            if isinstance(proposal, Use) and action.type == "tool":
                # Or the task's success would count as false.
                task.watch.after(
                    Step("tool", action.name, to_json(self._asked), output=to_json(proposal.value))
                )
            return proposal
        return None

    @property
    def _seconds_left(self) -> float:
        return min(self._task.seconds_left, deadlines.seconds_left())

    async def _objection(self, proposal: Call | Use) -> str:
        if isinstance(proposal, Use):
            if proposal.degraded and proposal.value is None:
                return ""
            return self._malformed(proposal.value) or await self._doubt(proposal.value)
        if proposal.wait >= self._seconds_left:
            return "the wait would outlast the task"
        if self._action.type == "model":
            kept = proposal.arguments.get("messages", ())
            is_whole = all(each in kept for each in instructions(self._asked["messages"]))
            return "" if is_whole else "it drops what the system or the user said"
        if self._action.effect != "read":
            meant = self._action.parameters.mended(self._asked)
            if proposal.arguments not in (self._asked, meant):
                return "it changes what is written"
        return ""

    def _malformed(self, reply: Any) -> str:
        action = self._action
        return flaw_in(reply, self._asked.get("tools"), action.wants_json) if action.type == "model" else ""

    async def _doubt(self, result: Any) -> str:
        try:
            if self._action.check and await settled(self._action.check(result, self._asked)) is False:
                raise Untrusted("the result did not pass its check")
        except Exception as error:
            return describe(error)
        return ""

    def _raise(self, alerts: list[Alert]) -> Alert | None:
        """Each rule speaks once in an attempt."""
        news = [alert for alert in alerts if alert.rule not in self._told]
        self._told.update(alert.rule for alert in news)
        return self._task.raise_alerts(news)

    def _failure(self, call: Call, kind: Kind, message: str, **more: Any) -> Failure:
        self._task.censor.learn(to_json(call.arguments))
        return Failure(self._action, call, kind, self._task.censor(message), self._task.goal, **more)

    async def _attempt(self, call: Call) -> Use | Failure:
        task, action = self._task, self._action
        # Even for no time, or an agent that swallows errors in a loop would starve its own time limit.
        await asyncio.sleep(call.wait)
        if task.stopped:
            raise StepFailed(task.stopped)
        step = self._step(call)
        if action.type == "tool":
            if flaw := action.parameters.flaw_in(call.arguments):
                step.error = flaw
                return self._ended(call, step, self._failure(call, "parameters", flaw))
            if self._earlier:
                self._asked = action.parameters.mended(self._asked) or self._asked
        self._told.clear()
        grave = self._raise(alerts := task.watch.before(step))
        if full := next((alert for alert in alerts if alert.rule == "fullContext"), None):
            failure = self._failure(call, "context", full.message)
            if grave is full:
                return failure
            if isinstance(shorter := await self._climb(failure, is_warning=True), Call):
                return await self._attempt(shorter)
        if grave:
            return self._failure(call, "conduct", grave.message)
        return self._ended(call, step, await self._made(call, step))

    def _step(self, call: Call) -> Step:
        action = self._action
        if action.type == "tool":
            # Each write is progress, whatever it returns. A model that keeps asking for one is still a loop.
            may_repeat = action.polls or action.effect != "read"
            return Step("tool", action.name, to_json(call.arguments), time.monotonic(), may_repeat)
        is_first_choice = call.function is action.function
        name = action.name if is_first_choice else getattr(call.function, "__name__", "alternative")
        messages = call.arguments["messages"]
        size = len(to_json(messages)) if self._task.policy.limits.context_tokens else 0
        return Step(
            "model",
            name,
            gist(messages[-1]) if messages else "",
            time.monotonic(),
            is_poll=self._task.is_polling,
            input_tokens=size // _CHARACTERS_IN_A_TOKEN,
        )

    async def _made(self, call: Call, step: Step) -> Use | Failure:
        task, action = self._task, self._action
        is_repeat, self._has_called = self._has_called, True
        task.ledger.rewind(self)
        try:
            result = await (
                self._call(call, step) if action.effect == "read" else self._call_once(call, step)
            )
        except Exception as error:
            step.error, step.status, step.retry_after = (
                describe(error),
                status_of(error),
                retry_after_of(error),
            )
            is_unclear = action.effect == "write" and self._is_sent
            self._may_have_written = is_unclear or isinstance(error, InDoubt)
            kind = "conduct" if isinstance(error, _Alarm) else kind_of(error)
            return self._failure(call, kind, step.error, error=error, retry_after=step.retry_after)
        except asyncio.CancelledError:
            if action.effect == "write" and self._is_sent:
                task.stopped = f"{action.name} was interrupted; it may have taken effect"
            task.emit(step.type, step.action, step.input, "cancelled", duration=time.monotonic() - step.at)
            raise
        step.output = gist(result) if action.type == "model" else to_json(result)
        if action.type == "model":
            step.input_tokens, step.output_tokens = tokens_of(result)
            task.tokens += step.input_tokens + step.output_tokens
            task.repair_tokens += (step.input_tokens + step.output_tokens) * is_repeat
        else:
            task.is_polling = action.polls
        if flaw := self._malformed(result):
            step.malformed = flaw
            return self._failure(call, "format", flaw, output=result)
        if doubt := await self._doubt(result):
            step.error, self._may_have_written = doubt, action.effect != "read"
            return self._failure(call, "untrusted", doubt, output=result)
        return Use(result)

    def _ended(self, call: Call, step: Step, outcome: Use | Failure) -> Use | Failure:
        task = self._task
        step.seconds = time.monotonic() - step.at
        # Without a reply, the count is only our estimate.
        tokens = step.input_tokens + step.output_tokens if step.output else 0
        error = step.error or step.malformed
        task.emit(step.type, step.action, step.input, error, duration=step.seconds, tokens=tokens)
        alerts = task.watch.after(step)
        # The ladder has limits of its own, and its retries are no misconduct of the agent.
        grave = self._raise(
            [each for each in alerts if not (self._earlier and each.rule == "repeatedFailure")]
        )
        if grave is None or grave.rule == "malformedOutput":
            return outcome
        if isinstance(outcome, Failure):
            return replace(outcome, kind="conduct", message=f"{grave.message}: {outcome.message}")
        self._may_have_written = self._action.effect != "read"
        return self._failure(call, "conduct", grave.message, output=outcome.value)

    async def _call_once(self, call: Call, step: Step) -> Any:
        task, action = self._task, self._action
        self._write = self._write or await task.ledger.take(action, call.arguments)
        if task.stopped:
            raise InDoubt(task.stopped)
        send = partial(self._call, call, step)
        return await task.ledger.make(self._write, action, send, task.censor(step.input))

    async def _call(self, call: Call, step: Step) -> Any:
        """The heartbeat is a timer, so that the call stays in its caller's asyncio task."""
        task, loop, seconds = self._task, asyncio.get_running_loop(), self._action.seconds
        alarm: Alert | None = None
        timer: asyncio.TimerHandle

        def beat() -> None:
            nonlocal alarm, timer
            if (alarm := self._raise(task.watch.during(step, time.monotonic()))) and not limit.expired():
                limit.reschedule(loop.time())
            else:
                timer = loop.call_later(task.policy.heartbeat, beat)

        timer = loop.call_later(task.policy.heartbeat, beat)
        try:
            async with deadlines.time_limit(seconds) as limit:
                return await call.function(**call.arguments)
        except TimeoutError:
            if alarm:
                raise _Alarm(alarm.message) from TimeoutError()
            if limit.expired():
                raise TimeoutError(f"no reply in {seconds:g}s") from None
            raise
        finally:
            timer.cancel()
