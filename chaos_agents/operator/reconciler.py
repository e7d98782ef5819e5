"""Reconciles one FaultCampaign: starts, schedules and closes its runs."""

import asyncio
import logging
from datetime import UTC, datetime

from chaos_agents.base.errors import BadInput
from chaos_agents.base.waiting import wait_for_event
from chaos_agents.operator import crash_loops, statuses
from chaos_agents.operator.actions import Action, next_action, schedule_of
from chaos_agents.operator.campaign_run import RETRY_SECONDS, CampaignRun
from chaos_agents.operator.context import OperatorContext
from chaos_agents.operator.resource import Resource
from chaos_agents.operator.store import run_key
from chaos_agents.spec.repetition import HISTORY_LIMIT, Repetition
from chaos_agents.spec.status import CampaignStatus
from chaos_agents.stages.kubernetes.api import ApiError
from chaos_agents.stages.kubernetes.manifests import Owner
from chaos_agents.stages.kubernetes.names import AGAIN, APPROVE, PAUSE, STOP, Manifest, annotations_of

_log = logging.getLogger(__name__)

# The clock may be set while it sleeps.
_LONGEST_SLEEP = 60.0
_RECHECK_SECONDS = 3.0


class Reconciler:
    def __init__(self, context: OperatorContext, owner: Owner) -> None:
        self.changed = asyncio.Event()
        """Is set when someone has made a request."""
        self._context = context
        self._owner = owner
        self._resource = Resource(context.cluster.api, owner)

    async def reconcile(self) -> None:
        while not self._context.is_closing:
            self.changed.clear()
            try:
                if not await self._reconcile_once() and not self.changed.is_set():
                    return
                continue
            except ApiError as error:
                _log.warning("%s: %s", self._owner, error)
            except Exception:
                _log.exception("%s: the operator crashed", self._owner)
            await asyncio.sleep(RETRY_SECONDS)

    async def _reconcile_once(self) -> bool:
        """It starts from the stored status, so it is safe to repeat. False where nothing is left to do."""
        if (manifest := await self._resource.read()) is None:
            return False
        status, schedule, now = CampaignStatus.of(manifest), schedule_of(manifest), datetime.now(UTC)
        asked = annotations_of(manifest)
        action = next_action(
            status,
            now,
            is_scheduled=schedule is not None,
            is_asked=asked.get(AGAIN) == "true",
            is_held=self._context.is_halted or asked.get(PAUSE) == "true",
        )
        if await self._drop_stale_requests(action, status, asked):
            return True
        if action == "close" and status:
            await CampaignRun(self._context, self._resource, status, schedule).close_cut_off()
        elif action == "run":
            await self._begin(manifest, status, schedule)
        elif action == "plan":
            planned = statuses.planned(status or statuses.scheduled(), schedule)
            await self._store(manifest, statuses.observed(planned, manifest))
        elif status and status.crash_looping:
            await self._follow_crash_loops(manifest, status)
            return True
        elif action == "wait" and status and status.next_run_at:
            seconds = (datetime.fromisoformat(status.next_run_at) - now).total_seconds()
            await wait_for_event(self.changed, min(seconds, _LONGEST_SLEEP))
        return action != "rest"

    async def _drop_stale_requests(
        self, action: Action, status: CampaignStatus | None, asked: dict[str, str]
    ) -> bool:
        """A stop or a go-ahead that came between runs must not act on the next one."""
        if action not in ("wait", "rest") and not (status and status.is_final):
            return False
        return any([await self._resource.consume(key, asked[key]) for key in (STOP, APPROVE) if key in asked])

    async def _begin(
        self, manifest: Manifest, before: CampaignStatus | None, schedule: Repetition | None
    ) -> None:
        status = statuses.queued(before, schedule.history_limit if schedule else HISTORY_LIMIT)
        status = statuses.observed(status, manifest)
        await self._store(manifest, status)
        if annotations_of(manifest).get(AGAIN) == "true":
            await self._resource.consume(AGAIN, "true")
        kept = {run_key(self._owner.uid, earlier.number) for earlier in status.history}
        self._context.store.remove_runs_of(self._owner.uid, but=kept)
        try:
            campaign = await self._context.validator.campaign(self._owner, manifest)
        except BadInput as error:
            status = statuses.planned(statuses.invalid(status, error.args), schedule)
            if await self._resource.update(status):
                self._context.events.record_verdict(self._owner, status)
            return
        await CampaignRun(self._context, self._resource, status, schedule).execute(campaign, self.changed)

    async def _follow_crash_loops(self, manifest: Manifest, status: CampaignStatus) -> None:
        latest = await crash_loops.recheck(self._context.cluster.api, manifest, status)
        if latest == status:
            await wait_for_event(self.changed, _RECHECK_SECONDS)
            return
        await self._store(manifest, latest)
        if not latest.crash_looping:
            self._context.events.record(self._owner, "PodsBack", "No pod is left in a crash loop")

    async def _store(self, manifest: Manifest, status: CampaignStatus) -> None:
        if not await self._resource.replace(manifest, status):
            raise ApiError("it changed while its status was being written")
