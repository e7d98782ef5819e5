"""Shows the shim the CAs that the agent trusts, since the shim now makes the agent's calls."""

from collections.abc import Mapping
from pathlib import PurePosixPath

from chaos_agents.base.errors import BadInput
from chaos_agents.control.proxying import TRUST_VARIABLES
from chaos_agents.protocols.stores.catalog import UNPARSED, is_store
from chaos_agents.spec.store_urls import files_named
from chaos_agents.spec.wiring import Route
from chaos_agents.stages.kubernetes.names import Manifest
from chaos_agents.stages.kubernetes.variables import written_value

_SOURCES = PurePosixPath("/chaos-agents/trust-source")
_TLS_FILES = PurePosixPath("/chaos-agents/tls-files")


def share_trust(agent: Manifest) -> tuple[dict[str, str], list[Manifest]]:
    """Each variable's path in the shim, and the mounts for those."""
    return _share(agent, {name: written_value(agent, name) or "" for name in TRUST_VARIABLES}, _SOURCES)


def share_tls_files(agent: Manifest, routes: Mapping[str, Route]) -> tuple[dict[str, str], list[Manifest]]:
    """The same for each file that the URL of a Redis or Postgres route names for TLS."""
    named = {
        path: name
        for name, route in routes.items()
        if route.env and route.protocol != UNPARSED and is_store(route.protocol)
        for path in files_named(_url_of(agent, route))
    }
    paths, mounts = _share(agent, {path: path for path in named}, _TLS_FILES)
    if missing := sorted(named.keys() - paths.keys()):
        raise BadInput(
            f"routes.{named[missing[0]]}: the shim cannot read {missing[0]}, which is in the agent's image; "
            "mount it from a ConfigMap or a Secret"
        )
    return paths, mounts


def _url_of(agent: Manifest, route: Route) -> str:
    """Its password may be a reference."""
    values = [entry.get("value", "") for entry in agent.get("env", []) if entry["name"] == route.env]
    return values[-1] if values else route.default or ""


def _share(
    agent: Manifest, wanted: Mapping[str, str], folder: PurePosixPath
) -> tuple[dict[str, str], list[Manifest]]:
    paths: dict[str, str] = {}
    mounts: dict[str, Manifest] = {}
    for name, value in wanted.items():
        path = PurePosixPath(agent.get("workingDir", ""), value)
        holders = [each for each in agent.get("volumeMounts", []) if path.is_relative_to(each["mountPath"])]
        holder = max(holders, key=lambda mount: len(mount["mountPath"]), default=None)
        if value and holder and "subPathExpr" not in holder:
            own = {key: holder[key] for key in ("name", "subPath") if key in holder}
            place = {"mountPath": str(folder / str(len(mounts))), "readOnly": True}
            mount = mounts.setdefault(holder["mountPath"], own | place)
            paths[name] = str(mount["mountPath"] / path.relative_to(holder["mountPath"]))
    return paths, list(mounts.values())
