"""Times the linearizability check on Porcupine's key-value histories, and on simulated long runs.

    python -m benchmarks.linearizability FOLDER

FOLDER holds `test_data/kv` of github.com/anishathalye/porcupine. Exits 1 on a wrong or slow verdict.
"""

import argparse
import random
import re
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, cast

from chaos_agents.checks.linearization import Operation, check_key

Kind = Literal["get", "put", "append", "cas"]

TARGET_SECONDS = 3.0
WORKLOADS: dict[str, Sequence[Kind]] = {
    "register": ("get", "put"),
    "list": ("get", "append"),
    "cas": ("get", "cas"),
    "mixed": ("get", "get", "put", "append", "cas"),
}

_LINE = re.compile(
    r'\{:process (\d+), :type :(invoke|ok), :f :(get|put|append), :key "(.*?)", :value (?:nil|"(.*)")\}'
)
_TOKEN = re.compile(r"x \d+ \d+ y")


def read_history(path: Path) -> dict[str, list[Operation]]:
    """The operations of each key. Lines are in real-time order, so a line's number serves as its time."""
    keys: dict[str, list[Operation]] = defaultdict(list)
    invoked: dict[str, int] = {}
    for number, line in enumerate(path.read_text().splitlines(), 1):
        match = _LINE.fullmatch(line)
        if not match or _TOKEN.sub("", match[5] or ""):
            raise ValueError(f"{path}:{number}: not a line of a key-value history")
        process, phase, kind, key, text = match.groups("")
        if phase == "invoke":
            invoked[process] = number
        else:
            start = invoked.pop(process)
            keys[key].append(Operation(start, cast(Kind, kind), start, number, tuple(_TOKEN.findall(text))))
    if invoked:
        raise ValueError(f"{path}:{min(invoked.values())}: this call never returns")
    return keys


def simulate(kinds: Sequence[Kind], size: int, clients: int, unknown: int, seed: int = 0) -> list[Operation]:
    """A legal history with unique values. Unknown outcomes take effect late, or never."""
    rng = random.Random(seed)
    lost = set(rng.sample(range(size), unknown))
    calls = []
    for i in range(size):
        start, duration = float(i), rng.expovariate(1 / clients)
        effect = start + rng.random() * duration * (10 if i in lost else 1)
        calls.append((effect, i, start, None if i in lost else start + duration))
    states: list[tuple[str, ...]] = [()]
    history = []
    for _, i, start, end in sorted(calls):
        kind, state, value = rng.choice(kinds), states[-1], (f"v{i}",)
        expected = rng.choice(states[-3:]) if kind == "cas" else ()
        applied = kind != "cas" or expected == state
        history.append(
            Operation(
                i, kind, start, end, state if kind == "get" else value, expected, applied or end is None
            )
        )
        if kind != "get" and applied and (end is not None or rng.random() < 0.5):
            states.append(state + value if kind == "append" else value)
    return history


def with_stale_read(history: list[Operation]) -> list[Operation]:
    """Make a late read repeat what a much earlier one saw."""
    reads = [op for op in history if op.kind == "get" and op.end is not None]
    early, late = reads[len(reads) // 2], reads[len(reads) * 9 // 10]
    return [replace(op, value=early.value) if op is late else op for op in history]


def _cases(files: list[Path]) -> Iterator[tuple[str, list[list[Operation]], str]]:
    for path in files:
        yield path.stem, list(read_history(path).values()), "legal" if path.stem.endswith("ok") else "illegal"
    for name, kinds in WORKLOADS.items():
        history = simulate(kinds, size=5000, clients=20, unknown=100)
        yield f"{name}-ok", [history], "legal"
        yield f"{name}-bad", [with_stale_read(history)], "illegal"


def main() -> int:
    parser = argparse.ArgumentParser(description="Time the linearizability check.")
    parser.add_argument("folder", type=Path, help="holds Porcupine's *-ok.txt and *-bad.txt")
    folder = parser.parse_args().folder
    files = sorted([*folder.glob("*-ok.txt"), *folder.glob("*-bad.txt")])
    if not files:
        parser.error(f"no histories in {folder}")
    row = "{:<14}{:>11}{:>9}{:>9}{:>10}{:>6}{:>9}".format
    print(row("history", "operations", "known", "verdict", "conflict", "core", "seconds"))
    passed = True
    for name, keys, known in _cases(files):
        began = time.perf_counter()
        orderings = [check_key(operations, time_limit=30) for operations in keys]
        seconds = time.perf_counter() - began
        verdict = min((each.verdict for each in orderings), key=["illegal", "unknown", "legal"].index)
        conflict = max(len(each.conflict) for each in orderings)
        core = max(len(each.core) for each in orderings)
        print(row(name, sum(map(len, keys)), known, verdict, conflict, core, f"{seconds:.3f}"))
        passed &= verdict == known and seconds < TARGET_SECONDS
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
