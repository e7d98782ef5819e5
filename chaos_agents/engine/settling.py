"""After an undo, sends tasks until they prove that the system is as it was, or that it is not."""

import asyncio
import time

from chaos_agents.checks.findings import count
from chaos_agents.engine.context import StepContext
from chaos_agents.engine.sender import Sender
from chaos_agents.evidence import policy
from chaos_agents.evidence.exposure import exposure_of
from chaos_agents.evidence.facts import CycleRecord, TaskRecord
from chaos_agents.evidence.recovery import Harm, RecoveryTest
from chaos_agents.evidence.starvation import starved_instance
from chaos_agents.history.events import CycleEnded, Sample

_PAUSE_SECONDS = 0.2
# While tasks fail, the pauses grow with the time spent, which also bounds the error of the recovery's time.
_PAUSE_SHARE = 0.1
_MOST_EMPTY_ROUNDS = 3
_HARMS = {
    "wrong": "got a wrong answer",
    "hang": "hung",
    "error": "failed",
    "slow": "were far slower than before",
}


class Settling:
    def __init__(self, context: StepContext, cycle: CycleRecord, sender: Sender) -> None:
        self._context = context
        self._record = context.recorder.record
        self._cycle = cycle
        self._sender = sender
        self._test = RecoveryTest(self._record, cycle)
        self._undone = time.monotonic()
        self._tasks: list[TaskRecord] = []
        self._sent_at: dict[TaskRecord, float] = {}
        self._in_time = 0
        """How many of the tasks were sent before the time was up."""
        self._overtime_samples: list[Sample] | None = None
        # Harm may be confined to the cases that the faults touched, as in a cache.
        self._touched = list(
            {task.case: task.number for task in exposure_of(self._record, cycle).touched}.values()
        )
        if len(self._touched) == sum(len(kind.cases) or 1 for kind in context.spec.load.tasks):
            self._touched = []

    async def run(self, least: int = 0, is_brief: bool = False, abreast: int = 1) -> CycleEnded:
        """Sends at least `least` tasks, and those `abreast`. A brief look is content with one clean round."""
        size, empty_rounds = max(least, self._sender.round_size), 0
        while True:
            is_overtime = self._spent >= self._context.spec.recovery.within
            if cause := self._context.fleet.shortfall():
                if is_overtime:
                    return self._ending(cause, is_in_doubt=bool(self._context.fleet.disturbance))
                await asyncio.sleep(_PAUSE_SECONDS)
                continue
            if is_overtime and self._overtime_samples is None:
                self._overtime_samples = await self._sample()
            sent = await self._send(size, is_overtime, abreast)
            abreast = 1
            latest = self._test.graded(sent)
            proof, lacking = self._test.proof(self._tasks, self._in_time)
            is_content = is_brief or self._context.spare_tasks < lacking - len(self._tasks)
            is_clean = bool(latest) and not any(map(self._test.is_harmed, self._tasks))
            failing = self._test.failing_cases(self._tasks) if proof and self._context.spare_tasks else []
            if failing:
                self._touched, lacking = [task.number for task in reversed(failing)], 2 * len(failing)
            elif proof or (is_content and is_clean):
                if not (cause := await self._unhealthy()):
                    return self._ending("", proof)
                if is_overtime:
                    return self._ending(cause, is_in_doubt=bool(self._context.fleet.disturbance))
            overtime = self._tasks[self._in_time :]
            if harm := self._test.proven_harm(overtime):
                return await self._harmed(harm, overtime)
            empty_rounds = 0 if latest else empty_rounds + is_overtime
            if empty_rounds >= _MOST_EMPTY_ROUNDS:
                return self._ending(self._record.grade(sent[-1]).reason, is_in_doubt=True)
            if len(overtime) >= policy.MOST_OVERTIME_TASKS:
                return self._ending(
                    f"{len(overtime)} more tasks proved neither recovery nor harm", is_in_doubt=True
                )
            size = self._sender.round_size
            if cause or not latest or self._test.seems_harmed(latest):
                await asyncio.sleep(self._pause())
            else:
                size = max(size, min(lacking, 10 * size))

    @property
    def _spent(self) -> float:
        return time.monotonic() - self._undone

    def _pause(self) -> float:
        left = self._context.spec.recovery.within - self._spent
        return max(0.0, min(left, max(_PAUSE_SECONDS, _PAUSE_SHARE * self._spent)))

    async def _send(self, size: int, is_overtime: bool, abreast: int) -> list[TaskRecord]:
        like, self._touched = self._touched[: (size + 1) // 2], self._touched[(size + 1) // 2 :]
        began = self._spent
        sent = await self._sender.send("settle", size, like=like, abreast=abreast)
        self._sent_at |= {task: began + task.sent.at - sent[0].sent.at for task in sent}
        self._tasks += self._test.graded(sent)
        if not is_overtime:
            self._in_time = len(self._tasks)
        return sent

    async def _sample(self) -> list[Sample]:
        samples = self._record.steps[self._cycle.plan.name].samples
        known = len(samples)
        await self._context.fleet.sample("quiet")
        return samples[known:]

    async def _unhealthy(self) -> str:
        """The stage's word on readiness lags behind a kill, so each shim looks for itself."""
        fleet, samples = self._context.fleet, await self._sample()
        ready = fleet.ready
        for sample in samples:
            name = self._record.instance_of(sample)
            if name in ready and False in (sample.alive, sample.healthy):
                return f"{name} is not healthy"
        return fleet.shortfall()

    async def _harmed(self, harm: Harm, overtime: list[TaskRecord]) -> CycleEnded:
        which = f"the last {count(round(harm.exposed.size), 'task')}"
        which += " of one case" * (harm.exposed.size < len(overtime))
        cause = f"{len(harm.tasks)} of {which} {_HARMS[harm.measure]}"
        if self._test.is_due_to_models(harm):
            return self._ending(
                f"{cause}, and so was their model, which others may keep busy", is_in_doubt=True
            )
        if harm.measure != "wrong":
            share = policy.STARVED_SHARE if harm.measure == "slow" else policy.OVERWHELMED_SHARE
            samples = [*(self._overtime_samples or ()), *await self._sample()]
            if starved := starved_instance(self._record, samples, overtime, share):
                return self._ending(
                    f"{cause}, while {starved} queued for a CPU, which others may keep busy", is_in_doubt=True
                )
        ended = self._ending(f"{cause}, against {harm.control.value:.0%} with no fault", overtime)
        ended.harm = harm.measure
        return ended

    def _ending(
        self, cause: str, proof: list[TaskRecord] | None = None, is_in_doubt: bool = False
    ) -> CycleEnded:
        seconds = self._spent if cause else self._sent_at[(proof or self._tasks)[0]]
        if is_in_doubt and (disturbance := self._context.fleet.disturbance):
            cause = disturbance
        return CycleEnded(
            at=time.time(),
            step=self._cycle.plan.name,
            cycle=self._cycle.number,
            settled=not cause,
            seconds=round(seconds, 3),
            cause=cause,
            decided_by=(proof[0].number, proof[-1].number) if proof else None,
            is_in_doubt=is_in_doubt,
        )
