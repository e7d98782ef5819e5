"""A run's failures as a campaign of their own: the steps that failed, on the cases that failed."""

import math
from collections import defaultdict
from typing import Any

from chaos_agents.base.errors import BadInput
from chaos_agents.evidence.facts import StepRecord
from chaos_agents.report.inquiry import Inquiry
from chaos_agents.spec.campaign import FaultCampaign

# Faults that choose calls by chance draw anew, so a rare failure needs more tasks to show again.
_CHANCE_TO_MISS = 0.001
_MOST_GROWTH = 10


def regression_campaign(inquiry: Inquiry, campaign: FaultCampaign) -> dict[str, Any]:
    failures = [finding for finding in inquiry.result.findings if finding.verdict == "fail"]
    if not failures:
        raise BadInput(f"The run's verdict is {inquiry.result.verdict}, so it has no failures to export")
    written = campaign.written()
    spec, blamed = written["spec"], {finding.step for finding in failures}
    # A finding about the whole run may come from any step.
    steps = [step for step in spec.get("steps", []) if step["name"] in blamed or "" in blamed]
    if not steps:
        raise BadInput("No step of the run's campaign.yaml failed, so there is nothing to export")
    spec["steps"] = [_sized(inquiry, step) for step in steps]
    written["metadata"]["name"] = (
        campaign.metadata.name.removesuffix("-regression")[:52].rstrip(".-") + "-regression"
    )
    _narrow_thresholds(spec, {step["name"] for step in steps})
    # A noisy agent is judged against its baseline, which the hardest cases alone would break.
    if "" not in blamed and not any(map(inquiry.has_failed, inquiry.record.baseline.load)):
        _narrow_cases(inquiry, spec["load"]["tasks"], [inquiry.record.steps[name] for name in blamed])
    return written


def _sized(inquiry: Inquiry, written: dict[str, Any]) -> dict[str, Any]:
    step = inquiry.record.steps[written["name"]]
    share = len(_culprits(inquiry, step)) / (len(step.load) or 1)
    if not 0 < share < 1 or not any(fault.get("probability", 1) < 1 for fault in written.get("faults", [])):
        return written
    needed = math.ceil(math.log(_CHANCE_TO_MISS) / math.log(1 - share) / step.plan.cycles)
    if needed <= step.plan.tasks:
        return written
    unsized = {key: value for key, value in written.items() if key != "duration"}
    return unsized | {"tasks": min(needed, step.plan.tasks * _MOST_GROWTH)}


def _culprits(inquiry: Inquiry, step: StepRecord) -> set[int]:
    """Where a failure is not in the answers, a finding names only some tasks, so all touched ones count."""
    failures = [each for each in inquiry.result.findings if (each.step, each.verdict) == (step.name, "fail")]
    named = {number for finding in failures for number in finding.tasks}
    outcomes = {inquiry.outcomes[number] for number in named if number in inquiry.outcomes} - {"correct"}
    named |= {task.number for task in step.load if inquiry.outcomes[task.number] in outcomes}
    if any(finding.check not in ("answers", "hangs") for finding in failures):
        touched = {task.number for task in step.load if task.number in inquiry.faults_met}
        named |= touched or {task.number for task in step.load}
    return named & {task.number for task in step.load}


def _narrow_cases(inquiry: Inquiry, tasks: list[dict[str, Any]], steps: list[StepRecord]) -> None:
    """Every kind of task stays, since checks name them, and operations on keys need each other."""
    cases: dict[str, set[int]] = defaultdict(set)
    for number in (number for step in steps for number in _culprits(inquiry, step)):
        sent = inquiry.record.tasks[number].sent
        cases[sent.name].add(sent.case)
    for task in tasks:
        kept = [case for index, case in enumerate(task.get("cases", [])) if index in cases[task["name"]]]
        if kept and "operation" not in task:
            task["cases"] = kept


def _narrow_thresholds(spec: dict[str, Any], steps: set[str]) -> None:
    scores = spec.get("checks", {}).get("scores")
    if not scores:
        return
    scores["thresholds"] = [each for each in scores["thresholds"] if steps & set(each.get("steps") or steps)]
    for threshold in scores["thresholds"]:
        if "steps" in threshold:
            threshold["steps"] = [name for name in threshold["steps"] if name in steps]
    if not scores["thresholds"]:
        del spec["checks"]["scores"]
