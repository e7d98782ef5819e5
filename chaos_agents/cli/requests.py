"""Asks something of a campaign in a cluster, and waits until the operator has done it."""

import asyncio
from collections.abc import Awaitable, Callable

from chaos_agents.base.errors import BadInput, CannotRun
from chaos_agents.cli.connection import annotate, checked_namespace, find_campaign, in_cluster, status_when
from chaos_agents.cli.output import say
from chaos_agents.engine.progress import APPROVAL, PAUSED
from chaos_agents.operator.actions import why_not_approvable
from chaos_agents.spec.status import CampaignStatus
from chaos_agents.stages.kubernetes.api import Api, ApiError, path_of
from chaos_agents.stages.kubernetes.manifests import Owner
from chaos_agents.stages.kubernetes.names import AGAIN, APPROVE, HALT, OPERATOR, PAUSE, STOP, Manifest

_ANSWER_SECONDS = 120


class _Campaign:
    def __init__(self, api: Api, manifest: Manifest) -> None:
        self.owner = Owner.of(manifest)
        self.manifest = manifest
        self.status = CampaignStatus.of(manifest)
        self.is_idle = self.status is not None and (self.status.is_final or self.status.phase == "Scheduled")
        self._api = api

    async def ask(
        self, annotation: str, value: str | None, is_done: Callable[[CampaignStatus], object]
    ) -> CampaignStatus:
        await annotate(self._api, self.owner, annotation, value)
        try:
            return await asyncio.wait_for(status_when(self._api, self.owner, is_done), _ANSWER_SECONDS)
        except TimeoutError:
            cause = f"the operator has not acted on it within {_ANSWER_SECONDS}s"
            raise CannotRun(f"The request stands, but {cause}; see `chaos-agents doctor`.") from None


def _with_campaign(name: str, namespace: str | None, request: Callable[[_Campaign], Awaitable[str]]) -> None:
    async def work(api: Api) -> str:
        return await request(_Campaign(api, await find_campaign(api, name, namespace)))

    say(in_cluster(work))


def _activity(status: CampaignStatus) -> str:
    return status.step.activity if status.step else ""


def stop(name: str, namespace: str | None) -> None:
    async def request(campaign: _Campaign) -> str:
        if campaign.is_idle:
            return f"No run of {campaign.owner} is under way."
        status = await campaign.ask(
            STOP, "true", lambda status: status.is_final or status.phase == "Scheduled"
        )
        later = f" The next is at {status.next_run_at}, unless you pause it." if status.next_run_at else ""
        kept = (
            f" Get it with `chaos-agents fetch {name} -n {campaign.owner.namespace}`." if status.run else ""
        )
        return f"Run {status.number} of {campaign.owner} has ended, and no fault is on.{kept}{later}"

    _with_campaign(name, namespace, request)


def pause(name: str, namespace: str | None) -> None:
    async def request(campaign: _Campaign) -> str:
        if campaign.is_idle and "schedule" not in campaign.manifest["spec"]:
            return f"No run of {campaign.owner} is under way."
        await campaign.ask(PAUSE, "true", lambda status: status.phase != "Running")
        return f"{campaign.owner} is paused, and no fault is on."

    _with_campaign(name, namespace, request)


def resume(name: str, namespace: str | None) -> None:
    async def request(campaign: _Campaign) -> str:
        status = await campaign.ask(PAUSE, None, lambda status: _activity(status) != PAUSED)
        still = f" {status.message}" if _activity(status) == APPROVAL else ""
        return f"The pause of {campaign.owner} is lifted.{still}"

    _with_campaign(name, namespace, request)


def approve(name: str, step: str, namespace: str | None) -> None:
    def has_passed(status: CampaignStatus) -> bool:
        return not (status.step and (status.step.name, status.step.activity) == (step, APPROVAL))

    async def request(campaign: _Campaign) -> str:
        if cause := why_not_approvable(campaign.manifest, step):
            raise BadInput(cause)
        await campaign.ask(APPROVE, step, has_passed)
        return f"The step {step} of {campaign.owner} has its go-ahead."

    _with_campaign(name, namespace, request)


def again(name: str, namespace: str | None) -> None:
    async def request(campaign: _Campaign) -> str:
        if not campaign.is_idle or not (before := campaign.status):
            raise BadInput(f"A run of {campaign.owner} is under way; wait for it, or stop it")
        status = await campaign.ask(
            AGAIN,
            "true",
            lambda status: status.number > before.number and (status.message or status.is_final),
        )
        if status.phase in ("Interrupted", "Invalid"):
            raise CannotRun(f"Run {status.number} of {campaign.owner} ended at once. {status.message}")
        follow = f"chaos-agents watch {name} -n {campaign.owner.namespace}"
        return f"Run {status.number} of {campaign.owner} has been taken up. Follow it with `{follow}`."

    _with_campaign(name, namespace, request)


def halt(namespace: str, *, lift: bool) -> None:
    async def work(api: Api) -> str:
        # A switch in another namespace would stop nothing, and say nothing.
        if not await api.find(path_of("services", checked_namespace(namespace), OPERATOR)):
            raise BadInput(
                f"The namespace {namespace} has no operator; name its own with --operator-namespace"
            )
        if lift:
            await api.delete(path_of("configmaps", namespace, HALT), {})
            return "The stop switch is off. No run that it stopped starts again by itself."
        try:
            switch = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": HALT}}
            await api.create(path_of("configmaps", namespace), switch)
        except ApiError as error:
            if error.status != 409:
                raise
        return "The stop switch is on: every run ends now, and none starts until `chaos-agents halt --lift`."

    say(in_cluster(work))
