"""The writes of one task, matched with those that an earlier run of it made.

Each call of a writing tool is a write of its own. It stands for an earlier one only where the task or
an enclosing step is run again, or where the agent repeats a call that failed.
"""

import asyncio
import contextlib
import itertools
import time
from collections.abc import Awaitable, Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Literal

from chaos_agents.kit.calling import annotation_of
from chaos_agents.kit.effects import Effects, Key, digest
from chaos_agents.kit.errors import InDoubt
from chaos_agents.kit.idempotency import result_of
from chaos_agents.kit.ladder import Action
from chaos_agents.kit.refusal import Sending
from chaos_agents.kit.values import Stored

current_key: ContextVar[Key] = ContextVar("key")
_path: ContextVar[tuple[object, ...]] = ContextVar("path", default=())
# How long gathered calls get to reach their earlier writes, once no other step is under way.
_GRACE_SECONDS = 0.2


@dataclass(eq=False)
class Write:
    key: Key
    fingerprint: str
    state: Literal["unmade", "doubtful", "made"] = "unmade"
    call: Literal["earlier", "current", "failed"] = "earlier"
    """The call that stands for it: one of an earlier run, one of this run, or one that gave up."""
    within: str = ""
    """The key of the write whose tool made this one."""
    path: tuple[object, ...] = ()
    """The steps that enclose its call, and its own."""
    result: tuple[Any] | None = None


class Ledger:
    def __init__(self, task: str, agent: str, store: Effects | None = None) -> None:
        self._task, self._agent, self._store = task, agent, store
        self._under_way: set[object] = set()
        self._waiting: list[tuple[object, ...]] = []
        rows = store.of_task(task) if store else []
        self._writes = [
            Write(
                Key(task, row["operation"], row["sequence"]),
                row["fingerprint"],
                "doubtful" if row["result"] is None else "made",
                within=row["within"],
            )
            for row in rows
            if row["operation"].startswith(f"{agent}.")
        ]

    @property
    def has_written(self) -> bool:
        """Whether anything may have been written, also through `Idempotency` in the same file."""
        is_stored = bool(self._store and self._store.of_task(self._task))
        return is_stored or any(each.state != "unmade" for each in self._writes)

    def loose_end(self) -> str:
        """Why the task cannot be called a success, or go on to another write."""
        for each in self._writes:
            if each.call == "earlier" and each.state != "unmade":
                verb = "made" if each.state == "made" else "may have made"
                return f"an earlier run {verb} {each.key.operation}, and this run chose otherwise"
            if each.call == "failed" and each.state == "doubtful":
                return f"{each.key.operation} failed, and may have taken effect"
        return ""

    @contextlib.contextmanager
    def step(self, step: object) -> Iterator[None]:
        """Around each step, with all its attempts."""
        token = _path.set((*_path.get(), step))
        self._under_way.add(step)
        try:
            yield
        finally:
            self._under_way.discard(step)
            _path.reset(token)

    def rewind(self, step: object) -> None:
        """Before a step is tried again: the writes of the steps inside it are now an earlier run's."""
        for each in self._writes:
            if step in each.path[:-1]:
                each.call = "earlier"

    async def take(self, tool: str, arguments: str) -> Write:
        """The write that a call stands for. Raises InDoubt where it would come on top of a loose end."""
        operation, fingerprint = f"{self._agent}.{tool}", digest(arguments)
        write = self._free(operation, fingerprint)
        if write is None or write.state == "unmade":
            await self._caught_up()
            if trouble := self.loose_end():
                raise InDoubt(f"it was not sent, since {trouble}")
            write = self._free(operation, fingerprint) or self._added(operation, fingerprint)
        write.call, write.path, write.within = "current", _path.get(), str(current_key.get(""))
        return write

    async def make(
        self, write: Write, action: Action, send: Callable[[], Awaitable[Any]], arguments: str
    ) -> Any:
        """One attempt. `arguments` are stored for people to read."""
        key, store, is_keyed = write.key, self._store, action.effect == "keyed"
        if store and write.result is None:
            claim = await store.begin(
                key, write.fingerprint, repeatable=is_keyed, arguments=arguments, within=write.within
            )
            if isinstance(claim, Stored):
                write.state = "made"
                write.result = (result_of(key, claim, annotation_of(action.function)),)
            else:
                write.state = "unmade" if claim == "new" else "doubtful"
        if write.result is not None:
            self._skip_inner(write)
            return write.result[0]
        is_first, write.state = write.state == "unmade", "doubtful"
        sending, token = Sending(), current_key.set(key)
        try:
            if not is_first and not is_keyed:
                raise InDoubt(f"{key.operation} may already have happened")
            result = await sending.watch(send())
        except BaseException as error:
            if is_first and sending.was_refused(error):
                write.state = "unmade"
            if store:
                store.abandon(key, write.state == "doubtful")
            raise
        finally:
            current_key.reset(token)
        if store:
            store.finish(key, result)
        write.state, write.result = "made", (result,)
        return result

    def _free(self, operation: str, fingerprint: str) -> Write | None:
        equal = [
            each
            for each in self._writes
            if (each.key.operation, each.fingerprint) == (operation, fingerprint) and each.call != "current"
        ]
        return min(equal, key=lambda each: (each.state == "unmade", each.call != "failed"), default=None)

    def _added(self, operation: str, fingerprint: str) -> Write:
        used = {each.key.sequence for each in self._writes if each.key.operation == operation}
        sequence = next(number for number in itertools.count() if number not in used)
        self._writes.append(Write(Key(self._task, operation, sequence), fingerprint))
        return self._writes[-1]

    def _skip_inner(self, outer: Write) -> None:
        """A tool that is not run again does not call the tools inside it either."""
        key = str(outer.key)
        for each in self._writes:
            if each.within == key:
                each.call, each.path = "current", (*outer.path, each)
                self._skip_inner(each)

    async def _caught_up(self) -> None:
        """Waits while concurrent calls may still reach the writes of an earlier run."""
        self._waiting.append(path := _path.get())
        give_up = time.monotonic() + _GRACE_SECONDS
        try:
            while self.loose_end() and time.monotonic() < give_up:
                await asyncio.sleep(0.01)
                if self._under_way.difference(*self._waiting):
                    give_up = time.monotonic() + _GRACE_SECONDS
        finally:
            self._waiting.remove(path)
