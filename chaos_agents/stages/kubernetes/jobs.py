"""Starts a Job of a run, and says why its pods did not start or did not last."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator

from chaos_agents.base.durations import format_duration
from chaos_agents.base.errors import CannotRun
from chaos_agents.base.waiting import cancel
from chaos_agents.stages.kubernetes import pods
from chaos_agents.stages.kubernetes.api import Api, ApiError, path_of
from chaos_agents.stages.kubernetes.names import CONTROL_PORT, Manifest

_EVENT_SECONDS = 2.0


async def create_for_run(api: Api, path: str, manifest: Manifest) -> Manifest:
    """A cancellation waits for the API server's answer, so that the run's clean-up finds the object."""
    creating = asyncio.create_task(api.create(path, manifest))
    try:
        return await asyncio.shield(creating)
    except asyncio.CancelledError:
        await asyncio.gather(creating, return_exceptions=True)
        raise


class JobPods:
    def __init__(self, api: Api, role: str, start_within: float) -> None:
        """`role` is the Job's name in messages and in the chart's values."""
        self._api = api
        self._role = role
        self._start_within = start_within
        self._namespace = self._uid = ""
        self._names: list[str] = []
        self._cause = "its Job made no pod"

    async def start(self, manifest: Manifest) -> list[str]:
        """Gives the pods' control URLs once all are running."""
        self._namespace = manifest["metadata"]["namespace"]
        try:
            job = await create_for_run(self._api, path_of("jobs", self._namespace), manifest)
        except ApiError as error:
            raise CannotRun(f"The {self._role}'s Job was not created: {error}") from None
        self._uid = job["metadata"]["uid"]
        running = asyncio.create_task(self._wait_until_running(job["spec"]["parallelism"]))
        gives_up = asyncio.get_running_loop().time() + self._start_within
        try:
            while (left := gives_up - asyncio.get_running_loop().time()) > 0:
                if (await asyncio.wait([running], timeout=min(left, _EVENT_SECONDS)))[0]:
                    return running.result()
                if len(self._names) < job["spec"]["parallelism"]:
                    await self._read_refusal()
        finally:
            await cancel(running)
        within = format_duration(self._start_within)
        raise CannotRun(f"The {self._role}'s pod did not start within {within}: {self._cause}")

    async def wait_for_loss(self) -> str:
        """Gives a sentence once a pod that was running is deleted or has ended."""
        async with contextlib.aclosing(self._watch()) as changes:
            while True:
                found = await anext(changes)
                for name in self._names:
                    if cause := why_lost(found.get(name), self._role):
                        return f"The {self._role}'s pod {name} {cause}."

    def _watch(self) -> AsyncGenerator[dict[str, Manifest]]:
        # The pods of this campaign's previous run may still be there.
        own = f"batch.kubernetes.io/controller-uid={self._uid}"
        return self._api.watch(path_of("pods", self._namespace), labelSelector=own)

    async def _wait_until_running(self, count: int) -> list[str]:
        async with contextlib.aclosing(self._watch()) as changes:
            while True:
                found, urls = await anext(changes), []
                for name in self._names:
                    if name not in found or pods.is_retiring(found[name]):
                        raise CannotRun(f"The {self._role}'s pod {name} was deleted.")
                self._names = sorted(found)
                for pod in found.values():
                    url = pods.url_of(pod, "https", CONTROL_PORT)
                    if url and pod["status"]["phase"] == "Running":
                        urls.append(url)
                        continue
                    self._cause, may_start = pods.why_not_running(pod)
                    if not may_start:
                        raise CannotRun(f"The {self._role}'s pod cannot start: {self._cause}")
                if len(urls) == count:
                    return urls

    async def _read_refusal(self) -> None:
        """A quota or an admission policy that refuses a pod shows only in the Job's events."""
        about_job = f"involvedObject.uid={self._uid},reason=FailedCreate"
        with contextlib.suppress(ApiError):
            events = await self._api.get(path_of("events", self._namespace), fieldSelector=about_job)
            for event in events["items"][-1:]:
                self._cause = event["message"]
        if "exceeded quota" in self._cause:  # Other pods may yet make room.
            self._cause = (
                f"{self._cause.partition('; ')[0]}; raise it, or lower the chart's {self._role}.resources"
            )
        elif "failed quota" in self._cause and "must specify" in self._cause:
            fix = f"set it in the chart's {self._role}.resources"
            raise CannotRun(f"The {self._role}'s pod was refused: {self._cause}; {fix}")


def why_lost(pod: Manifest | None, role: str) -> str:
    """Empty for a pod that still runs."""
    if pod is None or pods.is_retiring(pod):
        return "was deleted"
    status = pod["status"]
    if status.get("reason") == "Evicted":
        return f"was evicted: {status.get('message', '').strip().rstrip('.')}"
    for container in status.get("containerStatuses", []):
        if container["name"] == role and (ended := container["state"].get("terminated")):
            if ended.get("reason") == "OOMKilled":
                return f"ran out of memory; raise the chart's {role}.resources, or plan fewer tasks"
            if ended["exitCode"] == 137:
                return "was killed"
            return f"ended: {pods.why_not_running(pod)[0]}"
    return "has ended" if pods.has_ended(pod) else ""
