"""The search beside one plan for each step, and beside random choice.

    python -m benchmarks.search

It takes every defect on calls of the matrix's agent, and the fragile demo. Exits 1 where a target is missed.
"""

import asyncio
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.targets import Targets
from chaos_agents.checks.trials import TRIED
from chaos_agents.history.events import CycleEnded, CycleStarted, Explored
from chaos_agents.history.file import HISTORY, read_history
from chaos_agents.search.run import run_or_explore
from chaos_agents.spec.files import load_together
from chaos_agents.stages.local.stage import LocalStage
from tests.matrix import defects
from tests.support.campaigns import write
from tests.support.searches import DEMO, ON_CALLS, findings_until, search_for, search_of_demo

MATRIX_RATE, MATRIX_BUDGET, DEMO_BUDGET = 60, "3m", "8m"
SEARCH = "chaos_agents.search"
AT_RANDOM, ONE_BY_ONE = "benchmarks.strategies.at_random", "benchmarks.strategies.one_by_one"


class Case(NamedTuple):
    name: str
    campaign: dict
    agents: dict | Path


class Timing(NamedTuple):
    """In seconds from the baseline's end."""

    explored: Explored
    until_found: float
    """Until the last finding was confirmed and shrunk."""
    in_batches: float
    """Of that time."""
    until_ended: float


def on_matrix(defect: defects.Defect, is_planted: bool = True, **explore: object) -> Case:
    campaign = search_for(defect, requireRetry=defect.name == "no-retry", **explore)
    campaign["spec"]["load"]["rate"] = MATRIX_RATE
    agents = defects.agents(defect.name if is_planted else "", defect.replicas)
    return Case(f"`{defect.name}`, by `{defect.check}`", campaign, agents)


def cases() -> Iterator[Case]:
    for defect in ON_CALLS:
        yield on_matrix(defect, stopAfter=findings_until(defect), budget={"duration": MATRIX_BUDGET})
    # Each of its defects takes one fault, so the search is over once those are tried.
    campaign = search_of_demo(7, depth=1, budget={"duration": DEMO_BUDGET})
    yield Case("the fragile demo", campaign, DEMO / "fragile.yaml")


def timed(case: Case, program: str, **explore: object) -> Timing:
    spec = case.campaign["spec"]
    written = case.campaign | {"spec": spec | {"explore": spec["explore"] | explore}}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        local = case.agents if isinstance(case.agents, Path) else write(folder / "agents.yaml", case.agents)
        campaign, agents = load_together(write(folder / "campaign.yaml", written), local)
        stage = LocalStage(agents, local.parent, campaign.spec.target, folder / "logs", {}, 1)
        asyncio.run(run_or_explore(campaign, stage, folder / "out", lambda _: None, program=program))
        events = list(read_history(folder / "out" / HISTORY))
    starts = {event.step: event.at for event in events if isinstance(event, CycleStarted)}
    baseline, *ends = (event for event in events if isinstance(event, CycleEnded))
    reports = [event for event in events if isinstance(event, Explored)]
    found = next(each.at for each in reports if len(each.weaknesses) == len(reports[-1].weaknesses))
    batches = sum(
        end.at - starts[end.step] for end in ends if end.step.startswith("batch") and end.at < found
    )
    return Timing(reports[-1], found - baseline.at, batches, reports[-1].at - baseline.at)


def plans_a_minute(program: str) -> float:
    timing = timed(on_matrix(ON_CALLS[0], is_planted=False, budget={"duration": "60s"}), program)
    return 60 * sum(timing.explored.plans.get(state, 0) for state in TRIED) / timing.until_ended


def main() -> int:
    totals, in_batches = dict.fromkeys((SEARCH, AT_RANDOM, ONE_BY_ONE), 0.0), 0.0
    for case in cases():
        own = timed(case, SEARCH)
        if not (findings := own.explored.weaknesses):
            sys.exit(f"The search found nothing in {case.name}.")
        if not any(finding.faults for finding in findings):
            print(f"| {case.name} | shows with no fault | | |", flush=True)
            continue
        totals[SEARCH] += own.until_found
        in_batches += own.in_batches
        cells = [f"{own.until_found:.1f}"]
        for rival in (AT_RANDOM, ONE_BY_ONE):
            timing = timed(case, rival, stopAfter=len(findings))
            totals[rival] += timing.until_ended
            has_all = len(timing.explored.weaknesses) == len(findings)
            cells.append(f"{'' if has_all else 'not in '}{timing.until_ended:.1f}")
        print(f"| {case.name}, findings: {len(findings)} | {' | '.join(cells)} |", flush=True)
    print(f"| all | {' | '.join(f'{total:.0f}' for total in totals.values())} |")
    targets, stepwise = Targets(), plans_a_minute(ONE_BY_ONE)
    what = f"Distinct plans a minute on the sound agent; one for each step tries {stepwise:.0f}"
    targets.at_least(what, plans_a_minute(SEARCH), 500)
    ceiling = totals[ONE_BY_ONE] / (totals[SEARCH] - in_batches)
    what = f"Times sooner than one plan for each step; {ceiling:.1f} if batches took no time"
    targets.at_least(what, totals[ONE_BY_ONE] / totals[SEARCH], 20)
    targets.at_least("Times sooner than random choice", totals[AT_RANDOM] / totals[SEARCH], 1)
    return targets.exit_code


if __name__ == "__main__":
    sys.exit(main())
