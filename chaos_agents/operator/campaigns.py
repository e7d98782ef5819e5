"""Gives each campaign one attendant, and takes it away with the campaign.

There is no finalizer, which would hold up a deletion while the operator is down. None is needed: a fault
ends with its lease, and the garbage collector removes what a campaign owns.
"""

import asyncio
import functools

from chaos_agents.base.waiting import cancel
from chaos_agents.operator.attendant import Attendant
from chaos_agents.operator.store import RunStore
from chaos_agents.spec.crd import PLURAL
from chaos_agents.stages.kubernetes.api import path_of
from chaos_agents.stages.kubernetes.manifests import Owner
from chaos_agents.stages.kubernetes.names import STOP, Manifest
from chaos_agents.stages.kubernetes.stage import Cluster


class Campaigns:
    def __init__(self, cluster: Cluster, store: RunStore, proxy: str) -> None:
        self._cluster = cluster
        self._store = store
        self._proxy = proxy
        self._attended: dict[str, tuple[Attendant, asyncio.Task[None]]] = {}

    def see(self, manifest: Manifest, is_deleted: bool) -> None:
        owner, metadata = Owner.of(manifest), manifest["metadata"]
        if is_deleted or "deletionTimestamp" in metadata:
            self._forget(owner.uid)
            return
        if owner.uid not in self._attended and manifest.get("status", {}).get("phase") in (None, "Running"):
            attendant = Attendant(self._cluster, self._store, self._proxy, owner)
            task = asyncio.create_task(self._attend(attendant))
            task.add_done_callback(functools.partial(self._on_done, owner.uid))
            self._attended[owner.uid] = attendant, task
        if owner.uid in self._attended and metadata.get("annotations", {}).get(STOP) == "true":
            self._attended[owner.uid][0].stopping.set()

    async def sweep(self) -> None:
        """Catches up on deletions that came while the operator was not watching."""
        known = self._store.stored() | self._attended.keys()
        listing = await self._cluster.api.get(path_of(PLURAL))
        for uid in known - {each["metadata"]["uid"] for each in listing["items"]}:
            self._forget(uid)

    async def stop(self, seconds: float) -> None:
        """Ends every run as interrupted. What is not closed in time is left to the next operator."""
        tasks = [task for _, task in self._attended.values()]
        for attendant, _ in self._attended.values():
            attendant.stopping.set()
        if tasks:
            await asyncio.wait(tasks, timeout=seconds)
        self._attended.clear()
        await cancel(*tasks)

    async def _attend(self, attendant: Attendant) -> None:
        # After a delete and an apply, the old run may still hold the shims for a moment.
        if leaving := [
            task
            for other, task in self._attended.values()
            if task.cancelling() and other.owner.namespace == attendant.owner.namespace
        ]:
            await asyncio.wait(leaving)
        await attendant.attend()

    def _forget(self, uid: str) -> None:
        if uid not in self._attended:
            self._store.remove(uid)
        elif not (task := self._attended[uid][1]).cancelling():
            task.cancel()

    def _on_done(self, uid: str, task: asyncio.Task[None]) -> None:
        if self._attended.pop(uid, None) and task.cancelled():
            self._store.remove(uid)
