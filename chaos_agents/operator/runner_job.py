"""Executes one run in a runner Job of the campaign's namespace, and removes all that it made."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, TypeVar

import aiohttp

from chaos_agents.base.durations import format_duration
from chaos_agents.base.errors import CannotRun
from chaos_agents.base.waiting import cancel, until
from chaos_agents.control.certificates import runner_identity
from chaos_agents.control.messages import LEASE_SECONDS
from chaos_agents.engine.progress import Progress
from chaos_agents.engine.steering import INTERRUPTED, Steering
from chaos_agents.operator.runner_requests import RunnerRequests
from chaos_agents.operator.runner_session import RunnerLost, RunnerSession, assignment_of
from chaos_agents.operator.store import StoredRun
from chaos_agents.runner import messages
from chaos_agents.spec.campaign import FaultCampaign
from chaos_agents.stages.kubernetes import manifests
from chaos_agents.stages.kubernetes.jobs import JobPods
from chaos_agents.stages.kubernetes.manifests import Owner
from chaos_agents.stages.kubernetes.stage import Cluster, KubernetesStage, check_opted_in, remove_leftovers

T = TypeVar("T")

_CONNECT_SECONDS = 60.0
# The kubelet reports a container's end about a second later.
_DIAGNOSIS_SECONDS = 5.0
# From a stop to the verdict. It covers the runner's own limit on judging.
_ENDING_SECONDS = 1200.0


class RunnerJob:
    def __init__(self, cluster: Cluster, owner: Owner, campaign: FaultCampaign, steering: Steering) -> None:
        self._cluster = cluster
        self._owner = owner
        self._campaign = campaign
        self._steering = steering
        self._pods = JobPods(cluster.api, "runner", cluster.load_start_within)
        stage = KubernetesStage(cluster, owner, campaign.spec)
        self._requests = RunnerRequests(stage, campaign.spec, steering.radius)

    async def run(self, files: StoredRun, on_progress: Callable[[Progress], None]) -> messages.Ended:
        """Gives how it ended, also where the runner did not start or was lost. No fault is on afterwards."""
        connector = aiohttp.TCPConnector(ssl=self._cluster.tls)
        try:
            async with aiohttp.ClientSession(connector=connector) as client:
                try:
                    socket = await _unless(self._start(client), self._stop_after(0))
                except CannotRun as cause:
                    return messages.Ended(self._steering.stop_cause, why_unjudged=str(cause))
                try:
                    return await self._follow(socket, files, on_progress)
                finally:
                    # A runner that is not done undoes its faults when the connection ends.
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(socket.close(), 1)
        finally:
            await self._requests.stop()
            await remove_leftovers(self._cluster.api, self._owner)
            await self._outwait_faults()

    async def _start(self, client: aiohttp.ClientSession) -> aiohttp.ClientWebSocketResponse:
        cluster = self._cluster
        await check_opted_in(cluster.api, self._owner.namespace)
        (url,) = await self._pods.start(
            manifests.runner_job(self._owner, cluster.runner, cluster.authority.certificate, cluster.load_pod)
        )
        self._requests.prepare()
        return await _unless(connect(client, url), self._pods.wait_for_loss())

    async def _follow(
        self,
        socket: aiohttp.ClientWebSocketResponse,
        files: StoredRun,
        on_progress: Callable[[Progress], None],
    ) -> messages.Ended:
        session = RunnerSession(socket, self._requests, self._steering, files, on_progress)
        issue = partial(runner_identity, self._cluster.authority, self._owner.namespace, self._owner.uid)
        try:
            running = session.run(assignment_of(self._campaign, self._steering), issue)
            return await _unless(running, self._stop_after(_ENDING_SECONDS))
        except RunnerLost as error:
            cause = f"Its runner {error}."
            with contextlib.suppress(TimeoutError, CannotRun):
                cause = await asyncio.wait_for(self._pods.wait_for_loss(), _DIAGNOSIS_SECONDS)
            return messages.Ended(f"{self._steering.stop_cause or INTERRUPTED} {cause}")
        except CannotRun as cause:
            return messages.Ended(" ".join(dict.fromkeys((self._steering.stop_cause, str(cause)))).strip())

    async def _stop_after(self, seconds: float) -> str:
        await until(lambda: self._steering.stop_cause, None, every=0.1)
        await asyncio.sleep(seconds)
        return self._steering.stop_cause

    async def _outwait_faults(self) -> None:
        """Faults that no runner has undone stay on, and count, until the shims' leases have run out."""
        if room := self._requests.room:
            asyncio.get_running_loop().call_later(LEASE_SECONDS, self._requests.give_back, room)
            if (task := asyncio.current_task()) and not task.cancelling():
                await asyncio.sleep(LEASE_SECONDS)


async def connect(client: aiohttp.ClientSession, url: str) -> aiohttp.ClientWebSocketResponse:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_CONNECT_SECONDS):
            while True:
                with contextlib.suppress(aiohttp.ClientError):
                    return await client.ws_connect(
                        url + messages.PATH, max_msg_size=messages.LARGEST_FROM_RUNNER
                    )
                await asyncio.sleep(0.1)
    raise CannotRun(
        f"The runner did not answer within {format_duration(_CONNECT_SECONDS)}. If the namespace has "
        "network policies, let the operator reach the run's pods, as examples/network-policy.yaml does."
    )


async def _unless(work: Coroutine[Any, Any, T], obstacle: Coroutine[Any, Any, str]) -> T:
    """Gives the work's result, or raises `CannotRun` with the obstacle's if that comes first."""
    working, watching = asyncio.create_task(work), asyncio.create_task(obstacle)
    try:
        await asyncio.wait([working, watching], return_when=asyncio.FIRST_COMPLETED)
        if working.done():
            return working.result()
        raise CannotRun(watching.result())
    finally:
        await cancel(working, watching)
