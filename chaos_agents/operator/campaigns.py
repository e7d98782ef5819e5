"""Gives each campaign one reconciler, and takes it away with the campaign.

There is no finalizer, which would hold up a deletion while the operator is down. None is needed: a fault
ends with its lease, and the garbage collector removes what a campaign owns.
"""

import asyncio
import functools

from chaos_agents.base.waiting import cancel
from chaos_agents.engine.run import INTERRUPTED
from chaos_agents.operator.context import OperatorContext
from chaos_agents.operator.reconciler import Reconciler
from chaos_agents.operator.store import uid_of
from chaos_agents.spec.crd import PLURAL
from chaos_agents.spec.status import CampaignStatus
from chaos_agents.stages.kubernetes.api import path_of
from chaos_agents.stages.kubernetes.manifests import Owner
from chaos_agents.stages.kubernetes.names import AGAIN, APPROVE, PAUSE, STOP, Manifest, annotations_of

_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"


class Campaigns:
    def __init__(self, context: OperatorContext) -> None:
        self.statuses: dict[Owner, CampaignStatus | None] = {}
        self._context = context
        self._requests: dict[str, dict[str, str]] = {}
        self._reconcilers: dict[str, tuple[Reconciler, asyncio.Task[None]]] = {}

    def see(self, manifest: Manifest, is_deleted: bool) -> None:
        owner = Owner.of(manifest)
        if is_deleted or "deletionTimestamp" in manifest["metadata"]:
            self._forget(owner.uid)
            return
        status = self.statuses[owner] = CampaignStatus.of(manifest)
        asked = {k: v for k, v in annotations_of(manifest).items() if k in (STOP, PAUSE, APPROVE, AGAIN)}
        has_news, self._requests[owner.uid] = asked != self._requests.get(owner.uid, {}), asked
        reconciler, task = self._reconcilers.get(owner.uid, (None, None))
        if reconciler and task and not task.done():
            if has_news:
                reconciler.changed.set()
        elif has_news or status is None or not status.is_final or status.next_run_at:
            reconciler = Reconciler(self._context, owner)
            task = asyncio.create_task(reconciler.reconcile())
            task.add_done_callback(functools.partial(self._on_done, owner.uid))
            self._reconcilers[owner.uid] = reconciler, task

    async def sweep(self) -> None:
        """Catches up on deletions that came while the operator was not watching."""
        known = {*map(uid_of, self._context.store.stored()), *self._requests}
        listing = await self._context.cluster.api.get_as(path_of(PLURAL), _METADATA_ONLY)
        for uid in known - {each["metadata"]["uid"] for each in listing["items"] or ()}:
            self._forget(uid)

    async def stop(self, seconds: float) -> None:
        """Ends every run as interrupted. What is not closed in time is left to the next operator."""
        self._context.is_closing = True
        self._context.stop_all(f"{INTERRUPTED} The operator was shut down.")
        tasks = [task for _, task in self._reconcilers.values()]
        for reconciler, _ in self._reconcilers.values():
            reconciler.changed.set()
        if tasks:
            await asyncio.wait(tasks, timeout=seconds)
        self._reconcilers.clear()
        await cancel(*tasks)

    def _forget(self, uid: str) -> None:
        self._requests.pop(uid, None)
        for owner in [owner for owner in self.statuses if owner.uid == uid]:
            del self.statuses[owner]
        if uid not in self._reconcilers or (task := self._reconcilers[uid][1]).done():
            self._context.store.remove_runs_of(uid)
        elif not task.cancelling():
            task.cancel()

    def _on_done(self, uid: str, task: asyncio.Task[None]) -> None:
        if uid in self._reconcilers and self._reconcilers[uid][1] is task:
            del self._reconcilers[uid]
            if uid not in self._requests:
                self._context.store.remove_runs_of(uid)
