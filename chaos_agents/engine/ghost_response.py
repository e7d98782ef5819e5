"""The graded response to a ghost: mark, isolate, restart. Each rung takes more evidence, or more time."""

import asyncio
from collections.abc import Awaitable, Callable

from chaos_agents.base.errors import CannotRun
from chaos_agents.engine.fleet import Fleet
from chaos_agents.engine.recorder import Recorder
from chaos_agents.engine.stage import Handling, Stage
from chaos_agents.evidence.workers import worker_agents
from chaos_agents.spec.safety import GhostResponse

_DONE: dict[Handling, str] = {
    "mark": "is marked as a suspected ghost",
    "clear": "works again, and is no longer marked",
    "isolate": "is out of its Services, and kept for study",
    "restart": "is being replaced; its snapshot is in the history",
}


class GhostResponder:
    def __init__(self, settings: GhostResponse, stage: Stage, fleet: Fleet, recorder: Recorder) -> None:
        self._settings = settings
        self._stage = stage
        self._fleet = fleet
        self._recorder = recorder
        self._marked: set[str] = set()

    async def mark(self, step: str, ghosts: set[str]) -> None:
        self._marked |= await self._handle(step, "mark", ghosts - self._marked)

    async def respond(
        self, step: str, ghosts: set[str], look_again: Callable[[], Awaitable[set[str]]]
    ) -> None:
        """For the ghosts that have outlasted the faults."""
        await self.mark(step, ghosts)
        if ghosts and self._settings.up_to != "mark":
            ghosts = ghosts & await look_again()
        # One that is not ready shows nothing either way.
        cleared = (self._marked - ghosts) & self._fleet.ready.keys()
        self._marked -= await self._handle(step, "clear", cleared)
        if self._settings.up_to == "mark":
            return
        isolated = await self._handle(step, "isolate", ghosts)
        if self._settings.up_to == "restart":
            # A worker fetches its own work, so it cannot be isolated first.
            isolated |= {name for name in ghosts if name in worker_agents(self._recorder.record)}
        self._marked -= isolated
        if isolated and self._settings.up_to == "restart":
            await asyncio.sleep(self._settings.study)
            await self._fleet.snapshot("ghost")
            await self._handle(step, "restart", isolated)

    async def _handle(self, step: str, handling: Handling, names: set[str]) -> set[str]:
        handled = set()
        for name in sorted(names):
            self._fleet.expect_to_leave([name] if handling in ("isolate", "restart") else [])
            try:
                await self._stage.handle_ghost(name, handling)
            except CannotRun as cause:
                self._recorder.note(step, "ghostUnhandled", f"Cannot {handling} {name}: {cause}")
            else:
                handled.add(name)
                self._recorder.note(step, "ghostHandled", f"{name} {_DONE[handling]}.")
        return handled
