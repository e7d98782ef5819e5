"""The writes of one task, matched with those that an earlier run of it made.

Each call of a writing tool is a write of its own. It stands for an earlier one only where the task or
an enclosing step is run again, or where the agent repeats a call that failed.
"""

import asyncio
import contextlib
import itertools
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Literal

from chaos_agents.kit.calling import annotation_of
from chaos_agents.kit.data import to_json
from chaos_agents.kit.effects import Effects, Key, digest
from chaos_agents.kit.errors import InDoubt
from chaos_agents.kit.fingerprints import Fingerprint, Unread
from chaos_agents.kit.idempotency import result_of
from chaos_agents.kit.ladder import Action
from chaos_agents.kit.refusal import Sending
from chaos_agents.kit.shapes import shape_of
from chaos_agents.kit.values import Stored

current_key: ContextVar[Key] = ContextVar("key")
current_path: ContextVar[tuple[object, ...]] = ContextVar("path", default=())
# How long gathered calls get to reach their earlier writes, once no other step is under way.
_GRACE_SECONDS = 0.2
# The same for a call that is known to run beside others, and only waits for its turn.
_TURN_SECONDS = 5.0


@dataclass(eq=False)
class Write:
    key: Key
    fingerprint: Fingerprint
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
        self._under_way: dict[object, tuple[object, ...]] = {}
        """The steps, with the paths of those that write."""
        self._unread: Unread = {}
        self._main = asyncio.current_task()
        self.has_written_elsewhere = False
        """Through an agent that keeps a task of its own."""
        self._waiting: list[tuple[object, ...]] = []
        rows = store.of_task(task) if store else []
        self._writes = [
            Write(
                Key(task, row["operation"], row["sequence"]),
                Fingerprint(row["fingerprint"], None),
                "doubtful" if row["result"] is None else "made",
                within=row["within"],
            )
            for row in rows
            if row["operation"].startswith(f"{agent}.")
        ]

    @property
    def is_stored(self) -> bool:
        return self._store is not None

    def has_written(self, within: object = None) -> bool:
        """Whether anything may have been written, also through `Idempotency` in the same file."""
        if within is None and (
            self.has_written_elsewhere or (self._store and self._store.of_task(self._task))
        ):
            return True
        return any(each.state != "unmade" for each in self._inside(within))

    def loose_end(self, within: object = None) -> str:
        """Why the task, or one step of it, cannot be called a success or go on to another write."""
        for each in self._inside(within):
            if each.call == "earlier" and each.state != "unmade":
                verb = "made" if each.state == "made" else "may have made"
                return f"an earlier run {verb} {each.key.operation}, and this run chose otherwise"
            if each.call == "failed" and each.state == "doubtful":
                return f"{each.key.operation} failed, and may have taken effect"
        return ""

    def stored_doubt(self) -> str:
        """As `loose_end`, for the writes made through `Idempotency` in the same file."""
        rows = self._store.of_task(self._task) if self._store else []
        doubts = (row["operation"] for row in rows if row["result"] is None and not row["repeatable"])
        return next((f"{operation} may have taken effect" for operation in doubts), "")

    def refused(self, within: object = None) -> list[str]:
        """The tools with a write that was asked for, and never made."""
        lost = [each for each in self._inside(within) if (each.call, each.state) == ("failed", "unmade")]
        return [each.key.operation.removeprefix(f"{self._agent}.") for each in lost]

    def excuse(self, step: object) -> None:
        """Something stands in for this step, and so for the refused writes inside it."""
        for each in self._inside(step):
            if (each.call, each.state) == ("failed", "unmade"):
                each.call = "earlier"

    async def drained(self, within: object = None) -> None:
        """Waits for the writes that the agent started and did not wait for."""
        # One that was only just handed to asyncio has not begun yet.
        for _ in range(3):
            await asyncio.sleep(0)
        while any(
            path and (within is None or within in path[:-1]) for path in list(self._under_way.values())
        ):
            await asyncio.sleep(0.01)

    @contextlib.contextmanager
    def step(self, step: object, may_write: bool) -> Iterator[None]:
        """Around each step, with all its attempts."""
        token = current_path.set(path := (*current_path.get(), step))
        self._under_way[step] = path if may_write else ()
        try:
            yield
        finally:
            del self._under_way[step]
            current_path.reset(token)

    def rewind(self, step: object) -> None:
        """Before a step is tried again: the writes of the steps inside it are now an earlier run's."""
        for each in self._writes:
            if step in each.path[:-1]:
                each.call = "earlier"

    async def take(self, action: Action, arguments: Mapping[str, Any]) -> Write:
        """The write that a call stands for. Raises InDoubt where it does not fit the task's other writes."""
        operation = f"{self._agent}.{action.name}"
        telling = {name: value for name, value in arguments.items() if name not in action.ignore}
        fingerprint = Fingerprint.of(self._task, telling, digest(to_json(arguments)), self._unread)
        await self._caught_up(operation, fingerprint)
        if trouble := self._obstacle(operation, fingerprint):
            raise InDoubt(f"it was not sent, since {trouble}{self._difference(operation, fingerprint)}")
        write = self._free(operation, fingerprint) or self._added(operation, fingerprint)
        if write.state == "unmade":  # The list is in the order of sending.
            self._writes.remove(write)
            self._writes.append(write)
        write.fingerprint = fingerprint
        write.call, write.path, write.within = "current", current_path.get(), str(current_key.get(""))
        return write

    async def make(
        self, write: Write, action: Action, send: Callable[[], Awaitable[Any]], arguments: str
    ) -> Any:
        """One attempt. `arguments` are stored for people to read."""
        key, store, is_keyed = write.key, self._store, action.effect == "keyed"
        if store and write.result is None:
            shape = shape_of(annotation_of(action.function))
            claim = await store.begin(
                key,
                write.fingerprint,
                repeatable=is_keyed,
                shape=shape,
                arguments=arguments,
                within=write.within,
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

    def _inside(self, step: object) -> list[Write]:
        return [each for each in self._writes if step is None or step in each.path]

    def _earlier(self) -> list[Write]:
        """What an earlier run has sent, and this one has yet to reach."""
        return [each for each in self._writes if each.call == "earlier" and each.state != "unmade"]

    def _obstacle(self, operation: str, fingerprint: Fingerprint) -> str:
        write = self._free(operation, fingerprint)
        if write is None or write.state == "unmade":
            return self.loose_end()
        if write.call == "earlier" and (first := self._earlier()[0]) is not write:
            name = f"{first.key.operation}#{first.key.sequence}"
            return f"an earlier run sent {name} before it, and this run chose another order"
        return ""

    def _difference(self, operation: str, fingerprint: Fingerprint) -> str:
        alike = [each for each in self._earlier() if each.key.operation == operation]
        names = min((fingerprint.differences(each.fingerprint.text) for each in alike), key=len, default=[])
        return f"; not known to be the same as then: {', '.join(names)}" if names else ""

    def _free(self, operation: str, fingerprint: Fingerprint) -> Write | None:
        equal = [
            each
            for each in self._writes
            if each.key.operation == operation
            and each.call != "current"
            and fingerprint.matches(each.fingerprint.text)
        ]
        return min(equal, key=lambda each: (each.state == "unmade", each.call != "failed"), default=None)

    def _added(self, operation: str, fingerprint: Fingerprint) -> Write:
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

    async def _caught_up(self, operation: str, fingerprint: Fingerprint) -> None:
        """Waits while concurrent calls may still reach the writes of an earlier run.

        So gathered calls pass in the order that they had then, and calls that are made in turn cannot.
        """
        self._waiting.append(path := current_path.get())
        is_gathered = asyncio.current_task() is not self._main
        since, left = time.monotonic(), len(self._earlier())
        try:
            while self._obstacle(operation, fingerprint):
                if set(self._under_way).difference(*self._waiting) or left != len(self._earlier()):
                    since, left = time.monotonic(), len(self._earlier())
                write = self._free(operation, fingerprint)
                awaits_turn = is_gathered and write is not None and write.state != "unmade"
                if time.monotonic() - since > (_TURN_SECONDS if awaits_turn else _GRACE_SECONDS):
                    return
                await asyncio.sleep(0.01)
        finally:
            self._waiting.remove(path)
