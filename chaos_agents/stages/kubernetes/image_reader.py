"""The init containers that show the shim what the agent's image sets. See shim/image_variables.py."""

import copy

from chaos_agents.stages.kubernetes.containers import Workload, own_container
from chaos_agents.stages.kubernetes.names import Manifest

FOLDER = "/chaos-agents/image"
VOLUME = "chaos-agents-image"
_OF_THE_AGENT = (
    "image",
    "imagePullPolicy",
    "workingDir",
    "env",
    "envFrom",
    "volumeMounts",
    "securityContext",
)


def reader_containers(agent: Manifest, workload: Workload, probe_mount: Manifest | None) -> list[Manifest]:
    """`agent` is the container as its owner wrote it. None of its image's own programs is run."""
    mount = {"name": VOLUME, "mountPath": FOLDER}
    tools = own_container("chaos-agents-tools", ["chaos_agents.shim.image_variables", FOLDER], workload)
    reader = copy.deepcopy({key: agent[key] for key in _OF_THE_AGENT if key in agent})
    # A library that the image preloads may not fit ours.
    env = [entry for entry in reader.get("env", []) if entry["name"] != "LD_PRELOAD"]
    reader |= {
        "name": "chaos-agents-image-reader",
        "command": [
            *(f"{FOLDER}/ld.so", "--library-path", FOLDER, f"{FOLDER}/sh", f"{FOLDER}/read.sh"),
            *(FOLDER, probe_mount["mountPath"] if probe_mount else ""),
        ],
        "env": [*env, {"name": "LD_PRELOAD", "value": ""}],
        "resources": workload.resources,
        "volumeMounts": [*reader.get("volumeMounts", []), mount, *filter(None, [probe_mount])],
    }
    return [tools | {"volumeMounts": [mount]}, reader]
