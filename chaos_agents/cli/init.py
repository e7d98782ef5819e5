"""`chaos-agents init`: reads a workload or a command, and writes its wiring and a first campaign."""

import asyncio
import os
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from chaos_agents.base.errors import BadInput
from chaos_agents.base.model import RESOURCE_NAME_PATTERN
from chaos_agents.cli import starter
from chaos_agents.cli.output import say
from chaos_agents.spec.campaign import GROUP, VERSION
from chaos_agents.spec.files import documents_in, parse_pod_wiring
from chaos_agents.spec.yaml_text import write_document
from chaos_agents.stages.kubernetes.names import ENABLED, Manifest

_LIVE = re.compile(r"(?i)(?:deploy|deployments?)(?:\.apps)?/(.+)")
_CAMPAIGN = """\
apiVersion: {api}
kind: FaultCampaign
metadata:
{metadata}spec:
  target:
{target}  load:
    rate: 1                 # tasks started a second
    deadline: 60s           # a task with no outcome by then is a hang
    tasks:
      - name: known-answer
        request:            # EDIT: a request that your agent takes
          path: /ask
          json:
            # The marker ties the agent's own calls to this task.
            question: $(question) Reference $(task.marker).
        reply:              # EDIT: where the answer is
          answerAt: $.answer
        expect:
          - states: $(answer)   # a name, or a list of accepted names; for a figure, use number
        cases:              # EDIT: questions whose answers you know, and that need the agent's tools
          - {{question: "What is the capital of France?", answer: Paris}}
  baseline: {{tasks: 20}}
  # `chaos-agents faults` lists more faults. Start with those that a sound agent survives.
{steps}"""


def initialise(source: Sequence[str], name: str | None, namespace: str | None, routes: Sequence[str]) -> None:
    if odd := [route for route in routes if not re.fullmatch(r"[A-Za-z_]\w*", route, re.ASCII)]:
        raise BadInput(f"--route {odd[0].partition('=')[0]}: give only a variable's name, such as SEARCH_URL")
    live = _LIVE.fullmatch(source[0]) if not Path(source[0]).exists() else None
    is_file = source[0].lower().endswith((".yaml", ".yml", ".json"))
    if len(source) > 1 or not (live or is_file):
        if namespace:
            raise BadInput("--namespace is for a workload, and this is a command; remove it")
        return _from_command(source, name, routes)
    if live and not is_file:
        manifests = asyncio.run(_read_live(live[1], namespace))
    else:
        manifests = [document.data for document in documents_in(Path(source[0]))]
    try:
        manifests = _unlisted(manifests)
        workload = starter.choose_workload(source[0], manifests, name)
        services = [each for each in manifests if each.get("kind") == "Service"]
        proposal = starter.for_workload(workload, services, routes)
    except (LookupError, TypeError, AttributeError) as error:
        lack = f"it has no {error}" if isinstance(error, KeyError) else "a field has the wrong type"
        raise BadInput(f"{source[0]}: {lack}; check it with `kubectl apply --dry-run=server`") from None
    return _from_workload(workload, proposal, namespace or workload["metadata"].get("namespace"))


def _unlisted(documents: list[Any]) -> list[Manifest]:
    """`kubectl get -o yaml` wraps several objects in a List."""
    objects = (each for each in documents if isinstance(each, dict))
    return [item for each in objects for item in (each["items"] if each.get("kind") == "List" else [each])]


async def _read_live(name: str, namespace: str | None) -> list[Manifest]:
    # The Kubernetes client is slow to import.
    from chaos_agents.cli.connection import checked_namespace
    from chaos_agents.stages.kubernetes.api import Api, path_of

    if not re.fullmatch(RESOURCE_NAME_PATTERN, name):
        raise BadInput(f"{name} is no Deployment's name; give one that `kubectl get deployments` shows")
    api = await Api.from_kubeconfig()
    try:
        where = checked_namespace(namespace or api.namespace)
        if not (workload := await api.find(path_of("deployments", where, name))):
            raise BadInput(f"The namespace {where} has no Deployment {name}; see `kubectl get deployments`")
        services = (await api.get(path_of("services", where)))["items"]
        return [workload, *(service | {"kind": "Service"} for service in services)]
    finally:
        await api.close()


def _from_command(command: Sequence[str], name: str | None, routes: Sequence[str]) -> None:
    proposal, agents = starter.for_command(command, name, os.environ, routes)
    campaign, local = f"{proposal.name}-campaign.yaml", f"{proposal.name}-local.yaml"
    _write({local: write_document(agents), campaign: _campaign(proposal, None)})
    _advise(proposal, campaign, f"chaos-agents run {campaign} --local {local}")


def _from_workload(workload: Manifest, proposal: starter.Proposal, namespace: str | None) -> None:
    campaign, patch = f"{proposal.name}-campaign.yaml", f"{proposal.name}-wiring.yaml"
    annotation = write_document(proposal.wiring)
    parse_pod_wiring(f"the wiring of {proposal.name}", annotation)
    _write({patch: write_document(starter.patch_for(annotation)), campaign: _campaign(proposal, namespace)})
    there, resource = (
        f" -n {namespace}" if namespace else "",
        f"{workload['kind'].lower()}/{workload['metadata']['name']}",
    )
    wiring = (
        f"kubectl label namespace {namespace or 'NAMESPACE'} {ENABLED}=true",
        f"kubectl{there} patch {resource} --patch-file {patch}    # restarts its pods",
        f"kubectl{there} rollout status {resource}",
    )
    _advise(proposal, campaign, f"chaos-agents run {campaign}", *wiring)


def _campaign(proposal: starter.Proposal, namespace: str | None) -> str:
    def block(data: object, depth: int) -> str:
        return textwrap.indent(write_document(data), " " * depth)

    return _CAMPAIGN.format(
        api=f"{GROUP}/{VERSION}",
        metadata=block({"name": proposal.name} | ({"namespace": namespace} if namespace else {}), 2),
        target=block(proposal.target, 4),
        steps=block({"steps": starter.steps_for(proposal)}, 2),
    )


def _write(files: dict[str, str]) -> None:
    if taken := [name for name in files if Path(name).exists()]:
        raise BadInput(f"{taken[0]}: it is already there; move it, or run this in another folder")
    try:
        for name, content in files.items():
            Path(name).write_text(content, encoding="utf-8")
    except OSError as error:
        raise BadInput(f"{error.filename}: {error.strerror}; run this in a folder you can write to") from None
    say(f"Wrote {' and '.join(files)}.")


def _advise(proposal: starter.Proposal, campaign: str, run: str, *first: str) -> None:
    routes = ", ".join(f"{route} ({variable})" for route, variable in proposal.wiring["routes"].items())
    say(f"Routes: {routes}" if routes else "It shows no URL in a variable; add `routes` to its wiring.")
    for advice in proposal.advice:
        say(advice)
    say(f"\nEdit the lines marked EDIT in {campaign}. Then:")
    for command in (*first, f"{run} --smoke", run):
        say(f"  {command}")
