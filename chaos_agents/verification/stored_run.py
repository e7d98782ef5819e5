"""A run's folder, read and judged."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from chaos_agents.checks.judge import Result, judge
from chaos_agents.engine.stored_campaign import CAMPAIGN
from chaos_agents.evidence.exposure import exposure_of, under_faults
from chaos_agents.evidence.facts import TaskRecord
from chaos_agents.evidence.record import Record
from chaos_agents.history.events import Weakness
from chaos_agents.history.file import HISTORY
from chaos_agents.spec.campaign import BASELINE, FaultCampaign
from chaos_agents.spec.files import load_one


@dataclass
class StoredRun:
    record: Record
    result: Result
    campaign: FaultCampaign
    steps: dict[str, dict[str, Any]]
    """Each step after the baseline as a campaign would have it, also those that a search chose."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        record = Record.read(folder / HISTORY)
        campaign = load_one(folder / CAMPAIGN, FaultCampaign)
        steps = (*(step.written() for step in campaign.spec.steps), *record.added_steps)
        return cls(record, judge(record), campaign, {step["name"]: step for step in steps})

    @cached_property
    def cases(self) -> dict[str, list[dict[str, Any]]]:
        return {task.name: task.cases or [{}] for task in self.campaign.spec.load.tasks}

    def exposed(self, step: str) -> list[TaskRecord]:
        """The graded tasks that the step's faults touched. Where it has none, or is "", all of them."""
        record = self.record
        cycles = list(record.steps[step].cycles.values()) if step else record.cycles
        touched = [task for cycle in cycles if step for task in exposure_of(record, cycle).touched]
        tasks = touched or (task for cycle in cycles for task in under_faults(cycle))
        return [task for task in tasks if record.grade(task).outcome != "ungraded"]


def weakness_in(result: Result, step: str) -> Weakness | None:
    """What a search confirmed in that step."""
    weaknesses = result.explored.weaknesses if result.explored else ()
    return next((each for each in weaknesses if each.step == (step or BASELINE)), None)


def label_of(result: Result, step: str) -> str:
    """The name by which users know a step: for one of a search, that of its finding."""
    weakness = weakness_in(result, step)
    if not result.explored or not weakness or step in ("", BASELINE):
        return step or "run"
    return f"finding-{result.explored.weaknesses.index(weakness) + 1}"
