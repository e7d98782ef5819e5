"""Gives each campaign one reconciler, and takes it away with the campaign.

There is no finalizer, which would hold up a deletion while the operator is down. None is needed: a fault
ends with its lease, and the garbage collector removes what a campaign owns.
"""

import asyncio
import functools
from collections.abc import Collection, Container, Iterator, Mapping

from chaos_agents.base.waiting import cancel
from chaos_agents.engine.steering import INTERRUPTED
from chaos_agents.operator.actions import why_not_approvable
from chaos_agents.operator.context import OperatorContext
from chaos_agents.operator.reconciler import Reconciler
from chaos_agents.operator.store import uid_of
from chaos_agents.spec.crd import PLURAL
from chaos_agents.spec.status import CampaignStatus
from chaos_agents.stages.kubernetes.api import path_of
from chaos_agents.stages.kubernetes.manifests import Owner
from chaos_agents.stages.kubernetes.names import AGAIN, APPROVE, PAUSE, STOP, Manifest, annotations_of

_METADATA_ONLY = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}


class Statuses(Mapping[Owner, CampaignStatus | None]):
    """A live view of kopf's index, less the campaigns whose deletion its watch has missed."""

    def __init__(self, present: Container[str]) -> None:
        self.index: Mapping[Owner, Collection[CampaignStatus | None]] = {}
        self._present = present

    def __getitem__(self, owner: Owner) -> CampaignStatus | None:
        if owner.uid not in self._present:
            raise KeyError(owner)
        return next(iter(self.index[owner]))

    def __iter__(self) -> Iterator[Owner]:
        return iter([owner for owner in self.index if owner.uid in self._present])

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Campaigns:
    def __init__(self, context: OperatorContext) -> None:
        self._context = context
        self._requests: dict[str, dict[str, str]] = {}
        self.statuses = Statuses(self._requests)
        self._reconcilers: dict[str, tuple[Reconciler, asyncio.Task[None]]] = {}

    def see(self, manifest: Manifest, is_deleted: bool) -> None:
        owner = Owner.of(manifest)
        if is_deleted or "deletionTimestamp" in manifest["metadata"]:
            self._forget(owner.uid)
            return
        status = CampaignStatus.of(manifest)
        asked = {k: v for k, v in annotations_of(manifest).items() if k in (STOP, PAUSE, APPROVE, AGAIN)}
        before, self._requests[owner.uid] = self._requests.get(owner.uid, {}), asked
        has_news, step = asked != before, asked.get(APPROVE)
        if step and step != before.get(APPROVE) and (cause := why_not_approvable(manifest, step)):
            self._context.events.record(owner, "ApprovalIgnored", cause, is_warning=True)
        reconciler, task = self._reconcilers.get(owner.uid, (None, None))
        if reconciler and task and not task.done():
            if has_news:
                reconciler.changed.set()
        elif has_news or status is None or not status.is_final or status.next_run_at or status.crash_looping:
            reconciler = Reconciler(self._context, owner)
            task = asyncio.create_task(reconciler.reconcile())
            task.add_done_callback(functools.partial(self._on_done, owner.uid))
            self._reconcilers[owner.uid] = reconciler, task

    async def sweep(self) -> None:
        """Catches up on deletions that came while the operator was not watching."""
        known = {*map(uid_of, self._context.store.stored()), *self._requests}
        listing = self._context.cluster.api.items(path_of(PLURAL), _METADATA_ONLY)
        for uid in known - {each["metadata"]["uid"] async for each in listing}:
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
        if uid not in self._reconcilers or (task := self._reconcilers[uid][1]).done():
            self._context.store.remove_runs_of(uid)
        elif not task.cancelling():
            task.cancel()

    def _on_done(self, uid: str, task: asyncio.Task[None]) -> None:
        if uid in self._reconcilers and self._reconcilers[uid][1] is task:
            del self._reconcilers[uid]
            if uid not in self._requests:
                self._context.store.remove_runs_of(uid)
