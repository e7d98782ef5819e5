"""One run of a campaign: its turn, its progress in the status, people's requests, and its verdict."""

import asyncio
import contextlib
import logging

from chaos_agents.base.waiting import cancel
from chaos_agents.engine.progress import Progress
from chaos_agents.engine.steering import INTERRUPTED, Steering
from chaos_agents.history.events import CycleEnded, CycleStarted, Event, Notice
from chaos_agents.operator import crash_loops, statuses
from chaos_agents.operator.call_graph import callee_at, survey
from chaos_agents.operator.context import HALTED, OperatorContext
from chaos_agents.operator.events import event_for
from chaos_agents.operator.resource import Resource
from chaos_agents.operator.run_queue import QueueEntry
from chaos_agents.operator.runner_job import RunnerJob
from chaos_agents.operator.store import run_key
from chaos_agents.runner.messages import Ended
from chaos_agents.spec.campaign import FaultCampaign
from chaos_agents.spec.repetition import Repetition
from chaos_agents.spec.status import CampaignStatus, Phase, RunAccess, clipped
from chaos_agents.stages.kubernetes.api import ApiError
from chaos_agents.stages.kubernetes.names import APPROVE, PAUSE, STOP, annotations_of
from chaos_agents.stages.kubernetes.stage import remove_leftovers

_log = logging.getLogger(__name__)

RETRY_SECONDS = 2.0

_REPORT_SECONDS = 0.5
_TURN_SECONDS = 0.1
_MOST_PLAN_LINES = 100
# A runner must not be able to flood the API server.
_MOST_EVENTS = 500
_RESTARTED = f"{INTERRUPTED} The operator restarted."


class CampaignRun:
    def __init__(
        self,
        context: OperatorContext,
        resource: Resource,
        status: CampaignStatus,
        schedule: Repetition | None,
    ) -> None:
        self._context = context
        self._resource = resource
        self._owner = resource.owner
        self._status = status
        self._schedule = schedule
        self._key = run_key(self._owner.uid, status.number)
        self._steering = Steering(
            radius=context.queue.radius(self._owner.namespace),
            prometheus=context.settings.prometheus,
            on_event=self._on_event,
        )
        self._progress: Progress | None = None
        self._plan: list[str] = []
        self._events_recorded = 0
        self._entry: QueueEntry | None = None

    async def execute(self, campaign: FaultCampaign, changed: asyncio.Event) -> None:
        """Cancelling it undoes all faults and writes no status, which suits a campaign that was deleted."""
        context, entry = self._context, QueueEntry(self._owner, campaign.spec.target)
        self._entry, self._steering.other_faults = entry, lambda: context.queue.faults_behind(entry)
        context.live[self._key] = self._steering
        listening = None
        try:
            if context.is_halted:
                self._steering.stop(HALTED)
            with context.queue.enqueued(entry), context.store.open_run(self._owner, self._key):
                await self._read_requests()
                listening = asyncio.create_task(self._watch_requests(changed))
                if await self._wait_for_turn(entry):
                    await self._close(await self._run(campaign, entry))
                elif self._steering.stop_cause and not context.is_closing:
                    await self._close(Ended(self._steering.stop_cause))
        finally:
            del context.live[self._key]
            await cancel(listening)

    async def close_cut_off(self) -> None:
        """For a run that an earlier operator began."""
        await remove_leftovers(self._context.cluster.api, self._owner)
        await self._close(Ended(_RESTARTED))

    async def _wait_for_turn(self, entry: QueueEntry) -> bool:
        api, told = self._context.cluster.api, ""
        entry.pods, entry.callees = await survey(api, self._owner.namespace, entry.target.selector)
        while not self._steering.stop_cause and not self._context.is_closing:
            if not (cause := self._context.queue.take(entry)):
                # Nothing is injected until this is stored, and from then on the run is never begun again.
                return await self._update(statuses.started(self._status))
            if cause != told:
                self._context.events.record(self._owner, "Waiting", told := cause)
                await self._update(statuses.waiting(self._status, cause))
            await asyncio.sleep(_TURN_SECONDS)
        return False

    async def _run(self, campaign: FaultCampaign, entry: QueueEntry) -> Ended:
        _log.info("%s: run %s started", self._owner, self._status.number)
        job = RunnerJob(self._context.cluster, self._owner, campaign, self._steering)
        reporting = asyncio.create_task(self._keep_reporting())
        resolving = asyncio.create_task(self._keep_resolving(entry))
        try:
            return await job.run(self._context.store.open_runs[self._key], self._note)
        finally:
            await cancel(reporting, resolving)

    def _note(self, progress: Progress) -> None:
        self._progress = progress

    def _on_event(self, event: Event) -> None:
        if self._entry and isinstance(event, CycleStarted | CycleEnded):
            is_on = bool(event.armed) if isinstance(event, CycleStarted) else not event.settled
            self._entry.has_faults = is_on
        if news := event_for(event):
            self._events_recorded += 1
            if self._events_recorded <= _MOST_EVENTS:
                self._context.events.record(self._owner, *news)
        elif isinstance(event, Notice) and len(self._plan) < _MOST_PLAN_LINES:
            self._plan.append(clipped(event.message))

    async def _keep_resolving(self, entry: QueueEntry) -> None:
        while True:
            for host in self._steering.upstreams - entry.callees.keys():
                try:
                    entry.callees[host] = await callee_at(
                        self._context.cluster.api, host, self._owner.namespace
                    )
                except ApiError as error:
                    if not error.is_temporary:
                        entry.callees[host] = None
            await asyncio.sleep(_REPORT_SECONDS)

    async def _keep_reporting(self) -> None:
        while True:
            await asyncio.sleep(_REPORT_SECONDS)
            if self._progress and (latest := statuses.advanced(self._status, self._progress)) != self._status:
                with contextlib.suppress(ApiError):
                    # The campaign may be gone without the watch having told.
                    if not await self._update(latest):
                        self._steering.stop(INTERRUPTED)

    async def _watch_requests(self, changed: asyncio.Event) -> None:
        while await changed.wait():
            changed.clear()
            try:
                await self._read_requests()
            except ApiError as error:
                _log.warning("%s: %s", self._owner, error)
                await asyncio.sleep(RETRY_SECONDS)
                changed.set()

    async def _read_requests(self) -> None:
        """Read afresh, since the watch may still show a request that an earlier run has consumed."""
        if (manifest := await self._resource.read()) is None:
            self._steering.stop(INTERRUPTED)
            return
        asked = annotations_of(manifest)
        self._steering.is_paused = asked.get(PAUSE) == "true"
        if asked.get(STOP) == "true":
            self._steering.stop(f"{INTERRUPTED} Someone asked to stop it.")
            await self._resource.consume(STOP, "true")
        if step := asked.get(APPROVE):
            self._steering.approved.add(step)
            await self._resource.consume(APPROVE, step)

    async def _close(self, ended: Ended) -> None:
        final = statuses.planned(self._verdict(ended), self._schedule)
        final = statuses.with_plan(final, self._plan)
        with contextlib.suppress(ApiError):
            if manifest := await self._resource.read():
                final = await crash_loops.find(self._context.cluster.api, manifest, final)
        _log.info("%s: %s, %s", self._owner, final.phase, final.verdict)
        while True:
            try:
                if await self._update(final):
                    self._context.events.record_verdict(self._owner, final)
                return
            except ApiError as error:
                _log.warning("%s: its verdict is not stored yet: %s", self._owner, error)
                await asyncio.sleep(RETRY_SECONDS)

    def _verdict(self, ended: Ended) -> CampaignStatus:
        store, stop_cause = self._context.store, ended.stop_cause
        phase: Phase = "Interrupted" if stop_cause else "Completed"
        if ended.mistakes:
            return statuses.invalid(self._status, ended.mistakes)
        if self._key not in store.stored():
            return statuses.unjudged(self._status, phase, stop_cause or ended.why_unjudged, None)
        access = RunAccess(proxy=self._context.settings.proxy, token=store.token(self._key))
        if ended.summary:
            return statuses.judged(self._status, phase, ended.summary, access, stop_cause)
        unjudged = ended.why_unjudged and f"The run could not be judged: {ended.why_unjudged}."
        sentences = (stop_cause, unjudged, "`chaos-agents fetch` judges what was recorded.")
        return statuses.unjudged(self._status, phase, " ".join(filter(None, sentences)), access)

    async def _update(self, status: CampaignStatus) -> bool:
        is_taken = await self._resource.update(status)
        self._status = status
        if self._entry:
            self._entry.is_paused = status.phase == "Paused"
        return is_taken
