import itertools
import random
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.linearizability import WORKLOADS, read_history, simulate, with_stale_read
from chaos_agents.checks.linearization import Operation, Ordering, check_key, verdict
from chaos_agents.checks.linearization.excerpts import Excerpts

PORCUPINE = Path(__file__).parents[2] / "../shared/data/porcupine"
AMPLE = 120.0


def brute_force(history: Sequence[Operation]) -> bool:
    """The definition, with no shortcut: is there any order that works?"""

    @cache
    def works(left: frozenset[int], state: tuple[str, ...]) -> bool:
        ends = [end for i in left if (end := history[i].end) is not None]
        if not ends:
            return True
        for i in left:
            op, after = history[i], state
            if op.start > min(ends):
                continue
            if op.kind == "get" and op.value != state:
                continue
            if op.kind == "cas" and (op.expected == state) != op.applied:
                continue
            if op.kind == "append":
                after = state + op.value
            elif op.kind != "get" and op.applied:
                after = op.value
            if works(left - {i}, after):
                return True
        return False

    return works(frozenset(range(len(history))), ())


def random_history(rng: random.Random) -> list[Operation]:
    """A real execution with a few faults: pure noise would nearly always be illegal, for dull reasons."""
    kinds = rng.choice([*WORKLOADS.values(), ("put", "cas", "cas"), ("put", "append", "cas", "cas")])
    repeats, unknown, spread = rng.choice([0, 0, 0.5, 1]), rng.choice([0, 0.2, 0.5]), rng.choice([1, 2, 5])
    states: list[tuple[str, ...]] = [()]
    history = []
    for i in range(rng.randint(1, 10)):
        kind = rng.choice(kinds)
        value = tuple(rng.choices("ab", k=rng.randint(0, 2))) if rng.random() < repeats else (f"v{i}",)
        state = rng.choice(states) if rng.random() < 0.25 else states[-1]
        expected = rng.choice(states[-2:]) if kind == "cas" else ()
        applied = kind != "cas" or (expected == state) != (rng.random() < 0.2)
        start, end = (
            i - rng.randint(0, spread),
            None if rng.random() < unknown else i + rng.randint(0, spread),
        )
        history.append(
            Operation(
                i, kind, start, end, state if kind == "get" else value, expected, applied or end is None
            )
        )
        if kind != "get" and applied and (end is not None or rng.random() < 0.5):
            states.append(state + value if kind == "append" else value)
    return history


def assert_stands_alone(ordering: Ordering, history: Sequence[Operation]) -> None:
    conflict = set(ordering.conflict)
    assert set() < set(ordering.core) <= conflict <= set(history)
    seen = {token for op in conflict for token in op.saw or ()}
    assert all(op in conflict for op in history if op.writes and seen.intersection(op.value))


def assert_agrees_with_brute_force(rng: random.Random) -> None:
    history = random_history(rng)
    ordering = check_key(history, AMPLE)
    if not brute_force(history):
        assert ordering.verdict == "illegal", history
        assert not brute_force(ordering.conflict), history
        assert_stands_alone(ordering, history)
        return
    assert ordering == Ordering("legal"), history
    # Shrinking is sound only if no excerpt of a legal history looks illegal.
    excerpts = Excerpts(history, time.monotonic() + AMPLE)
    chosen = [i for i in range(len(history)) if rng.random() < 0.5]
    assert brute_force(list(excerpts.loose(chosen).values())), (history, chosen)
    assert brute_force([history[i] for i in excerpts.closed(chosen)]), (history, chosen)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.integers(0, 2**32))
def test_agrees_with_brute_force(seed: int) -> None:
    rng = random.Random(seed)
    for _ in range(20):
        assert_agrees_with_brute_force(rng)


@pytest.mark.slow
def test_agrees_with_brute_force_at_length() -> None:
    for seed in range(200_000):
        assert_agrees_with_brute_force(random.Random(seed))


def parse(text: str) -> list[Operation]:
    """Reads "put 0 1 a; cas 2 ? a b; miss 3 4 a". A letter is a token, and "-" the empty value."""
    history = []
    for i, line in enumerate(text.split(";")):
        kind, start, end, *values = line.split()
        tokens = [tuple(value.strip("-")) for value in values]
        op = Operation(i, "cas", int(start), None if end == "?" else int(end), tokens[-1])
        if kind in ("cas", "miss"):
            history.append(replace(op, expected=tokens[0], applied=kind == "cas"))
        else:
            history.append(replace(op, kind=kind))
    return history


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("put 0 1 a; get 1 2 -", id="intervals that touch overlap"),
        pytest.param("put 0 ? a; get 5 6 -; get 7 8 a", id="an unknown write lands late"),
        pytest.param("put 0 ? a; get 5 6 -", id="an unknown write never lands"),
        pytest.param("put 0 1 a; get 2 ? z", id="an unknown read says nothing"),
        pytest.param("put 0 1 a; put 0 ? b; miss 2 3 a", id="an unknown write explains a mismatch"),
        pytest.param("put 0 1 a; put 0 5 b; get 2 3 a; miss 4 5 a", id="an unread write explains a mismatch"),
        pytest.param(
            "put 0 1 a; put 0 2 z; append 3 4 b; miss 5 6 ab", id="an unread write explains a later mismatch"
        ),
        pytest.param("put 0 1 a; cas 0 ? a z; append 2 3 b; miss 4 5 ab", id="an unknown cas explains one"),
        pytest.param(
            "put 0 1 a; put 0 3 z; miss 2 3 a; put 4 9 a; get 4 9 a", id="a read waits for the second write"
        ),
    ],
)
def test_legal(text: str) -> None:
    assert check_key(parse(text), AMPLE) == Ordering("legal")


@pytest.mark.parametrize(
    ("text", "conflict", "core"),
    [
        pytest.param("put 0 1 a; get 2 3 a; put 4 5 b; get 6 7 a", [0, 2, 3], [0, 2, 3], id="stale read"),
        pytest.param("put 0 1 a; get 2 3 z", [1], [1], id="a value that nobody wrote"),
        pytest.param("get 0 1 a; put 2 3 a", [0, 1], [0, 1], id="a value from the future"),
        pytest.param("append 0 ? a; get 2 3 aa", [0, 1], [0, 1], id="doubled append"),
        pytest.param("append 0 1 a; append 2 3 b; get 4 5 a", [0, 1, 2], [1, 2], id="lost append"),
        pytest.param("put 0 ? a; get 1 2 a; get 3 4 -", [0, 1, 2], [0, 1, 2], id="a write is undone"),
        pytest.param("put 0 1 a; miss 2 3 a", [0, 1], [0, 1], id="a mismatch without a cause"),
        pytest.param(
            "put 0 1 a; cas 2 3 a b; cas 4 6 b c; cas 5 7 b d", [0, 1, 2, 3], [1, 2, 3], id="two winners"
        ),
    ],
)
def test_illegal(text: str, conflict: list[int], core: list[int]) -> None:
    ordering = check_key(parse(text), AMPLE)
    assert ordering.verdict == "illegal"
    assert [op.id for op in ordering.conflict] == conflict
    assert [op.id for op in ordering.core] == core


def test_no_operations_are_legal() -> None:
    assert check_key([], AMPLE) == Ordering("legal")


def test_an_interval_cannot_run_backwards() -> None:
    with pytest.raises(ValueError, match="operation 0 ends before it starts"):
        check_key(parse("put 2 1 a"), AMPLE)


def test_running_out_of_time_at_any_point_leaves_a_true_answer(monkeypatch: pytest.MonkeyPatch) -> None:
    history = parse("put 0 1 a; get 2 3 a; put 4 5 b; get 4 5 b; get 6 7 a; put 8 9 c")
    with monkeypatch.context() as patch:
        patch.setattr(time, "monotonic", itertools.count().__next__)
        orderings = [check_key(history, ticks) for ticks in range(400)]
    assert [key for key, _ in itertools.groupby(each.verdict for each in orderings)] == ["unknown", "illegal"]
    proofs = [each for each in orderings if each.verdict == "illegal"]
    assert len(proofs[0].conflict) > len(proofs[-1].conflict) == 3
    for proof in proofs:
        assert not brute_force(proof.conflict)
        assert_stands_alone(proof, history)


@pytest.mark.parametrize("workload", WORKLOADS)
def test_long_runs_with_unknown_outcomes(workload: str) -> None:
    history = simulate(WORKLOADS[workload], size=2000, clients=20, unknown=60)
    assert check_key(history, AMPLE).verdict == "legal"
    history = with_stale_read(history)
    ordering = check_key(history, AMPLE)
    assert ordering.verdict == "illegal"
    assert len(ordering.core) <= 10
    assert_stands_alone(ordering, history)


def test_a_history_too_long_to_search_can_fail_but_not_pass(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(verdict, "_LONGEST_SEARCH", 100)
    history = simulate(WORKLOADS["register"], size=300, clients=3, unknown=0)
    assert check_key(history, AMPLE).verdict == "unknown"
    assert check_key(with_stale_read(history), AMPLE).verdict == "illegal"


@pytest.mark.skipif(not PORCUPINE.is_dir(), reason="Porcupine's histories are not here")
@pytest.mark.parametrize("clients", ["c01", "c10", "c50"])
@pytest.mark.parametrize("known", ["ok", "bad"])
def test_porcupine_histories(clients: str, known: str) -> None:
    verdicts = set()
    for history in read_history(PORCUPINE / f"{clients}-{known}.txt").values():
        ordering = check_key(history, AMPLE)
        verdicts.add(ordering.verdict)
        if ordering.verdict == "illegal":
            assert len(ordering.core) <= 10
            assert_stands_alone(ordering, history)
    assert verdicts - {"legal"} == (set() if known == "ok" else {"illegal"})
