"""A depth-first search for a legal order, which can be paused.

Sets of operations are bit masks, numbered by end time, so the lowest bit is the most urgent. A position
is what must still happen (pending), what still may (optional) and the state. Four rules keep it narrow:

- A read that fits the state is taken at once.
- A write is refused if a pending read could never be satisfied after it. With unique values this leaves
  little choice.
- Blind writes, which nobody saw, are interchangeable. One that could hide behind another write stops being
  pending, but stays optional while its interval lasts, since it may yet have to explain a mismatch.
- A position is skipped if the same one was met with at least the same options.
"""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from chaos_agents.checks.linearization.model import Operation, Verdict, check_time
from chaos_agents.checks.linearization.states import EMPTY, UNSEEN, States

Position = tuple[int, int, int]

_MEMO_BYTES = 128 * 2**20


class Search:
    def __init__(self, operations: Sequence[Operation], deadline: float) -> None:
        self._deadline = deadline
        self._ops = ops = sorted(operations, key=lambda op: (_end(op), op.start))
        compared = [op.expected if op.mismatched else op.saw for op in ops]
        self._states = states = States((value for value in compared if value is not None), deadline)
        self._compared = [UNSEEN if value is None else states.of(value) for value in compared]
        self._written = [states.of(op.value) if op.writes and op.kind != "append" else UNSEEN for op in ops]
        self._index_times()
        self._index_kinds()
        self._index_readers()
        self._index_sources()

        self._memo: dict[tuple[int, int], list[int]] = {}
        self._memo_room = _MEMO_BYTES // (len(ops) // 4 + 300)
        self._stack = [iter([(self._completed, (1 << len(ops)) - 1 & ~self._completed, EMPTY)])]

    def run(self, steps: int) -> Verdict:
        """Search on. After "unknown", another call resumes where this one stopped."""
        stack = self._stack
        for _ in range(steps):
            check_time(self._deadline)
            while (position := next(stack[-1], None)) is None:
                stack.pop()
                if not stack:
                    return "illegal"
            pending, optional, state = self._settle(*position)
            if not pending:
                return "legal"
            if self._is_new(pending, optional, state):
                stack.append(self._moves(pending, optional, state))
        return "unknown"

    def _index_times(self) -> None:
        ops = self._ops
        ends = [_end(op) for op in ops]
        self._predecessors = [bisect_left(ends, op.start) for op in ops]
        # For each operation, those that start no later than it ends.
        self._started: list[int] = []
        waiting = sorted(range(len(ops)), key=lambda i: -ops[i].start)
        started = 0
        for end in ends:
            while waiting and ops[waiting[-1]].start <= end:
                started |= 1 << waiting.pop()
            self._started.append(started)

    def _index_kinds(self) -> None:
        ops = self._ops
        seen = set(self._states.token[EMPTY + 1 :])
        self._completed = _mask(i for i, op in enumerate(ops) if op.end is not None)
        self._mismatches = _mask(i for i, op in enumerate(ops) if op.mismatched)
        self._reads = _mask(i for i, op in enumerate(ops) if not op.writes)
        self._blind = _mask(
            i
            for i, op in enumerate(ops)
            if (op.kind == "put" and self._written[i] == UNSEEN)
            or (op.kind == "append" and not seen.issuperset(op.value))
        )

    def _index_readers(self) -> None:
        ops, states = self._ops, self._states
        # For each state: the reads that it satisfies or refuses, and those that saw it or an extension.
        self._gets = [0] * len(states)
        self._refused = [0] * len(states)
        self._readers = [0] * len(states)
        for i, (op, state) in enumerate(zip(ops, self._compared, strict=True)):
            if op.mismatched:
                self._refused[state] |= 1 << i
            elif op.saw is not None and op.end is not None:
                self._readers[state] |= 1 << i
                if op.kind == "get":
                    self._gets[state] |= 1 << i
        by_token: dict[str, int] = defaultdict(int)
        for state in range(len(states) - 1, EMPTY, -1):
            check_time(self._deadline)
            readers, parent, token = self._readers[state], states.parent[state], states.token[state]
            self._readers[parent] = _union(self._readers[parent], readers)
            by_token[token] = _union(by_token[token], readers)
        # For each write: the readers of a token that only it wrote.
        writers = Counter(token for op in ops if op.writes for token in set(op.value))
        self._witnesses = [0] * len(ops)
        for i, op in enumerate(ops):
            for token in op.value if op.writes else ():
                if writers[token] == 1:
                    self._witnesses[i] = _union(self._witnesses[i], by_token[token])

    def _index_sources(self) -> None:
        """For each state, the puts and cas from which appends could lead to it."""
        states = self._states
        appended = {token for op in self._ops if op.kind == "append" for token in op.value}
        self._sources = sources = [0] * len(states)
        for i, state in enumerate(self._written):
            if state != UNSEEN:
                sources[state] |= 1 << i
        for state in range(EMPTY + 1, len(states)):
            if states.token[state] in appended:
                sources[state] = _union(sources[state], sources[states.parent[state]])

    def _ready(self, pending: int) -> int:
        """The operations that no pending one must precede."""
        return self._started[_lowest(pending)] if pending else 0

    def _fitting(self, state: int) -> int:
        return self._gets[state] | self._mismatches & ~self._refused[state]

    def _hide_blind(self, pending: int, optional: int) -> tuple[int, int]:
        while hidden := pending & self._blind & self._ready(pending):
            pending ^= hidden
            optional |= hidden
        return pending, optional

    def _settle(self, pending: int, optional: int, state: int) -> Position:
        """Make the moves that cannot be wrong."""
        fitting = self._fitting(state)
        while True:
            if state == UNSEEN:
                pending, optional = self._hide_blind(pending, optional)
            if not pending & self._mismatches:
                optional &= ~self._blind
            # A read that comes after an optional write gives that option up, so it is a real choice.
            reads = pending & fitting & self._ready(pending | optional)
            if not reads:
                return pending, optional, state
            pending ^= reads

    def _is_new(self, pending: int, optional: int, state: int) -> bool:
        met = self._memo.setdefault((pending, state), [])
        if any(optional | other == other for other in met):
            return False
        met.append(optional)
        self._memo_room -= 1
        if not self._memo_room:
            # Forgetting costs time only, and the time limit bounds that.
            self._memo.clear()
            self._memo_room = _MEMO_BYTES // (len(self._ops) // 4 + 300)
        return True

    def _moves(self, pending: int, optional: int, state: int) -> Iterator[Position]:
        ready = (pending | optional) & self._ready(pending)
        for i in _bits(ready & self._fitting(state)):
            yield *self._take(i, pending, optional), state
        for i in _bits(ready & ~self._reads & ~self._blind):
            if position := self._write(i, pending, optional, state):
                yield position
        blind = ready & self._blind
        # One whose outcome is unknown never expires, so it can wait until a mismatch needs it.
        useful = state != UNSEEN and (blind & self._completed or ready & self._refused[state])
        if blind and useful and (position := self._write(_lowest(blind), pending, optional, state)):
            yield position

    def _take(self, i: int, pending: int, optional: int) -> tuple[int, int]:
        past = self._predecessors[i]
        return pending & ~(1 << i), (optional & ~(1 << i)) >> past << past

    def _write(self, i: int, pending: int, optional: int, state: int) -> Position | None:
        op = self._ops[i]
        if op.kind == "cas" and self._compared[i] != state:
            return None
        after = self._states.extend(state, op.value) if op.kind == "append" else self._written[i]
        if op.end is None and (after == state or (after == UNSEEN and not pending & self._mismatches)):
            return None
        served = self._readers[after]
        if self._witnesses[i] | served != served:
            return None
        if op.kind == "put":
            pending, optional = self._hide_blind(pending, optional)
        pending, optional = self._take(i, pending, optional)
        for reader in _bits(pending & self._readers[state] & ~served):
            if not self._sources[self._compared[reader]] & self._started[reader] & (pending | optional):
                return None
        return pending, optional, after


def _end(op: Operation) -> float:
    return math.inf if op.end is None else op.end


def _mask(indexes: Iterable[int]) -> int:
    return sum(1 << i for i in indexes)


def _union(a: int, b: int) -> int:
    # Shares the object where it can: a long chain of states would otherwise hold a copy each.
    return a | b if a and b else a or b


def _lowest(mask: int) -> int:
    return (mask & -mask).bit_length() - 1


def _bits(mask: int) -> Iterator[int]:
    while mask:
        i = _lowest(mask)
        yield i
        mask ^= 1 << i
