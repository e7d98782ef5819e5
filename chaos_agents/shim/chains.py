"""Which of the faults that others wait for have fired, in this cycle and for each task.

The engine passes on what fired in the step. What fired for a task travels with its calls, in a header,
since the engine's word would come too late.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable

from chaos_agents.control.messages import FIRED_HEADER
from chaos_agents.history.events import FaultFired
from chaos_agents.protocols.messages import Message
from chaos_agents.shim.journal import Journal
from chaos_agents.spec.chains import After


class Chains:
    def __init__(self, journal: Journal, awaited: Iterable[str] = ()) -> None:
        self._journal = journal
        self._in_step = {name: asyncio.Event() for name in awaited}
        self._by_task: dict[int, set[str]] = defaultdict(set)

    def __bool__(self) -> bool:
        return bool(self._in_step)

    def fire(self, name: str, task: int | None) -> None:
        if name in self._in_step:
            if not self._in_step[name].is_set():
                self._journal.add(FaultFired(fault=name))
            self.hear_of([name], task)

    def hear_of(self, names: Iterable[str], task: int | None = None) -> None:
        for name in self._in_step.keys() & set(names):
            self._in_step[name].set()
            if task is not None:
                self._by_task[task].add(name)

    def allows(self, after: After, task: int | None) -> bool:
        if after.scope == "step":
            return self._in_step[after.fault].is_set()
        return task is not None and after.fault in self._by_task.get(task, ())

    async def wait(self, after: After) -> None:
        await self._in_step[after.fault].wait()

    def take_from(self, message: Message, task: int | None) -> None:
        if names := message.header(FIRED_HEADER.lower()):
            self.hear_of(names.split(","), task)
            message.headers = [pair for pair in message.headers if pair[0].lower() != FIRED_HEADER.lower()]

    def put_into(self, message: Message, task: int | None) -> None:
        if task is not None and (names := self._by_task.get(task)):
            message.headers = [*message.headers, (FIRED_HEADER, ",".join(sorted(names)))]
