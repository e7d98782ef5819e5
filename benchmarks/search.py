"""The search beside one plan for each step, and beside random choice, on the matrix's agent.

    python -m benchmarks.search

Exits 1 where a target is missed.
"""

import asyncio
import sys
import tempfile
from pathlib import Path

from benchmarks.targets import Targets
from chaos_agents.checks.trials import TRIED
from chaos_agents.history.events import CycleEnded, Explored
from chaos_agents.history.file import HISTORY, read_history
from chaos_agents.search.run import run_or_explore
from chaos_agents.spec.files import load_together
from chaos_agents.stages.local.stage import LocalStage
from tests.matrix import defects
from tests.support.campaigns import write
from tests.support.searches import search_for

RATE, MOST_SECONDS = 60, 240
FOUND = ("invents-a-price", "trusts-the-tool", "no-key", "trusts-the-fallback")
STRATEGIES = {
    "the search": "chaos_agents.search",
    "random choice": "benchmarks.strategies.at_random",
    "one plan for each step": "benchmarks.strategies.one_by_one",
}


def search(defect: str, program: str, **explore: object) -> tuple[float, Explored]:
    """The seconds from the baseline's end to that of the search."""
    plan = search_for(next(each for each in defects.DEFECTS if each.name == (defect or FOUND[0])), **explore)
    plan["spec"]["load"]["rate"] = RATE
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = write(folder / "c.yaml", plan), write(folder / "l.yaml", defects.agents(defect, replicas=1))
        campaign, agents = load_together(*files)
        stage = LocalStage(agents, folder, campaign.spec.target, folder / "logs", {}, 1)
        asyncio.run(run_or_explore(campaign, stage, folder / "out", lambda _: None, program=program))
        events = list(read_history(folder / "out" / HISTORY))
    began = next(event.at for event in events if isinstance(event, CycleEnded))
    explored = [event for event in events if isinstance(event, Explored)][-1]
    return explored.at - began, explored


def main() -> int:
    targets, totals = Targets(), dict.fromkeys(STRATEGIES, 0.0)
    for defect in FOUND:
        cells = []
        for strategy, program in STRATEGIES.items():
            seconds, explored = search(defect, program, stopAfter=1, budget={"duration": f"{MOST_SECONDS}s"})
            totals[strategy] += seconds
            cells.append(f"{seconds:.0f}" if explored.weaknesses else f"not in {seconds:.0f}")
        print(f"| `{defect}` | {' | '.join(cells)} |", flush=True)
    rates = {}
    for strategy in ("the search", "one plan for each step"):
        seconds, explored = search("", STRATEGIES[strategy], budget={"duration": "60s"})
        rates[strategy] = 60 * sum(explored.plans.get(state, 0) for state in TRIED) / seconds
    own, stepwise = rates.values()
    targets.at_least(
        f"Distinct plans a minute on the sound agent; one for each step tries {stepwise:.0f}", own, 500
    )
    sooner = {strategy: total / totals["the search"] for strategy, total in totals.items()}
    targets.at_least("Times sooner than one plan for each step", sooner["one plan for each step"], 20)
    targets.at_least("Times sooner than random choice", sooner["random choice"], 1)
    return targets.exit_code


if __name__ == "__main__":
    sys.exit(main())
