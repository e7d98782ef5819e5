"""Reaches a verdict on one key within a time limit, and shrinks the proof of an illegal one."""

import time
from collections.abc import Sequence
from contextlib import suppress

from chaos_agents.checks.linearization.excerpts import Excerpts
from chaos_agents.checks.linearization.model import Operation, Ordering, OutOfTime, Verdict
from chaos_agents.checks.linearization.search import Search

# The search's memory grows with the square of the length. Longer histories are only searched in windows.
_LONGEST_SEARCH = 20_000
_NARROWEST_WINDOW = 32
_STEPS_PER_OPERATION = 8


def check_key(operations: Sequence[Operation], time_limit: float) -> Ordering:
    """Judge the operations on one key. The verdict is "unknown" after `time_limit` seconds without one."""
    for op in operations:
        if op.end is not None and op.end < op.start:
            raise ValueError(f"operation {op.id} ends before it starts")
    deadline = time.monotonic() + time_limit
    # A read without an outcome says nothing.
    history = sorted((op for op in operations if op.writes or op.end is not None), key=lambda op: op.start)
    return _Judge(history, deadline).ordering()


class _Judge:
    def __init__(self, history: list[Operation], deadline: float) -> None:
        self._history = history
        self._deadline = deadline
        self._excerpts = Excerpts(history, deadline)
        self._effort = _STEPS_PER_OPERATION
        self._verdict: Verdict = "unknown"
        # The best proof so far. It is valid at every moment, as time may run out at any.
        self._chosen = self._core = list(range(len(history)))

    def ordering(self) -> Ordering:
        with suppress(OutOfTime):
            self._decide()
            if self._verdict == "illegal":
                self._shrink()
        if self._verdict != "illegal":
            return Ordering(self._verdict)
        whole = len(self._chosen) == len(self._history)
        conflict = self._chosen if whole else self._excerpts.closed(self._chosen)
        return Ordering(
            "illegal", tuple(self._history[i] for i in conflict), tuple(self._history[i] for i in self._core)
        )

    def _decide(self) -> None:
        """Alternate between the whole history and windows of it.

        Refuting the whole means trying every order of all that precedes the fault. A window skips that.
        """
        size = len(self._history)
        whole = Search(self._history, self._deadline) if size <= _LONGEST_SEARCH else None
        width = _NARROWEST_WINDOW
        while True:
            if whole:
                self._verdict = whole.run(self._steps(size))
            if self._verdict == "legal" or self._sweep(width) or self._verdict == "illegal":
                return
            self._effort *= 2
            width *= 4
            if width >= min(size, _LONGEST_SEARCH):
                if not whole:
                    return
                width = _NARROWEST_WINDOW

    def _sweep(self, width: int) -> bool:
        # Earliest first: lists are shortest there, and later faults may only be echoes.
        size = len(self._history)
        return any(
            self._refutes(list(range(first, min(first + width, size))))
            for first in range(0, size - width // 2, width // 2)
        )

    def _shrink(self) -> None:
        # A mismatch brings along every write that might explain it, so a proof without one is far shorter.
        if any(self._history[i].mismatched for i in self._chosen):
            self._refutes([i for i in self._core if not self._history[i].mismatched])
        self._drop_runs()
        # An operation may be there only because it brings along the write that matters.
        for i in reversed(self._chosen):
            size, others = len(self._core), [j for j in self._core if j != i]
            if i in self._chosen and len(self._excerpts.loose(others)) < size and self._refutes(others):
                self._drop_runs()

    def _drop_runs(self) -> None:
        """Drop ever smaller runs of operations, latest first, until no single one can go."""
        run = len(self._chosen)
        while True:
            run = (run + 1) // 2
            before = len(self._chosen)
            for end in range(before, 0, -run):
                self._refutes(self._chosen[: max(end - run, 0)] + self._chosen[end:])
            if run == 1 and len(self._chosen) == before:
                return

    def _refutes(self, chosen: list[int]) -> bool:
        excerpt = self._excerpts.loose(chosen)
        if len(excerpt) > _LONGEST_SEARCH:
            return False
        if Search(list(excerpt.values()), self._deadline).run(self._steps(len(excerpt))) != "illegal":
            return False
        self._verdict, self._chosen, self._core = "illegal", chosen, list(excerpt)
        return True

    def _steps(self, size: int) -> int:
        # Counting steps, not seconds, gives the same proof on every machine.
        return self._effort * (size + _NARROWEST_WINDOW)
