"""Shows the shim the agent's variables that may hold credentials, so that a run can mask them.

The webhook reads no Secret. It copies references, and the kubelet resolves them for the shim.
"""

from chaos_agents.base.credentials import is_credential
from chaos_agents.control.setup import AGENT_PREFIX, AGENT_SECRET_PREFIX
from chaos_agents.stages.kubernetes.names import Manifest

_BY_REFERENCE = ("secretKeyRef", "configMapKeyRef")


def credential_variables(agent: Manifest) -> tuple[list[Manifest], list[Manifest]]:
    """The shim's `env` and `envFrom`. Each reference is optional, so that none can hold the shim up."""
    env: dict[str, Manifest] = {}
    for entry in agent.get("env", []):
        name, value, source = entry["name"], entry.get("value", ""), entry.get("valueFrom", {})
        if kind := next((each for each in _BY_REFERENCE if each in source), None):
            prefix = AGENT_SECRET_PREFIX if kind == "secretKeyRef" else AGENT_PREFIX
            env[name] = {"name": prefix + name, "valueFrom": {kind: source[kind] | {"optional": True}}}
        elif value and (is_credential(name) or "@" in value or "assword" in value):
            env[name] = {"name": AGENT_PREFIX + name, "value": value}
    env_from = [
        {"prefix": prefix + source.get("prefix", ""), kind: source[kind] | {"optional": True}}
        for source in agent.get("envFrom", [])
        for kind, prefix in (("secretRef", AGENT_SECRET_PREFIX), ("configMapRef", AGENT_PREFIX))
        if kind in source
    ]
    return list(env.values()), env_from
