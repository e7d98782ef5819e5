"""A call during a run, in any protocol: which faults choose it, and what they are given of it."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Coroutine
from functools import partial
from typing import Any

from chaos_agents.base.matching import Phase
from chaos_agents.faults.interfaces import Call, CallFault, Forward
from chaos_agents.history import events
from chaos_agents.protocols.messages import Disconnect, Request, Response
from chaos_agents.protocols.view import Protocol
from chaos_agents.shim.armed import Armed
from chaos_agents.shim.reach import Meeting, Outcome
from chaos_agents.shim.recording import finished
from chaos_agents.shim.traffic import Traffic


class ObservedCall(ABC):
    def __init__(self, traffic: Traffic, route: str, protocol: str, method: str, path: str) -> None:
        self._traffic = traffic
        self._chains = traffic.chains
        self._began = time.monotonic()
        self._meetings: list[Meeting] = []
        journal = traffic.journal
        self.event = events.Call(
            at=time.time(),
            step=journal.step,
            cycle=journal.cycle,
            route=route,
            method=method,
            path=path,
            seconds=0.0,
            protocol=protocol,
        )

    @abstractmethod
    def record(self) -> None:
        """Once only: a call that is still in flight when the run ends is recorded as it stands."""

    @property
    def is_faulted(self) -> bool:
        return any(each.mark.applied for each in self._meetings)

    def describe(self) -> str:
        event, age = self.event, time.monotonic() - self._began
        held = ", ".join(each.mark.name for each in self._meetings if each.mark.applied)
        task = "no known task" if event.task is None else f"task {event.task}"
        call = f"{event.method} {event.path}"
        return f"{call} on {event.route} for {task}, {age:.1f}s old" + (f", under {held}" if held else "")

    def _is_meant(self, armed: Armed) -> bool:
        """By its task."""
        task = self.event.task
        return armed.is_for(task) and (armed.match.traffic != "campaign" or task is not None)

    def _note(self, armed: Armed, why_idle: str) -> None:
        self._meetings.append(Meeting(events.FaultMark(armed.name, note=why_idle)))

    def _choose(self, armed: Armed) -> events.FaultMark | None:
        """For a call that the fault matches. None where the fault is over, or waits for another."""
        event = self.event
        if armed.undone.is_set():
            return None
        if (after := armed.spec.after) and not self._chains.allows(after, event.task):
            self._note(armed, f"it waits for {after.fault}, which had not fired in that {after.scope}")
            return None
        return events.FaultMark(armed.name, armed.chooses(event.task, event.route, event.attempt))

    async def _apply(
        self, armed: Armed, mark: events.FaultMark, call: Call, forward: Forward, is_copy: bool = False
    ) -> Response:
        if mark.applied and isinstance(armed.fault, CallFault):
            self._meetings.append(meeting := Meeting(mark, call, armed.fault.effect, is_copy))
            return meeting.watched(await armed.fault.apply(call, forward))
        mark.applied = mark.applied and not armed.call_arrived.is_set()
        self._meetings.append(Meeting(mark))
        if mark.applied:
            armed.call_arrived.set()
            await armed.acted.wait()
            if armed.has_killed:
                # Or the call would race the news of the death, and take effect only sometimes.
                raise Disconnect(f"the agent was killed at this {call.phase}")
        return await forward(call.request)

    def _call_for(self, armed: Armed, request: Request, protocol: Protocol, phase: Phase) -> Call:
        return Call(
            request=request,
            protocol=protocol,
            phase=phase,
            match=armed.match,
            task=self.event.task,
            chance=armed.chance(self.event.task),
            names=self._traffic.attribution.names,
            vocabulary=self._traffic.vocabulary,
            undone=armed.undone,
            detach=partial(self._detach, armed),
            to_sender=self._to_sender,
            on_change=partial(self._chains.fire, armed.name, self.event.task),
        )

    async def _to_sender(self, request: Request) -> Response:
        raise Disconnect("only an HTTP call can be sent back to its sender")

    def _detach(self, armed: Armed, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = armed.start(work)
        task.add_done_callback(lambda _: work.close())
        return task

    def _add_to_journal(self, outcome: Outcome, keeps_edits: bool) -> None:
        traffic, event = self._traffic, self.event
        event.seconds = event.seconds or round(time.monotonic() - self._began, 4)
        if self._meetings:
            event.faults = tuple(finished(self._meetings, outcome, traffic.scrubber, keeps_edits))
        traffic.journal.add(event)
        # They refer back to this object, whose bodies would then wait for the garbage collector.
        self._meetings = []


async def given(response: Response, _: Request) -> Response:
    """The `forward` of a fault on a reply that has come."""
    return response
