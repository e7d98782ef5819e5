import asyncio
from functools import cached_property
from typing import ClassVar

from chaos_agents.base.durations import Duration
from chaos_agents.base.matching import Phase
from chaos_agents.base.model import default
from chaos_agents.base.waiting import until
from chaos_agents.faults.interfaces import Call, CallFault, Forward
from chaos_agents.protocols.messages import Disconnect, Response
from chaos_agents.protocols.stores.view import StoreView


class Reorder(CallFault):
    """Holds a request until the next chosen one has been answered, so that the two swap places."""

    effect = "delays"
    media = frozenset({"http", "commands"})
    lets_others_pass = True
    phases: ClassVar[tuple[Phase, ...]] = ("request",)

    within: Duration = default("1s")
    """The longest that a request waits to be overtaken."""

    @cached_property
    def _waiting(self) -> list[asyncio.Event]:
        return []

    def fits(self, store: StoreView) -> bool:
        return store.operation.role in ("send", "write", "commit")

    async def apply(self, call: Call, forward: Forward) -> Response:
        call.note = "no call was overtaken in time; raise `within`, the probability or the rate"
        if self._waiting:
            earlier = self._waiting.pop()
            try:
                response = await forward(call.request)
            except Disconnect:
                # Nothing shows that it arrived, so the earlier one waits for another.
                if not earlier.is_set():
                    self._waiting.append(earlier)
                raise
            earlier.set()
            return response
        overtaken = asyncio.Event()
        self._waiting.append(overtaken)
        try:
            await until(lambda: overtaken.is_set() or call.undone.is_set(), self.within, every=0.005)
            if overtaken.is_set():
                call.changed()
        finally:
            overtaken.set()
            if overtaken in self._waiting:
                self._waiting.remove(overtaken)
        return await forward(call.request)
