"""Takes one campaign from its first status to its last."""

import asyncio
import contextlib
import logging
from datetime import UTC, datetime

from chaos_agents.base.errors import BadInput, CannotRun
from chaos_agents.base.waiting import cancel
from chaos_agents.engine.progress import Progress
from chaos_agents.engine.run import run_campaign
from chaos_agents.operator import statuses
from chaos_agents.operator.store import RunStore
from chaos_agents.spec.campaign import FaultCampaign
from chaos_agents.spec.crd import PLURAL
from chaos_agents.spec.files import parse_campaign
from chaos_agents.spec.status import CampaignStatus, Phase, RunAccess
from chaos_agents.stages.kubernetes.api import ApiError, path_of, unchanged
from chaos_agents.stages.kubernetes.manifests import Owner
from chaos_agents.stages.kubernetes.names import Manifest
from chaos_agents.stages.kubernetes.sources import resolve_sources
from chaos_agents.stages.kubernetes.stage import Cluster, KubernetesStage, remove_leftovers

_log = logging.getLogger(__name__)

_REPORT_SECONDS = 0.5
_RETRY_SECONDS = 2.0
# The object is gone, or a patch's `test` did not hold.
_OVERTAKEN = (404, 409, 422)
_LOST = (
    "The operator restarted during the run, and its history was lost. Delete the campaign and apply it again."
)


class Attendant:
    def __init__(self, cluster: Cluster, store: RunStore, proxy: str, owner: Owner) -> None:
        self.owner = owner
        self.stopping = asyncio.Event()
        """Once it is set, the run ends early and is judged as it stands."""
        self._cluster = cluster
        self._api = cluster.api
        self._store = store
        self._access = RunAccess(proxy=proxy, token=store.token(owner.uid))
        self._path = path_of(PLURAL, owner.namespace, owner.name)
        self._progress: Progress | None = None

    async def attend(self) -> None:
        """Cancelling it undoes all faults and writes no status, which suits a campaign that was deleted."""
        while True:
            try:
                return await self._go_on()
            except ApiError as error:
                _log.warning("%s: %s", self.owner, error)
            except Exception:
                _log.exception("%s: the operator crashed", self.owner)
            await asyncio.sleep(_RETRY_SECONDS)

    async def _go_on(self) -> None:
        """It starts from the stored status, so it is safe to repeat."""
        manifest = await self._api.find(self._path)
        if manifest is None or Owner.of(manifest) != self.owner:
            return
        if "status" not in manifest:
            await self._begin(manifest)
        elif not (status := CampaignStatus.model_validate(manifest["status"])).is_final:
            await remove_leftovers(self._api, self.owner)
            await self._close(status, "Interrupted")

    async def _begin(self, manifest: Manifest) -> None:
        try:
            campaign = parse_campaign(self.owner.name, manifest)
            campaign = await resolve_sources(self._api, self.owner.namespace, campaign)
        except BadInput as error:
            await self._write(statuses.invalid(error.args, _now()), unchanged(manifest))
            return
        # Nothing is injected until this is stored, and it can be stored only once.
        status = statuses.started(_now())
        await self._write(status, unchanged(manifest))
        _log.info("%s: started", self.owner)
        is_whole = await self._run(campaign, status)
        await self._close(status, "Completed" if is_whole else "Interrupted")

    async def _run(self, campaign: FaultCampaign, status: CampaignStatus) -> bool:
        stage = KubernetesStage(self._cluster, self.owner, campaign.spec.target, campaign.spec.load)
        folder = self._store.folder(self.owner.uid)
        running = asyncio.create_task(run_campaign(campaign, stage, folder, self._note))
        others = [asyncio.create_task(self._report(status)), asyncio.create_task(self._until_stopped())]
        try:
            await asyncio.wait([running, *others], return_when=asyncio.FIRST_COMPLETED)
        finally:
            # A deletion may come while a stop is being cleaned up, and must wait for that too.
            ending = asyncio.ensure_future(cancel(running, *others))
            try:
                await asyncio.shield(ending)
            finally:
                await ending
        if not running.cancelled():
            running.result()
        return not running.cancelled()

    async def _until_stopped(self) -> None:
        await self.stopping.wait()

    def _note(self, progress: Progress) -> None:
        self._progress = progress

    async def _report(self, status: CampaignStatus) -> None:
        """Returns if the campaign is no longer ours, of which the watch may not have told."""
        while True:
            await asyncio.sleep(_REPORT_SECONDS)
            if self._progress and (latest := statuses.advanced(status, self._progress)) != status:
                with contextlib.suppress(ApiError):
                    if not await self._update(latest):
                        return
                    status = latest

    async def _close(self, status: CampaignStatus, phase: Phase) -> None:
        if self.owner.uid not in self._store.stored():
            final = statuses.unjudged(status, phase, _LOST, None, _now())
        else:
            try:
                result = await self._store.judge(self.owner.uid)
                final = statuses.judged(status, phase, result, self._access, _now())
            except CannotRun as cause:
                message = f"The run could not be judged: {cause}. `chaos-agents fetch` judges it for itself."
                final = statuses.unjudged(status, phase, message, self._access, _now())
        _log.info("%s: %s, %s", self.owner, final.phase, final.verdict)
        while True:
            try:
                await self._update(final)
                return
            except ApiError as error:
                _log.warning("%s: its verdict is not stored yet: %s", self.owner, error)
                await asyncio.sleep(_RETRY_SECONDS)

    async def _update(self, status: CampaignStatus) -> bool:
        """A status that is final stays, and so does that of a later campaign with the same name."""
        try:
            await self._write(
                status,
                {"op": "test", "path": "/metadata/uid", "value": self.owner.uid},
                {"op": "test", "path": "/status/phase", "value": "Running"},
            )
        except ApiError as error:
            if error.status not in _OVERTAKEN:
                raise
            _log.info("%s: its status was not taken: %s", self.owner, error)
            return False
        return True

    async def _write(self, status: CampaignStatus, *tests: Manifest) -> None:
        value = status.model_dump(mode="json", exclude_none=True)
        await self._api.patch(
            f"{self._path}/status", [*tests, {"op": "add", "path": "/status", "value": value}]
        )


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
