"""The stage on which agents are pods."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from dataclasses import dataclass

from chaos_agents.base.durations import format_duration
from chaos_agents.base.errors import CannotRun
from chaos_agents.base.scrubber import Scrubber
from chaos_agents.base.service import Service
from chaos_agents.base.waiting import cancel, until
from chaos_agents.control.client import Credentials
from chaos_agents.engine.stage import Handling, Instance
from chaos_agents.spec.campaign import Target
from chaos_agents.spec.load import Load
from chaos_agents.stages.kubernetes import manifests, pods
from chaos_agents.stages.kubernetes.api import Api, ApiError, Changes, path_of
from chaos_agents.stages.kubernetes.containers import LoadPod, Workload
from chaos_agents.stages.kubernetes.ghosts import Ghosts
from chaos_agents.stages.kubernetes.manifests import Owner
from chaos_agents.stages.kubernetes.names import CONTROL_PORT, ENABLED, Manifest
from chaos_agents.stages.kubernetes.services import Entry
from chaos_agents.stages.kubernetes.targets import Targets, trimmed

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.25
_TWIN_SECONDS = 10.0


@dataclass(frozen=True)
class Cluster:
    """What all runs of one operator share."""

    api: Api
    client_ca: str
    credentials: Credentials
    load: Workload
    load_start_within: float
    load_pod: LoadPod


class KubernetesStage:
    name = "kubernetes"
    relays_tasks = False

    def __init__(self, cluster: Cluster, owner: Owner, target: Target, load: Load) -> None:
        self.credentials = cluster.credentials
        self.scrubber = Scrubber()
        self._cluster = cluster
        self._api = cluster.api
        self._owner = owner
        self._target = target
        self._load = load
        self._ghosts = Ghosts(cluster.api, owner.namespace)
        self._targets = Targets(cluster.client_ca)
        self._pods = self._targets.pods
        self._urls: dict[Service, str] = {}
        self._watcher: asyncio.Task[None] | None = None

    async def start(self) -> None:
        namespace, selector = self._owner.namespace, self._target.selector
        if pods.labels_of(await self._api.get(path_of("namespaces", name=namespace))).get(ENABLED) != "true":
            raise CannotRun(pods.not_opted_in(namespace))
        changes = self._api.changes(self._path("pods"), trimmed, labelSelector=str(selector))
        selected = await anext(changes)
        if not any(map(pods.is_candidate, filter(None, selected.values()))):
            others = await self._api.get(self._path("pods"), limit="200")
            raise CannotRun(pods.nothing_selected(selector, namespace, others["items"]))
        if not any(map(pods.is_target, filter(None, selected.values()))):
            raise CannotRun(pods.none_opted_in(selector))
        entry = await self._entry(self._target.service)
        self._targets.update(selected, entry)
        self._watcher = asyncio.create_task(self._follow(changes, entry))

    async def instances(self) -> list[Instance]:
        if self._watcher and self._watcher.done():
            self._watcher.result()  # Raises what ended the watch. A stale list would mislead the run.
        return self._targets.instances

    async def service_url(self, service: Service) -> str:
        if service not in self._urls:
            entry = await self._entry(service)
            name = self._owner.name_for(service.name, "chaos", service.port)
            if twin := entry.twin(name, self._pods.values()):
                made = await self._api.create(
                    self._path("services"), manifests.twin_service(self._owner, twin)
                )
                await _until_routed(made["spec"]["clusterIP"], twin.port)
            self._urls[service] = (twin or entry).url
        return self._urls[service]

    async def start_load(self) -> list[str]:
        cluster, load = self._cluster, self._load
        manifest = manifests.load_job(
            self._owner, cluster.load, cluster.client_ca, load.header_sources, load.workers, cluster.load_pod
        )
        job = await self._api.create(self._path("jobs"), manifest)
        # The pods of this campaign's previous run may still be there.
        own = f"batch.kubernetes.io/controller-uid={job['metadata']['uid']}"
        cause = ""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(cluster.load_start_within):
                async for found in self._api.watch(self._path("pods"), labelSelector=own):
                    urls, cause = [], ""
                    for pod in found.values():
                        url = pods.url_of(pod, "https", CONTROL_PORT)
                        if url and pod["status"]["phase"] == "Running":
                            urls.append(url)
                            continue
                        cause, may_start = pods.why_not_running(pod)
                        if not may_start:
                            raise CannotRun(f"The load's pod cannot start: {cause}")
                    if len(urls) == load.workers:
                        return urls
        raise CannotRun(
            f"The load's pod did not start within {format_duration(cluster.load_start_within)}: "
            f"{cause or await self._why_no_pod(job)}"
        )

    async def retire(self, instance: str) -> None:
        pod = self._pods.get(instance)
        if pod is None:
            raise CannotRun(f"the pod {instance} is already gone")
        if unwired := pods.why_unwired(pod, self._cluster.client_ca):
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

    async def restart(self) -> bool:
        """Restarting a team's workloads is more than a campaign asks for."""
        return False

    async def stop(self) -> None:
        await cancel(self._watcher)
        self._watcher = None
        await remove_leftovers(self._api, self._owner)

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

    async def _why_no_pod(self, job: Manifest) -> str:
        """A quota or an admission policy that refuses the pod shows only in the Job's events."""
        about_job = f"involvedObject.uid={job['metadata']['uid']},type=Warning"
        events = (await self._api.get(self._path("events"), fieldSelector=about_job))["items"]
        return str(events[-1]["message"]) if events else "its Job made no pod"


async def remove_leftovers(api: Api, owner: Owner) -> None:
    """Removes all that a run made. It never raises: what stays goes with its campaign."""
    for plural in ("jobs", "services"):
        try:
            path = path_of(plural, owner.namespace)
            await api.delete(path, {"propagationPolicy": "Background"}, labelSelector=owner.selector)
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
