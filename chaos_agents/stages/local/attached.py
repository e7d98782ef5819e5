"""Agents and shims that were running before the run, and go on after it."""

import asyncio
from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

from chaos_agents.base.errors import BadInput, CannotRun
from chaos_agents.engine.stage import Instance
from chaos_agents.spec.campaign import Target
from chaos_agents.spec.local_agents import Running

SECRET_VARIABLE = "CHAOS_AGENTS_SECRET"
_SHORTEST_SECRET = 16
_CONNECT_SECONDS = 3


def shared_secret(environment: Mapping[str, str]) -> str:
    secret = environment.get(SECRET_VARIABLE, "").strip()
    if len(secret) < _SHORTEST_SECRET or not (secret.isascii() and secret.isprintable()):
        raise BadInput(
            f"{SECRET_VARIABLE} must hold the same secret of at least {_SHORTEST_SECRET} ASCII characters for"
            f" the shims and the run; try `export {SECRET_VARIABLE}=$(openssl rand -hex 16)`"
        )
    return secret


def attached_instances(services: Sequence[Running], target: Target) -> list[Instance]:
    """They count as ready. Whether the agent is healthy, its shim says."""
    return [
        Instance(
            name=f"{service.name}-{number}",
            control_url=shim,
            ready=True,
            entry_url=service.url
            if service.name == target.service.name and len(service.shims) == 1
            else None,
        )
        for service in services
        if target.selector.selects(service.labels)
        for number, shim in enumerate(service.shims, 1)
    ]


async def check_listening(instances: Sequence[Instance]) -> None:
    for instance in instances:
        url = urlsplit(instance.control_url or "")
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                _, writer = await asyncio.open_connection(url.hostname, url.port or 80)
        except OSError:
            raise CannotRun(
                f"Nothing listens at {url.netloc}; start `chaos-agents shim` for {instance.name}."
            ) from None
        writer.close()
