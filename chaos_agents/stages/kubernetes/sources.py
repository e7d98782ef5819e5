"""The Secrets and ConfigMaps that a campaign names. Each must opt in, since whoever may apply a campaign
could otherwise read any of them through its run."""

import asyncio
import base64

from chaos_agents.base.errors import BadInput, suggest
from chaos_agents.base.value_source import KeyOf
from chaos_agents.spec.campaign import FaultCampaign
from chaos_agents.spec.cases import CaseFile, with_cases
from chaos_agents.spec.sources import READABLE, named_sources
from chaos_agents.stages.kubernetes.api import Api, ApiError, path_of
from chaos_agents.stages.kubernetes.names import Manifest

# The operator has no use for a Secret's data: the kubelet hands it to the load.
_METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"


async def resolve_sources(api: Api, namespace: str, campaign: FaultCampaign) -> FaultCampaign:
    """The campaign with the cases of its ConfigMaps. Raises `BadInput` for what it may not or cannot use."""
    load = campaign.spec.load
    for name, source in named_sources(load.header_sources, campaign.spec.store_sources):
        if not source.secret:
            fix = "add `secret: {name: NAME, key: KEY}` for a cluster"
            raise BadInput(f"{name} comes only from a variable; {fix}")
        await _opted_in(api, namespace, "Secret", source.secret.name)
    files: dict[KeyOf | None, CaseFile] = {}
    for task in load.tasks:
        if task.cases_from and not task.cases_from.config_map:
            fix = "start it with `chaos-agents run`, which reads the file, or name a configMap"
            raise BadInput(f"The task {task.name} takes its cases from a file; {fix}")
        if task.cases_from and (wanted := task.cases_from.config_map):
            files[wanted] = _file_in(await _opted_in(api, namespace, "ConfigMap", wanted.name), wanted)
    if files:
        name = campaign.metadata.name
        campaign = await asyncio.to_thread(with_cases, name, campaign, lambda each: files[each.config_map])
    if recording := campaign.spec.recording_from:
        if not (wanted := recording.config_map):
            fix = "add `configMap: {name: NAME, key: KEY}` for a cluster"
            raise BadInput(f"recordingFrom names only a file; {fix}")
        recording.read(*_file_in(await _opted_in(api, namespace, "ConfigMap", wanted.name), wanted))
    return campaign


async def _opted_in(api: Api, namespace: str, kind: str, name: str) -> Manifest:
    path = path_of(f"{kind.lower()}s", namespace, name)
    try:
        manifest = await (api.get_as(path, _METADATA_ONLY) if kind == "Secret" else api.get(path))
    except ApiError as error:
        if error.status == 403:
            value = "rbac.secrets" if kind == "Secret" else "rbac.configMaps"
            fix = f"add {namespace}/{name} to the chart's {value}"
            raise BadInput(f"The operator may not use the {kind} {name}; {fix}") from None
        if error.status != 404:
            raise
        manifest = {}
    # One message for both, which does not tell whether an object exists that has not opted in.
    if manifest.get("metadata", {}).get("labels", {}).get(READABLE) != "true":
        command = f"kubectl label {kind.lower()} {name} -n {namespace} {READABLE}=true"
        raise BadInput(f"No {kind} {name} has opted in; make it, and run `{command}`")
    return manifest


def _file_in(config_map: Manifest, wanted: KeyOf) -> CaseFile:
    text, binary = config_map.get("data", {}), config_map.get("binaryData", {})
    name = f"configmap/{wanted.name}/{wanted.key}"
    if wanted.key in text:
        return CaseFile(name, text[wanted.key].encode())
    if wanted.key in binary:
        return CaseFile(name, base64.b64decode(binary[wanted.key]))
    fix = suggest(wanted.key, [*text, *binary])
    raise BadInput(f"The ConfigMap {wanted.name} has no key {wanted.key}; {fix}")
