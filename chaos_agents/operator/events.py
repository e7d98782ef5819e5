"""Tells the outside of a run: Kubernetes Events, and the notification at its end.

More people may read these than may read the campaign, so they hold names and counts, and no findings.
"""

import asyncio
import logging

import aiohttp

from chaos_agents.checks.findings import count
from chaos_agents.history.events import CycleEnded, CycleStarted, Event, Notice
from chaos_agents.operator.statuses import timestamp
from chaos_agents.spec.campaign import GROUP, VERSION
from chaos_agents.spec.crd import KIND
from chaos_agents.spec.status import CampaignStatus, Verdict
from chaos_agents.stages.kubernetes.api import Api, ApiError, path_of
from chaos_agents.stages.kubernetes.manifests import Owner
from chaos_agents.stages.kubernetes.names import OPERATOR, Manifest

_log = logging.getLogger(__name__)

_MOST_UNSENT = 1000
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
    """Posts Kubernetes Events and notifications from a background queue."""

    def __init__(self, api: Api, notify_url: str, notify_on: list[Verdict]) -> None:
        self._api = api
        self._notify_url = notify_url
        self._notify_on = notify_on
        self._events: asyncio.Queue[Manifest] = asyncio.Queue()
        self._notifications: asyncio.Queue[Manifest] = asyncio.Queue()

    def record(self, owner: Owner, reason: str, message: str, is_warning: bool = False) -> None:
        if self._events.qsize() < _MOST_UNSENT:
            self._events.put_nowait(_event(owner, reason, message, is_warning))

    def record_verdict(self, owner: Owner, status: CampaignStatus) -> None:
        told = notification(owner, status)
        self.record(owner, str(status.verdict).capitalize(), told["text"], status.verdict != "pass")
        is_wanted = self._notify_url and status.verdict in self._notify_on
        if is_wanted and self._notifications.qsize() < _MOST_UNSENT:
            self._notifications.put_nowait(told)

    async def serve(self) -> None:
        await asyncio.gather(self._post_events(), self._post_notifications())

    async def finish(self) -> None:
        await self._events.join()
        await self._notifications.join()

    async def _post_events(self) -> None:
        while event := await self._events.get():
            try:
                await self._api.create(path_of("events", event["involvedObject"]["namespace"]), event)
            except ApiError as error:
                _log.warning("An event was not stored: %s", error)
            self._events.task_done()

    async def _post_notifications(self) -> None:
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=10), trust_env=True) as session:
            while told := await self._notifications.get():
                for pause in _NOTIFY_PAUSES:
                    await asyncio.sleep(pause)
                    if not (cause := await self._post(session, told)):
                        break
                    _log.warning("The notification for %s failed: %s", told["campaign"], cause)
                self._notifications.task_done()

    async def _post(self, session: aiohttp.ClientSession, told: Manifest) -> str:
        try:
            async with session.post(self._notify_url, json=told, allow_redirects=False) as reply:
                return "" if reply.status < 300 else f"status {reply.status}"
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            return type(error).__name__  # Its text would hold the URL, which is a credential.


def _event(owner: Owner, reason: str, message: str, is_warning: bool) -> Manifest:
    now = timestamp()
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"generateName": f"{owner.name}-"},
        "involvedObject": {"apiVersion": f"{GROUP}/{VERSION}", "kind": KIND, **vars(owner)},
        "type": "Warning" if is_warning else "Normal",
        "reason": reason,
        "message": message[:1000],
        "source": {"component": OPERATOR},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
