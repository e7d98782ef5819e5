"""Agents and shims that were running before the run, and go on after it."""

from collections.abc import Mapping, Sequence

from chaos_agents.base.errors import BadInput, CannotRun
from chaos_agents.control.client import ControlClient, ControlError, Credentials
from chaos_agents.engine.stage import Instance
from chaos_agents.spec.campaign import Target
from chaos_agents.spec.local_agents import Running

SECRET_VARIABLE = "CHAOS_AGENTS_SECRET"
_SHORTEST_SECRET = 16
_CAUSES = {
    0: "nothing answers there; start `chaos-agents shim`",
    401: f"it refuses this secret; give the shim and the run the same {SECRET_VARIABLE}",
    410: "",
}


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


async def check_shims(instances: Sequence[Instance], secret: str) -> None:
    client = ControlClient(Credentials(secret))
    try:
        for instance in instances:
            if cause := await _why_no_shim(client, instance.control_url or ""):
                raise CannotRun(
                    f"The shim of {instance.name} at {instance.control_url} cannot be used: {cause}."
                )
    finally:
        await client.close()


async def _why_no_shim(client: ControlClient, url: str) -> str:
    """Asking for the events of a session that never was changes nothing, and only a shim says it is gone."""
    try:
        await client.send("GET", f"{url}/sessions/none/events")
    except ControlError as error:
        if error.status in _CAUSES:
            return _CAUSES[error.status]
    return "something else answers there; list the shim's control port under `shims`"
