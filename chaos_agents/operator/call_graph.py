"""Finds the Services that a run's agents call, from the hosts of their routes."""

import re

from chaos_agents.stages.kubernetes.api import Api, path_of

_LABEL = r"[a-z]([a-z0-9-]*[a-z0-9])?"
_SERVICE_HOST = re.compile(rf"(?P<name>{_LABEL})(\.(?P<namespace>[a-z0-9-]+)(\.svc(\.[a-z0-9.-]*)?)?)?")

Callee = tuple[str, dict[str, str]]
"""A Service's namespace and selector."""


def service_of(host: str, own_namespace: str) -> tuple[str, str] | None:
    """The namespace and name that the cluster's DNS would take the host for."""
    found = _SERVICE_HOST.fullmatch(host.lower())
    return (found["namespace"] or own_namespace, found["name"]) if found else None


async def callee_at(api: Api, host: str, own_namespace: str) -> Callee | None:
    if (service := service_of(host, own_namespace)) is None:
        return None
    manifest = await api.find(path_of("services", *service))
    selector = manifest["spec"].get("selector") if manifest else None
    return (service[0], selector) if selector else None
