"""Measures how often verdicts are right, and how many tasks they take, on the simulated stage.

    python -m benchmarks.verdicts [--seeds 1000]

The real engine and checks run with default settings. Exits 1 where a target is missed.
"""

import argparse
import gc
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

from chaos_agents.engine.steering import Steering
from chaos_agents.history.events import CycleStarted, Event
from tests.support.campaigns import campaign
from tests.support.simulation import Agent, Simulated, simulate

STEPS = 7
NOISES = (0.0, 0.05, 0.1)
MOST_FALSE_FAILS, LEAST_CAUGHT = 0.01, 0.99
# What the fault spoils, the noise, the right verdict, and the most tasks that the step may take on average.
COSTS = (
    (1.0, 0.05, "fail", 40),
    (1 / 3, 0.05, "fail", 120),
    (0.0, 0.0, "pass", 100),
    (0.0, 0.05, "pass", 250),
)

_FAULT = {"match": {"route": "tool"}, "inject": {"httpError": {"status": 503}}}


def run(agent: Agent, steps: int, seed: int, stops_after_one: bool = False) -> Simulated:
    """Steps with no size, and the default baseline. The rate only sets the virtual time that a run takes."""
    planned = [{"name": f"step-{number}", "faults": [_FAULT]} for number in range(steps)]
    plan = campaign(seed=seed, steps=planned, load={"rate": 100}, defaults=True)
    with tempfile.TemporaryDirectory() as folder:
        return simulate(plan, agent, Path(folder), seed, _stop_at_second_step if stops_after_one else None)


async def _stop_at_second_step(_: object, steering: Steering) -> None:
    def watch(event: Event) -> None:
        if isinstance(event, CycleStarted) and event.step == "step-1":
            steering.stop("The first step is over.")

    steering.on_event = watch


def rates(noise: float, seeds: int) -> dict[str, Counter[str]]:
    """The first step does the harm, since it has the smallest control. Only lasting harm may fail later."""
    found: dict[str, Counter[str]] = {"sound": Counter(), "a third": Counter(), "lasting": Counter()}
    for seed in range(seeds):
        found["sound"][run(Agent(noise), STEPS, seed).result.verdict] += 1
        for name, harm in (("a third", {"spoils": 1 / 3}), ("lasting", {"lasting": 0.3})):
            # Once it is caught, the other steps would only take time.
            for stops_after_one in (True, False):
                result = run(Agent(noise, only_in="step-0", **harm), STEPS, seed, stops_after_one).result
                blamed = {finding.step for finding in result.findings if finding.verdict == "fail"}
                if is_caught := "step-0" in blamed or (name == "lasting" and bool(blamed)):
                    break
            found[name]["fail" if is_caught else "inconclusive" if result.findings else "pass"] += 1
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description="Measure the rates and costs of verdicts.")
    parser.add_argument("--seeds", type=int, default=1000)
    parser.add_argument("--noise", type=float, action="append", help="Default: 0, 0.05 and 0.1.")
    parser.add_argument("--only", choices=("rates", "costs"))
    options = parser.parse_args()
    seeds, passed = options.seeds, True
    gc.freeze()
    gc.set_threshold(200_000)  # Collections would take a sixth of the time.
    row = "{:<10}{:<7}{:>7}{:>7}{:>14}".format
    print(row("agent", "noise", "fail", "pass", "inconclusive"))
    for noise in options.noise or NOISES if options.only != "costs" else ():
        for name, verdicts in rates(noise, seeds).items():
            print(
                row(name, f"{noise:.0%}", *(verdicts[v] for v in ("fail", "pass", "inconclusive"))),
                flush=True,
            )
            share = verdicts["fail"] / seeds
            passed &= share <= MOST_FALSE_FAILS * bool(noise) if name == "sound" else share >= LEAST_CAUGHT
    row = "{:<8}{:<7}{:>8}{:>10}{:>13}{:>12}{:>8}".format
    print(row("spoils", "noise", "right", "baseline", "under fault", "whole step", "target"))
    for spoils, noise, verdict, most in COSTS if options.only != "rates" else ():
        runs = (run(Agent(noise, spoils), 1, seed) for seed in range(seeds))
        right, baseline, under_fault, whole = zip(*(_cost(each, verdict) for each in runs), strict=True)
        means = (f"{statistics.mean(each):.0f}" for each in (baseline, under_fault, whole))
        print(row(f"{spoils:.0%}", f"{noise:.0%}", sum(right), *means, most), flush=True)
        passed &= statistics.mean(whole) <= most
    return 0 if passed else 1


def _cost(done: Simulated, verdict: str) -> tuple[bool, int, int, int]:
    """The whole step holds its controls and the test of its recovery, but not the run's last look."""
    step = done.record.steps["step-0"]
    cycles = list(step.cycles.values())
    own = cycles[:-1] if cycles[1:] and cycles[-1].kind == "control" else cycles
    under_fault = sum(task.sent.purpose in ("load", "extra") for task in step.tasks)
    return (
        done.result.verdict == verdict,
        len(done.record.baseline.tasks),
        under_fault,
        sum(len(cycle.tasks) for cycle in own),
    )


if __name__ == "__main__":
    sys.exit(main())
