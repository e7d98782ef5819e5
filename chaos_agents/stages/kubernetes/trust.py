"""Shows the shim the CAs that the agent trusts, since the shim now makes the agent's calls."""

from pathlib import PurePosixPath

from chaos_agents.control.proxying import TRUST_VARIABLES
from chaos_agents.stages.kubernetes.names import Manifest
from chaos_agents.stages.kubernetes.variables import written_value

_SOURCES = PurePosixPath("/chaos-agents/trust-source")


def share_trust(agent: Manifest) -> tuple[dict[str, str], list[Manifest]]:
    """Each variable's path in the shim, and the mounts for those."""
    paths: dict[str, str] = {}
    mounts: dict[str, Manifest] = {}
    for variable in TRUST_VARIABLES:
        value = written_value(agent, variable)
        path = PurePosixPath(agent.get("workingDir", ""), value or "")
        holders = [each for each in agent.get("volumeMounts", []) if path.is_relative_to(each["mountPath"])]
        holder = max(holders, key=lambda mount: len(mount["mountPath"]), default=None)
        if value and holder and "subPathExpr" not in holder:
            own = {key: holder[key] for key in ("name", "subPath") if key in holder}
            place = {"mountPath": str(_SOURCES / str(len(mounts))), "readOnly": True}
            mount = mounts.setdefault(holder["mountPath"], own | place)
            paths[variable] = str(mount["mountPath"] / path.relative_to(holder["mountPath"]))
    return paths, list(mounts.values())
