"""`chaos-agents init`: reads a workload or a command, and writes its wiring and a first campaign."""

import asyncio
import contextlib
import os
import re
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from chaos_agents.base.errors import BadInput, CannotRun
from chaos_agents.base.model import RESOURCE_NAME_PATTERN
from chaos_agents.cli import learning, starter
from chaos_agents.cli.output import complain, say
from chaos_agents.learning.campaign import API_VERSION, Learned, campaign_of
from chaos_agents.learning.cluster import study_live
from chaos_agents.learning.command import dns_label, name_of, read_command, read_workers
from chaos_agents.spec.files import documents_in, parse_pod_wiring
from chaos_agents.spec.sources import READABLE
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


def init(
    source: Annotated[list[str], typer.Argument(metavar="FILE | deployment/NAME | -- COMMAND...")],
    curl: learning.Curls = None,
    name: Annotated[
        str | None, typer.Option(help="The workload in the file, or a name for the command.")
    ] = None,
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", help="The workload's namespace.")
    ] = None,
    route: learning.Routes = None,
    deadline: learning.Deadline = None,
    worker: learning.Workers = None,
) -> None:
    """Write the wiring and a first campaign for a local command or a Deployment. It injects no fault."""
    initialise(source, name, namespace, route or [], curl or [], deadline, worker or [])


def initialise(
    source: Sequence[str],
    name: str | None,
    namespace: str | None,
    routes: Sequence[str],
    curls: Sequence[str] = (),
    deadline: str | None = None,
    workers: Sequence[str] = (),
) -> None:
    learning.check_routes(routes)
    seconds = learning.seconds_in("--deadline", deadline)
    live = _LIVE.fullmatch(source[0]) if not Path(source[0]).exists() else None
    is_file = source[0].lower().endswith((".yaml", ".yml", ".json"))
    if len(source) > 1 or not (live or is_file):
        if namespace:
            raise BadInput("--namespace is for a workload, and this is a command; remove it")
        name = dns_label(name) if name else name_of(source)
        return _from_command(source, name, routes, curls, deadline, workers)
    if workers:
        raise BadInput("--worker is for a command; in a cluster, add `worker: true` to the worker's wiring")
    if curls and is_file:
        raise BadInput("--curl needs an agent that runs; name it as deployment/NAME, or give its command")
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
    namespace = namespace or workload["metadata"].get("namespace")
    learning.check_absent(_cluster_files(proposal))
    learned = None
    with _unless_given(curls):
        learned = None if is_file else _learn_live(workload, proposal, namespace, curls, seconds)
    return _from_workload(workload, proposal, namespace, learned)


@contextlib.contextmanager
def _unless_given(curls: Sequence[str]) -> Iterator[None]:
    """With no request to go by, a failure to learn leaves files that are to be edited."""
    try:
        yield
    except (BadInput, CannotRun) as cause:
        if curls or isinstance(cause, learning.Interrupted):
            raise
        complain(str(cause))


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


def _from_command(
    command: Sequence[str],
    name: str,
    routes: Sequence[str],
    curls: Sequence[str],
    deadline: str | None,
    workers: Sequence[str],
) -> None:
    learning.check_absent(files := learning.local_files(name))
    (campaign, local), learned = files, None
    others = read_workers(workers, name, main := read_command(command))
    with _unless_given(curls):
        learned = learning.learn_command(command, name, curls, routes, deadline, workers)
    if learned:
        learning.write_local(learned, name)
        return say(f"\nNext: chaos-agents explore {campaign} --local {local}")
    proposal, agents = starter.for_command(main, name, os.environ, routes, others)
    learning.write_new({local: write_document(agents), campaign: _campaign(proposal, None)})
    _advise(proposal)
    return _ask_for_edits(campaign, f"chaos-agents run {campaign} --local {local}")


def _learn_live(
    workload: Manifest,
    proposal: starter.Proposal,
    namespace: str | None,
    curls: Sequence[str],
    deadline: float | None,
) -> Learned:
    requests, credentials = learning.read_requests(curls, proposal.name)
    if not (port := proposal.wiring.get("inbound") or next((each.port for each in requests), None)):
        raise BadInput(
            "No Service or container names its port; give it in a --curl, as in localhost:8000/ask"
        )
    proposal.wiring.pop("worker", None)
    proposal.wiring["inbound"], resource = port, f"deployment/{workload['metadata']['name']}"
    agent = workload["spec"]["template"]["spec"]["containers"][0]
    # In a pod that has a shim, the port's name is the shim's.
    port = next(
        (each["containerPort"] for each in agent.get("ports") or () if each.get("name") == port), port
    )
    complain(f"Forwarding a port of {resource}, to learn from its replies ...")
    found, health = learning.to_the_end(
        study_live(resource, namespace, port, requests, credentials.headers_from)
    )
    if health and "readinessProbe" not in agent:
        proposal.wiring["health"] = health
    secret = f"{proposal.name}-credentials"
    sources = [each | {"secret": {"name": secret, "key": each["env"]}} for each in credentials.headers_from]
    settings = {"headersFrom": sources} if sources else {}
    learned = campaign_of(proposal.name, proposal.target, found, settings, deadline, is_paid=True)
    learned.campaign["metadata"] |= {"namespace": namespace} if namespace else {}
    if keys := ", ".join(each["env"] for each in credentials.headers_from):
        proposal.advice.append(
            f"Put its credentials in the Secret {secret}, under {keys}. Label that {READABLE}=true,"
            " and add it to the chart's rbac.secrets."
        )
    return learned


def _cluster_files(proposal: starter.Proposal) -> tuple[Path, Path]:
    return Path(f"{proposal.name}-campaign.yaml"), Path(f"{proposal.name}-wiring.yaml")


def _from_workload(
    workload: Manifest, proposal: starter.Proposal, namespace: str | None, learned: Learned | None
) -> None:
    campaign, patch = _cluster_files(proposal)
    annotation = write_document(proposal.wiring)
    parse_pod_wiring(f"the wiring of {proposal.name}", annotation)
    if learned:
        learning.show_rows(learned.rows)
    written = write_document(learned.campaign) if learned else _campaign(proposal, namespace)
    learning.write_new({patch: write_document(starter.patch_for(annotation)), campaign: written})
    there, resource = (
        f" -n {namespace}" if namespace else "",
        f"{workload['kind'].lower()}/{workload['metadata']['name']}",
    )
    wiring = (
        f"kubectl label namespace {namespace or 'NAMESPACE'} {ENABLED}=true",
        f"kubectl{there} patch {resource} --patch-file {patch}    # restarts its pods",
        f"kubectl{there} rollout status {resource}",
    )
    _advise(proposal)
    if not learned:
        return _ask_for_edits(campaign, f"chaos-agents run {campaign}", *wiring)
    return say("\n  ".join(("\nNext:", *wiring, f"chaos-agents explore {campaign}")))


def _campaign(proposal: starter.Proposal, namespace: str | None) -> str:
    def block(data: object, depth: int) -> str:
        return textwrap.indent(write_document(data), " " * depth)

    return _CAMPAIGN.format(
        api=API_VERSION,
        metadata=block({"name": proposal.name} | ({"namespace": namespace} if namespace else {}), 2),
        target=block(proposal.target, 4),
        steps=block({"steps": starter.steps_for(proposal)}, 2),
    )


def _advise(proposal: starter.Proposal) -> None:
    written = proposal.wiring["routes"].items()
    routes = ", ".join(
        f"{name} ({route if isinstance(route, str) else route['env']})" for name, route in written
    )
    say(f"Routes: {routes}" if routes else "It shows no URL in a variable; add `routes` to its wiring.")
    for advice in proposal.advice:
        say(advice)


def _ask_for_edits(campaign: Path, run: str, *first: str) -> None:
    say(f"\nEdit the lines marked EDIT in {campaign}. Then:")
    for command in (*first, f"{run} --smoke", run):
        say(f"  {command}")
