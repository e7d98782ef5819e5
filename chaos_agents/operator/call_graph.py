"""Finds the Services that a campaign's agents call, from the addresses in their pods and routes."""

import contextlib
import re
from collections.abc import Iterator

from chaos_agents.base.model import SETUP_VARIABLE
from chaos_agents.control.setup import ORIGINAL_PREFIX
from chaos_agents.spec.selector import Selector
from chaos_agents.stages.kubernetes import pods
from chaos_agents.stages.kubernetes.api import Api, ApiError, path_of
from chaos_agents.stages.kubernetes.names import Manifest

_LABEL = r"[a-z]([a-z0-9-]*[a-z0-9])?"
_SERVICE_HOST = re.compile(rf"(?P<name>{_LABEL})(\.(?P<namespace>[a-z0-9-]+)(\.svc(\.[a-z0-9.-]*)?)?)?")
_HOST = r"[a-z][a-z0-9.-]{0,252}"
_IN_AN_ADDRESS = re.compile(rf"://(?:[^/@\s\"]{{0,256}}@)?({_HOST})|(?:^|,)({_HOST}):[0-9]+(?=$|[,/])")
_PROXIED_HOSTS = re.compile(r'"hosts":\{([^}]*)\}')
_MOST_HOSTS = 100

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
    spec = manifest["spec"] if manifest else {}
    selects_pods = spec.get("selector") and spec.get("type") != "ExternalName"
    return (service[0], spec["selector"]) if selects_pods else None


def hosts_in(pod: Manifest) -> set[str]:
    """The hosts that its manifest states in variables and routes, so none from a ConfigMap or Secret."""
    hosts: set[str] = set()
    for container in (*pod["spec"]["containers"], *pod["spec"].get("initContainers", [])):
        for variable in container.get("env", []):
            name, value = variable["name"], variable.get("value", "").lower()
            hosts.update(url or pair for url, pair in _IN_AN_ADDRESS.findall(value))
            is_a_host = name.startswith(ORIGINAL_PREFIX) or name.endswith("HOST")
            if is_a_host and re.fullmatch(_HOST, value):
                hosts.add(value)
            if name == SETUP_VARIABLE and (proxied := _PROXIED_HOSTS.search(value)):
                hosts.update(re.findall(f':"({_HOST})', proxied[1]))
    return hosts


async def survey(
    api: Api, namespace: str, selector: Selector
) -> tuple[list[dict[str, str]], dict[str, Callee | None]]:
    """The labels of a campaign's pods, and what those call, also by way of other pods of their namespace."""

    async def selected(by: str) -> list[Manifest]:
        return [pod async for pod in api.items(path_of("pods", namespace), labelSelector=by)]

    targets: list[Manifest] = []
    callees: dict[str, Callee | None] = {}
    with _unless_forbidden():
        targets = list(filter(pods.is_target, await selected(str(selector))))
    unseen = {host for pod in targets for host in hosts_in(pod)}
    while unseen and len(callees) < _MOST_HOSTS:
        host = unseen.pop()
        callees[host] = None
        with _unless_forbidden():
            callee = callees[host] = await callee_at(api, host, namespace)
            # What another team's pods call is not this one's to know.
            if callee and callee[0] == namespace:
                for pod in await selected(",".join(map("=".join, callee[1].items()))):
                    unseen |= hosts_in(pod) - callees.keys()
    # Replicas mostly have the same labels.
    labels = {frozenset(pods.labels_of(pod).items()) for pod in targets}
    return list(map(dict, labels)), callees


@contextlib.contextmanager
def _unless_forbidden() -> Iterator[None]:
    """The operator may have no rights in a namespace. For the campaign's own, the preflight says so."""
    try:
        yield
    except ApiError as error:
        if error.is_temporary:
            raise
