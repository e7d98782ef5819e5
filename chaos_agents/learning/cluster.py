"""Learns the tasks of a live Deployment, through a port-forward. Nothing in the cluster is changed."""

import asyncio
import contextlib
import os
import secrets
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from chaos_agents.base.durations import format_duration
from chaos_agents.base.errors import CannotRun
from chaos_agents.base.scrubber import Scrubber
from chaos_agents.control import loopback
from chaos_agents.control.client import ControlClient, Credentials
from chaos_agents.learning import browsing
from chaos_agents.learning.campaign import PATIENCE
from chaos_agents.learning.requests import Request, Written
from chaos_agents.learning.sender import Sender
from chaos_agents.learning.study import Study, study, study_described
from chaos_agents.spec.sources import HeaderSource, local_variables
from chaos_agents.stages.local.children import Children
from chaos_agents.stages.local.ports import free_port, url_of
from chaos_agents.stages.local.stage import start_load

_FORWARD_SECONDS = 30


async def study_live(
    resource: str,
    namespace: str | None,
    port: int | str,
    requests: Sequence[Request],
    headers_from: list[Written],
) -> tuple[Study, str | None]:
    """Also gives its health path. `port` is the container's."""
    scrubber, secret, near = Scrubber(), secrets.token_urlsafe(24), free_port()
    environment = {
        **os.environ,
        **local_variables(map(HeaderSource.model_validate, headers_from), os.environ),
    }
    async with contextlib.AsyncExitStack() as held:
        children = Children(Path(held.enter_context(tempfile.TemporaryDirectory())), scrubber)
        held.push_async_callback(children.end_all)
        load, _ = await start_load(children, "locust.load", secret, environment)
        there = ["--namespace", namespace] if namespace else []
        await _forward(children, ["kubectl", *there, "port-forward", resource, f"{near}:{port}"], near)
        held.push_async_callback((client := ControlClient(Credentials(secret=secret))).close)
        settings = {"deadline": format_duration(PATIENCE), "headersFrom": headers_from}
        sender = Sender(client, scrubber, load, url_of(near), settings)
        await held.enter_async_context(sender.connected())
        if requests:
            found = await study(requests, sender)
        else:
            found, _ = await study_described(partial(browsing.document_at, sender.agent_url), sender)
        return found, await browsing.health_path(sender.agent_url)


async def _forward(children: Children, command: list[str], near: int) -> None:
    try:
        forward = await children.start("port-forward", command, os.environ, Path.cwd())
    except OSError as error:
        raise CannotRun(f"kubectl cannot be run: {error.strerror}. It is needed to reach the pod.") from None
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_FORWARD_SECONDS):
            while not (await asyncio.wait([forward.ended], timeout=0.05))[0]:
                if await loopback.accepts_connections(near):
                    return
    raise CannotRun(f"`{' '.join(command)}` did not reach the pod. {forward.output.tail()}")
