"""Parts of a history that are legal whenever the whole is, so that an illegal part is a proof."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, filterfalse

from chaos_agents.checks.linearization.model import Operation, check_time


class Excerpts:
    """Operations are named by their index in the history, since ids need not be unique."""

    def __init__(self, operations: Sequence[Operation], deadline: float) -> None:
        self._ops = operations
        self._deadline = deadline
        self._writes = [
            (i, op.start, math.inf if op.end is None else op.end)
            for i, op in enumerate(operations)
            if op.writes
        ]
        self._writers: dict[str, list[int]] = defaultdict(list)
        self._clears: list[int] = []
        for i, _, _ in self._writes:
            for token in set(operations[i].value):
                self._writers[token].append(i)
            if not operations[i].value and operations[i].kind != "append":
                self._clears.append(i)
        # Tokens of appends that share none. Such an append can go if its tokens go from every read.
        self._fillers = {
            token
            for op in operations
            if op.kind == "append" and all(len(self._writers[token]) == 1 for token in op.value)
            for token in op.value
        }
        # Operations that fix the whole state, and the latest to start among each number of first to end.
        anchors = sorted(
            (op.end, op.start, i)
            for i, op in enumerate(operations)
            if op.end is not None and op.kind != "append" and not op.mismatched
        )
        self._anchor_ends = [end for end, _, _ in anchors]
        self._anchors = list(accumulate(((start, i) for _, start, i in anchors), max))

    def loose(self, chosen: Iterable[int]) -> dict[int, Operation]:
        """The chosen operations and the least that explains them, weakened so as to need nothing more."""
        exact = set(chosen)
        # Without its fillers a state might equal the very value that a cas failed to find.
        strict = any(self._ops[i].mismatched for i in exact)
        kept = exact | self._before_mismatches(exact)
        exact |= {i for i in kept if self._ops[i].kind == "get"}
        erased = set() if strict else self._fillers.difference(*(self._written(i) for i in exact))
        excerpt = {}
        for i in exact:
            check_time(self._deadline)
            op = self._ops[i]
            if op.saw is not None:
                kept.update(self._clears_before(op))
                saw = tuple(filterfalse(erased.__contains__, op.saw))
                op = replace(op, value=saw) if op.kind == "get" else replace(op, expected=saw)
            excerpt[i] = op
        kept |= self._writers_seen_by(excerpt.values())
        for i in kept - exact:
            op = self._ops[i]
            excerpt[i] = replace(op, kind="put", expected=()) if op.kind == "cas" else op
        return dict(sorted(excerpt.items()))

    def closed(self, chosen: Iterable[int]) -> list[int]:
        """The chosen operations and everything that they could have seen, however indirectly."""
        kept = set(chosen)
        kept |= self._before_mismatches(kept)
        added = set(kept)
        while added:
            ops = [self._ops[i] for i in added]
            added = self._writers_seen_by(ops).union(*map(self._clears_before, ops)) - kept
            kept |= added
        return sorted(kept)

    def _written(self, i: int) -> tuple[str, ...]:
        return self._ops[i].value if self._ops[i].writes else ()

    def _writers_seen_by(self, ops: Iterable[Operation]) -> set[int]:
        tokens = set[str]().union(*(op.saw or () for op in ops))
        return {i for token in tokens for i in self._writers.get(token, ())}

    def _clears_before(self, op: Operation) -> list[int]:
        """Writes of the empty value that `op` may have seen. They leave no token to trace them by."""
        if op.saw is None or not self._clears:
            return []
        if op.saw and all(self._ops[i].kind != "append" for i in self._writers.get(op.saw[0], ())):
            return []
        return [i for i in self._clears if op.end is None or self._ops[i].start <= op.end]

    def _before_mismatches(self, chosen: set[int]) -> set[int]:
        """A mismatch names no value, so any write since the state was last known could have caused it."""
        kept: set[int] = set()
        spans: list[list[float]] = []
        for op in sorted((self._ops[i] for i in chosen if self._ops[i].mismatched), key=lambda op: op.start):
            since, until = -math.inf, math.inf if op.end is None else op.end
            if earlier := bisect_left(self._anchor_ends, op.start):
                since, anchor = self._anchors[earlier - 1]
                kept.add(anchor)
            if spans and since <= spans[-1][1]:
                spans[-1][1] = max(spans[-1][1], until)
            else:
                spans.append([since, until])
        for since, until in spans:
            kept.update(i for i, start, end in self._writes if start <= until and end >= since)
        return kept
