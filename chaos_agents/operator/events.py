"""Tells the outside of a run: Kubernetes Events, and the notification at its end.

More people may read these than may read the campaign, so they hold names and counts, and no findings.
"""

import asyncio
import contextvars
import logging
import ssl
import time
from collections import Counter

import httpx
import kopf

from chaos_agents.checks.findings import count
from chaos_agents.history.events import CycleEnded, CycleStarted, Event, Notice
from chaos_agents.spec.campaign import GROUP, VERSION
from chaos_agents.spec.crd import KIND
from chaos_agents.spec.status import CampaignStatus, Verdict
from chaos_agents.stages.kubernetes.manifests import Owner
from chaos_agents.stages.kubernetes.names import Manifest

_log = logging.getLogger(__name__)

_MOST_UNSENT = 1000
# For each namespace, so that one team's flood neither fills kopf's queue nor crowds out another's Events.
_MOST_EVENTS_A_MINUTE = 600
# kopf cannot say when its queue is empty.
_POSTING_SECONDS = 1.0
_NOTIFY_SECONDS = 10
# Later cycles of a long repeat would flood the API server. They are told of only where they do not settle.
_CYCLES_TOLD = 3
_NOTIFY_PAUSES = (0, 2, 10)


def event_for(event: Event) -> tuple[str, str, bool] | None:
    """The reason, the message, and whether it is a warning."""
    if isinstance(event, CycleStarted) and event.cycle < _CYCLES_TOLD:
        faults = (
            ", ".join(f"{name} on {count(len(pods), 'pod')}" for name, pods in event.armed.items())
            or "no fault"
        )
        return "StepStarted", f"{event.step}, cycle {event.cycle + 1}: {faults}", False
    if isinstance(event, CycleEnded) and not event.settled:
        return "StepUnsettled", f"{event.step}, cycle {event.cycle + 1}: {event.cause}", True
    if isinstance(event, CycleEnded) and event.cycle < _CYCLES_TOLD:
        return "StepEnded", f"{event.step}, cycle {event.cycle + 1}: no fault is left", False
    if isinstance(event, Notice) and event.kind != "plan":
        return event.kind[0].upper() + event.kind[1:], event.message, event.kind.startswith("ghost")
    return None


def notification(owner: Owner, status: CampaignStatus) -> Manifest:
    """Chat services show `text`."""
    failed = ", ".join(name for name, verdict in status.checks.items() if verdict == "fail")
    text = f"Run {status.number} of the campaign {owner} is {status.phase.lower()}: {status.verdict}"
    shown = {"number", "phase", "verdict", "checks", "tasks", "fired", "started_at", "finished_at"}
    return {
        "text": f"{text} ({failed})" if failed else text,
        "namespace": owner.namespace,
        "campaign": owner.name,
        **status.model_dump(mode="json", include=shown),
    }


class EventRecorder:
    """Posts Kubernetes Events through kopf, and notifications from a background queue."""

    def __init__(self, notify_url: str, notify_on: list[Verdict]) -> None:
        self._notify_url = notify_url
        self._notify_on = notify_on
        self._notifications: asyncio.Queue[Manifest] = asyncio.Queue()
        self._handler: contextvars.Context | None = None
        self._posted: Counter[str] = Counter()
        self._minute = 0.0
        self._posted_at = 0.0

    def attach(self) -> None:
        """Call it from a kopf handler. kopf finds its queue in that context, which other tasks lack."""
        if self._handler is None:
            self._handler = contextvars.copy_context()

    def record(self, owner: Owner, reason: str, message: str, is_warning: bool = False) -> None:
        now = time.monotonic()
        if now // 60 != self._minute:
            self._minute = now // 60
            self._posted.clear()
        self._posted[owner.namespace] += 1
        if self._handler is not None and self._posted[owner.namespace] <= _MOST_EVENTS_A_MINUTE:
            self._posted_at = now
            campaign: kopf.RawBody = {
                "apiVersion": f"{GROUP}/{VERSION}",
                "kind": KIND,
                "metadata": {"namespace": owner.namespace, "name": owner.name, "uid": owner.uid},
            }
            post = kopf.warn if is_warning else kopf.info
            self._handler.run(post, kopf.Body(campaign), reason=reason, message=message)

    def record_verdict(self, owner: Owner, status: CampaignStatus) -> None:
        if status.verdict is None:
            self.record(owner, "DryRun", "The dry run found nothing in the way; see status.plan")
            return
        told = notification(owner, status)
        self.record(owner, status.verdict.capitalize(), told["text"], status.verdict != "pass")
        if status.crash_looping:
            self.record(owner, "CrashLooping", status.crash_loop_note, is_warning=True)
        is_wanted = self._notify_url and status.verdict in self._notify_on
        if is_wanted and self._notifications.qsize() < _MOST_UNSENT:
            self._notifications.put_nowait(told)

    async def serve(self) -> None:
        async with httpx.AsyncClient(verify=ssl.create_default_context(), timeout=None) as client:
            while told := await self._notifications.get():
                for pause in _NOTIFY_PAUSES:
                    await asyncio.sleep(pause)
                    if not (cause := await self._post(client, told)):
                        break
                    _log.warning("The notification for %s failed: %s", told["campaign"], cause)
                self._notifications.task_done()

    async def finish(self) -> None:
        await asyncio.sleep(self._posted_at + _POSTING_SECONDS - time.monotonic())
        await self._notifications.join()

    async def _post(self, client: httpx.AsyncClient, told: Manifest) -> str:
        try:
            async with asyncio.timeout(_NOTIFY_SECONDS):
                reply = await client.post(self._notify_url, json=told)
        except (httpx.HTTPError, httpx.InvalidURL, TimeoutError, ValueError) as error:
            return type(error).__name__  # Its text would hold the URL, which is a credential.
        return "" if reply.is_success else f"status {reply.status_code}"
