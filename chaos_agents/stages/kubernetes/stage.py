"""The stage on which agents are pods. It works in the operator, on a runner's requests."""

import asyncio
import contextlib
import logging
import ssl
from collections.abc import AsyncIterator
from dataclasses import dataclass

from chaos_agents.base.errors import CannotRun
from chaos_agents.base.service import Service
from chaos_agents.base.waiting import cancel, until
from chaos_agents.control.certificates import Identity, namespace_authority
from chaos_agents.engine.stage import Handling, Instance
from chaos_agents.spec.campaign import CampaignSpec
from chaos_agents.stages.kubernetes import manifests, pods
from chaos_agents.stages.kubernetes.api import Api, ApiError, Changes, path_of
from chaos_agents.stages.kubernetes.containers import LoadPod, Workload
from chaos_agents.stages.kubernetes.ghosts import Ghosts
from chaos_agents.stages.kubernetes.jobs import JobPods, create_for_run
from chaos_agents.stages.kubernetes.manifests import COMPONENT, RUNNER, Owner
from chaos_agents.stages.kubernetes.names import ENABLED
from chaos_agents.stages.kubernetes.services import Entry
from chaos_agents.stages.kubernetes.targets import Targets, trimmed

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.25
_TWIN_SECONDS = 10.0


@dataclass(frozen=True)
class Cluster:
    """What all runs of one operator share."""

    api: Api
    authority: Identity
    tls: ssl.SSLContext
    """For connections to runners."""
    runner: Workload
    load: Workload
    load_start_within: float
    load_pod: LoadPod

    def client_ca(self, namespace: str) -> str:
        """The certificate that the namespace's shims and loads trust."""
        return namespace_authority(self.authority, namespace).certificate


class KubernetesStage:
    def __init__(self, cluster: Cluster, owner: Owner, spec: CampaignSpec) -> None:
        self._client_ca = cluster.client_ca(owner.namespace)
        self._cluster = cluster
        self._api = cluster.api
        self._owner = owner
        self._target = spec.target
        self._spec = spec
        self._ghosts = Ghosts(cluster.api, owner.namespace)
        self._targets = Targets(self._client_ca)
        self._pods = self._targets.pods
        self._urls: dict[Service, str] = {}
        self._watchers: list[asyncio.Task[None]] = []

    async def start(self) -> None:
        namespace, selector = self._owner.namespace, self._target.selector
        changes = self._api.changes(self._path("pods"), trimmed, labelSelector=str(selector))
        selected = await anext(changes)
        if not any(map(pods.is_candidate, filter(None, selected.values()))):
            others = await self._api.get(self._path("pods"), limit="200")
            raise CannotRun(pods.nothing_selected(selector, namespace, others["items"]))
        if not any(map(pods.is_target, filter(None, selected.values()))):
            raise CannotRun(pods.none_opted_in(selector))
        entry = await self._entry(self._target.service)
        self._targets.update(selected, entry)
        self._watchers.append(asyncio.create_task(self._follow(changes, entry)))

    async def instances(self) -> list[Instance]:
        for watcher in filter(asyncio.Task.done, self._watchers):
            watcher.result()  # Raises what ended the watch. A stale list would mislead the run.
        return self._targets.instances

    async def service_url(self, service: Service) -> str:
        if service not in self._urls:
            entry = await self._entry(service)
            name = self._owner.name_for(service.name, "chaos", service.port)
            if twin := entry.twin(name, self._pods.values()):
                made = await create_for_run(
                    self._api, self._path("services"), manifests.twin_service(self._owner, twin)
                )
                await _until_routed(made["spec"]["clusterIP"], twin.port)
            self._urls[service] = (twin or entry).url
        return self._urls[service]

    async def start_load(self) -> list[str]:
        cluster, load = self._cluster, self._spec.load
        sources = [*load.header_sources, *self._spec.store_sources.values()]
        manifest = manifests.load_job(
            self._owner, cluster.load, self._client_ca, sources, load.workers, cluster.load_pod
        )
        workers = JobPods(self._api, "load", cluster.load_start_within)
        urls = await workers.start(manifest)

        async def fail_on_loss() -> None:
            raise CannotRun(await workers.wait_for_loss())

        self._watchers.append(asyncio.create_task(fail_on_loss()))
        return urls

    async def retire(self, instance: str) -> None:
        pod = self._pods.get(instance)
        if pod is None:
            raise CannotRun(f"the pod {instance} is already gone")
        if unwired := pods.why_unwired(pod, self._client_ca):
            raise CannotRun(f"the pod {instance} has not opted in: {unwired}")
        if not any(owner.get("controller") for owner in pod["metadata"].get("ownerReferences", [])):
            raise CannotRun(f"nothing would replace the pod {instance}; run it from a Deployment")
        try:
            await self._api.create(f"{self._path('pods', instance)}/eviction", manifests.eviction(pod))
        except ApiError as error:
            raise CannotRun(f"the eviction of {instance} was refused: {error}") from None
        # The kubelet learns of it by a watch too, so this is about when the agent gets its SIGTERM.
        await until(lambda: instance not in self._pods or pods.is_retiring(self._pods[instance]), 2, 0.005)

    async def handle_ghost(self, instance: str, handling: Handling) -> None:
        await self._ghosts.handle(instance, self._pods.get(instance), handling)

    async def stop(self) -> None:
        await cancel(*self._watchers)
        self._watchers.clear()
        await remove_leftovers(self._api, self._owner, keeps_runner=True)

    def _path(self, plural: str, name: str | None = None) -> str:
        return path_of(plural, self._owner.namespace, name)

    async def _entry(self, service: Service) -> Entry:
        manifest = await self._api.find(self._path("services", service.name))
        if manifest is None:
            raise CannotRun(
                f"There is no Service {service.name} in the namespace {self._owner.namespace}. "
                "Name one that `kubectl get services` shows."
            )
        return Entry.of(manifest, service)

    async def _follow(self, stream: AsyncIterator[Changes], entry: Entry) -> None:
        async for changes in stream:
            for instance in self._targets.update(changes, entry):
                # It would never count as a replica, and the agents would be blamed for not recovering.
                if instance.unwired:
                    raise CannotRun(f"The new pod {instance.name} has no shim: {instance.unwired}")


async def check_opted_in(api: Api, namespace: str) -> None:
    if pods.labels_of(await api.get(path_of("namespaces", name=namespace))).get(ENABLED) != "true":
        raise CannotRun(pods.not_opted_in(namespace))


async def remove_leftovers(api: Api, owner: Owner, keeps_runner: bool = False) -> None:
    """Removes all that a run made. It never raises: what stays goes with its campaign."""
    selector = f"{owner.selector},{COMPONENT}!={RUNNER}" if keeps_runner else owner.selector
    for plural in ("jobs", "services"):
        try:
            path = path_of(plural, owner.namespace)
            await api.delete(path, {"propagationPolicy": "Background"}, labelSelector=selector)
        except ApiError as error:
            logger.warning("%s: could not remove its %s: %s", owner, plural, error)


async def _until_routed(address: str, port: int) -> None:
    """Nodes take a moment to learn of a new Service. A network policy may hide it from us for good."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_TWIN_SECONDS):
            while True:
                with contextlib.suppress(OSError):
                    _, connection = await asyncio.wait_for(asyncio.open_connection(address, port), 0.5)
                    connection.close()
                    return
                await asyncio.sleep(_POLL_SECONDS)
