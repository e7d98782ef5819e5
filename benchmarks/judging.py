"""Times the judging of a long history against parsing its lines with the standard library.

    python -m benchmarks.judging [--events 1000000]

Times are CPU time, the best of a few runs, each in a process of its own. Exits 1 where a target is missed.
"""

import argparse
import json
import random
import resource
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from multiprocessing import get_context
from pathlib import Path

from chaos_agents.base.identity import TaskNames
from chaos_agents.checks.judge import judge
from chaos_agents.evidence.record import Record
from chaos_agents.history import events as e
from chaos_agents.history.file import encode

MOST_TIMES_PARSING = 5
MOST_MIB = 1024
MOST_FOR_TEN_TIMES = 12

Hops = tuple[tuple[str, str, str], ...]
_CHAT = "/v1/chat/completions"
# The agent, route and path of each call of one task.
SHAPES: dict[str, Hops] = {
    "two agents": (
        ("analyst", "llm", _CHAT),
        ("specialist", "llm", _CHAT),
        ("specialist", "sales-db", "/query"),
        ("specialist", "llm", _CHAT),
        ("specialist", "audit", "/entries"),
        ("specialist", "inbound", "/ask"),
        ("analyst", "specialist", "/ask"),
        ("analyst", "llm", _CHAT),
        ("analyst", "inbound", "/ask"),
    ),
    # Fewer calls for each task, and so more grading for each event.
    "one agent": (
        ("analyst", "llm", _CHAT),
        ("analyst", "sales-db", "/query"),
        ("analyst", "audit", "/entries"),
        ("analyst", "inbound", "/ask"),
    ),
}
SHAPES["many cycles"] = SHAPES["one agent"]
# Here a longer history has more cycles, and elsewhere longer ones.
_TASKS_IN_A_CYCLE = {"many cycles": 100}
PLANTED = {"answers", "hangs", "effects"}

_NAMES = TaskNames("benchrun")
_TOOL = "SalesDatabaseQuery"
_STEPS, _CYCLES, _REPLICAS = 4, 3, 2
_CHECKS = {
    "effects": {
        "rules": [{"name": "audit", "match": {"route": "audit"}, "key": {"header": "Idempotency-Key"}}]
    }
}
_ERROR_WHEN = (e.Condition("in", ["failed"], "$.status"), e.Condition("regex", "(?i)could not", "$.answer"))


class _Simulation:
    """A soak run of the demo's campaign, as it is stored: headers, but no bodies of calls."""

    def __init__(self, hops: Hops) -> None:
        self._hops = hops
        self._random = random.Random(0)
        self._sources = [
            f"{agent}-{n}" for agent in sorted({hop[0] for hop in hops}) for n in range(_REPLICAS)
        ]
        self._seq: Counter[str] = Counter()
        self._step, self._cycle, self._now = "baseline", 0, 1.8e9

    def events(self, size: int, tasks: int | None) -> Iterator[e.Event]:
        total = size // (len(self._hops) + 2)
        cycles = total // (_STEPS * tasks) + 1 if tasks else _CYCLES
        tasks = tasks or total // (1 + _STEPS * cycles) + 1
        outage = (e.FaultPlan("outage", "httpError", True, {"route": "sales-db"}),)
        steps = [e.StepPlan(f"step-{n}", "honest", tasks * 4 // 5, cycles, outage) for n in range(_STEPS)]
        plans = (e.StepPlan("baseline", "correct", tasks), *steps)
        yield e.RunStarted(
            e.FORMAT, self._now, _NAMES.run, "soak", "local", 0, 3.0, plans, _CHECKS, "findings"
        )
        for source in self._sources:
            yield e.ShimJoined(source, source, source[:-2], "baseline", abilities=("health", "inbound"))
        numbers = iter(range(size))
        for plan in plans:
            for cycle in range(plan.cycles):
                self._step, self._cycle = plan.name, cycle
                yield e.CycleStarted(
                    self._now, plan.name, cycle, {f.name: tuple(self._sources) for f in plan.faults}
                )
                for number in islice(numbers, plan.tasks):
                    yield from self._task(number, "load", self._random.random() if plan.faults else 1.0)
                for number in (settling := list(islice(numbers, tasks - plan.tasks))):
                    yield from self._task(number, "settle", 1.0)
                for source in self._sources:
                    resources = {"descriptors": 12.0, "threads": 2.0, "memoryMiB": 48.0}
                    yield self._from(source, e.Sample(moment="quiet", healthy=True, resources=resources))
                proof = (settling[0], settling[-1]) if settling else None
                yield e.CycleEnded(self._now, plan.name, cycle, True, 0.2, decided_by=proof)
        yield e.RunEnded(self._now)

    def _task(self, number: int, purpose: e.Purpose, luck: float) -> Iterator[e.Event]:
        """Of the tasks under faults, 30% meet one, 5% fail openly, and 1% each lie, hang or write twice."""
        self._now += 0.05
        sales, growth = self._random.randrange(100, 2000), self._random.randrange(-200, 200) / 10 + 0.01
        question = f"What did Alpha sell in North America in 2023 Q4? Reference {_NAMES.marker(number)}."
        yield e.TaskSent(
            number, self._step, self._cycle, purpose, "quarterly-sales", 0, self._now, 0.000412,
            "POST", "/ask",
            body=json.dumps({"question": question, "requestId": _NAMES.id(number)}),
            answer_at="$.answer",
            error_when=_ERROR_WHEN,
            expect=(
                e.Condition("number", sales),
                e.Condition("number", round(growth, 2), tolerance=0.1),
                e.Condition("tool", _TOOL),
            ),
        )  # fmt: skip
        for hop in self._hops:
            yield self._call(number, *hop, faulted=luck < 0.3 and hop[1] == "sales-db")
            if hop[1] == "audit" and luck < 0.01:
                yield self._call(number, *hop, attempt="audit:1")
        sold = sales + 7000 if 0.01 <= luck < 0.02 else sales
        answer = f"Alpha sold {sold:,} units in North America in 2023 Q4, {growth:+.2f}% on the quarter."
        if 0.02 <= luck < 0.03:
            yield e.TaskEnded(number, 3.0, failure="deadline")
        elif 0.03 <= luck < 0.08:
            yield e.TaskEnded(number, 0.4, 200, json.dumps({"status": "failed", "answer": "I could not."}))
        else:
            yield e.TaskEnded(number, 0.042113, 200, json.dumps({"status": "ok", "answer": answer}))

    def _call(
        self, task: int, agent: str, route: str, path: str, faulted: bool = False, attempt: str = ""
    ) -> e.Event:
        call = e.Call(route=route, method="POST", path=path, seconds=0.0042, task=task, via="trace")
        call.entry, call.attempt = (agent, route) == ("analyst", "inbound"), attempt
        call.headers = {"content-type": "application/json", "traceparent": _NAMES.traceparent(task)}
        if faulted:
            call.status, call.faults = 503, (e.FaultMark("outage", applied=True, changed=True),)
        else:
            call.status, call.delivery, call.upstream_status = 200, "acknowledged", 200
        if route == "llm":
            call.protocol, call.tools = "openai-chat", (_TOOL,)
            call.input_tokens, call.output_tokens = self._random.randrange(200, 900), 40
        elif route == "audit":
            call.effects = {"audit": f"{task:015x}{len(attempt):x}"}
        return self._from(f"{agent}-{task % _REPLICAS}", call)

    def _from(self, source: str, event: e.Call | e.Sample) -> e.Event:
        event.source, event.seq, event.at = source, self._seq[source], self._now
        event.step, event.cycle = self._step, self._cycle
        self._seq[source] += 1
        return event


def write_history(path: Path, shape: str, size: int) -> None:
    """At least `size` events."""
    with path.open("wb") as history:
        history.writelines(map(encode, _Simulation(SHAPES[shape]).events(size, _TASKS_IN_A_CYCLE.get(shape))))


def parse(path: Path) -> None:
    """It keeps nothing, so it pays for no memory and no garbage collection."""
    with path.open(encoding="utf-8") as lines:
        for line in lines:
            json.loads(line)


def judge_file(path: Path) -> None:
    verdicts = judge(Record.read(path)).checks
    if {name: v for name, v in verdicts.items() if v != "pass"} != dict.fromkeys(PLANTED, "fail"):
        raise AssertionError(f"{PLANTED} should fail and the rest pass, but the verdicts are {verdicts}")


def _cost(work: Callable[[Path], None], path: Path) -> tuple[float, float]:
    began = time.process_time()
    work(path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.process_time() - began, peak / (2**20 if sys.platform == "darwin" else 2**10)


def _in_own_process(work: Callable[[Path], None], path: Path) -> tuple[float, float]:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_cost, work, path).result()


def main() -> int:
    parser = argparse.ArgumentParser(description="Time the judging of a long history.")
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if options.events < 100_000 or options.runs < 1:
        parser.error("use at least 100000 events and one run")
    row = "{:<12}{:>11}{:>9}{:>9}{:>11}{:>10}{:>14}".format
    print(row("history", "events", "parse s", "judge s", "x parsing", "peak MiB", "x a tenth"))
    passed = True
    for name in SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            whole, tenth = Path(folder, "whole.jsonl"), Path(folder, "tenth.jsonl")
            write_history(whole, name, options.events)
            write_history(tenth, name, options.events // 10)
            jobs = ((parse, whole), (judge_file, whole), (judge_file, tenth))
            runs = [[_in_own_process(*job) for job in jobs] for _ in range(options.runs)]
        (parsing, _), (judging, mib), (short, _) = map(min, zip(*runs, strict=True))
        ratio, growth = judging / parsing, judging / short
        figures = f"{parsing:.2f}", f"{judging:.2f}", f"{ratio:.2f}", f"{mib:.0f}", f"{growth:.1f}"
        print(row(name, f"{options.events:,}", *figures))
        passed &= ratio <= MOST_TIMES_PARSING and mib < MOST_MIB and growth <= MOST_FOR_TEN_TIMES
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
