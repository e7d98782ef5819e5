"""A run's failures as a campaign of their own: the steps that failed, on the cases that failed."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from chaos_agents.checks.findings import Finding
from chaos_agents.evidence.facts import FAILURES, TaskRecord
from chaos_agents.spec.campaign import BASELINE
from chaos_agents.verification.failures import COUNTED, share_harmed
from chaos_agents.verification.stored_run import StoredRun, label_of, weakness_in

# Faults that choose calls by chance draw anew, so a rare failure needs more tasks to show again.
_CHANCE_TO_MISS = 0.001
_MOST_GROWTH = 10
_MOST_CYCLES = 5


def can_be_rerun(run: StoredRun, step: str) -> bool:
    """A search also reports harm that it could not bring about again."""
    weakness = weakness_in(run.result, step)
    return bool(weakness.campaign) if weakness else step in ("", BASELINE, *run.steps)


def regression_campaign(
    run: StoredRun, failures: Sequence[Finding], keep_cases: bool = False
) -> dict[str, Any]:
    """With `keep_cases`, cases are left out only where the steps are too short to send them all."""
    written = run.campaign.written()
    spec = written["spec"]
    for field in ("explore", "schedule"):
        spec.pop(field, None)
    names = _steps_for(run, failures)
    spec["steps"] = [run.steps[name] | {"name": label_of(run.result, name)} for name in names]
    _narrow_thresholds(spec, set(names))
    # Faults for numbered tasks would miss them in a run of another length.
    if any("tasks" in fault for step in spec["steps"] for fault in step.get("faults", [])):
        return written
    sized = {
        "baseline": _sized(run, BASELINE, run.campaign.spec.baseline.written(), failures),
        "steps": [_sized(run, name, step, failures) for name, step in zip(names, spec["steps"], strict=True)],
    }
    if _is_within_limits(run, written | {"spec": spec | sized}):
        spec |= sized
    has_whole_run = any(each.step in ("", BASELINE) for each in failures)
    cases = sum(map(len, run.cases.values()))
    sends_all = all(cases <= run.record.steps[name].plan.tasks for name in names)
    # A noisy agent is judged against its baseline, which the hardest cases alone would break.
    is_noisy = any(run.record.grade(task).outcome in FAILURES for task in run.record.baseline.load)
    if not (has_whole_run or is_noisy or (keep_cases and sends_all)):
        _narrow_cases(spec["load"]["tasks"], [task for each in failures for task in culprits(run, each)])
    return written


def _steps_for(run: StoredRun, failures: Sequence[Finding]) -> list[str]:
    """In their order, with the earlier steps that a failure names as its possible cause."""
    blamed = {each.step for each in failures if can_be_rerun(run, each.step)}
    if run.result.explored:
        return [name for name in run.steps if name in blamed]
    blamed |= {suspect.partition("/")[0] for each in failures for suspect in each.suspects}
    is_numbered = any(
        "tasks" in fault for name in blamed for fault in run.steps.get(name, {}).get("faults", [])
    )
    # A finding about the whole run may come from any step.
    return [
        name
        for name in run.steps
        if name in run.record.steps and (name in blamed or "" in blamed or is_numbered)
    ]


def _sized(run: StoredRun, name: str, written: dict[str, Any], failures: Sequence[Finding]) -> dict[str, Any]:
    """Long enough that what failed would all but surely show again."""
    plan, weakness = run.record.steps[name].plan, weakness_in(run.result, name)
    if weakness and weakness.campaign and (weakness.shown < weakness.runs or not plan.faults):
        return {"repeat": _MOST_CYCLES} | written
    own = (each for each in failures if each.step == name)
    shares = [share for each in own if (share := share_harmed(run, each))]
    if not shares:
        return written
    step = run.record.steps[name]
    sent = len(step.load) + sum(task.sent.purpose == "extra" for task in step.tasks)
    share = min(shares) * len(run.exposed(name)) / (sent or 1)
    needed = math.log(_CHANCE_TO_MISS) / math.log(1 - share) if 0 < share < 1 else 0
    if needed <= plan.tasks * plan.cycles:
        return written
    if "ramp" in written or not all(fault.on_calls for fault in plan.faults):
        return written | {"repeat": max(plan.cycles, min(math.ceil(needed / plan.tasks), _MOST_CYCLES))}
    unsized = {key: value for key, value in written.items() if key != "duration"}
    return unsized | {"tasks": min(math.ceil(needed / plan.cycles), max(sent, plan.tasks) * _MOST_GROWTH)}


def _is_within_limits(run: StoredRun, written: dict[str, Any]) -> bool:
    try:
        run.campaign.revised(written)
    except ValueError:
        return False
    return True


def culprits(run: StoredRun, failure: Finding) -> list[TaskRecord]:
    """A finding names only some tasks. Where outcomes do not tell the others, all touched ones count."""
    record, outcome = run.record, COUNTED.get(failure.code)
    others = (task for task in run.exposed(failure.step) if outcome in (None, record.grade(task).outcome))
    return [*(record.tasks[number] for number in failure.tasks), *others]


def _narrow_cases(tasks: list[dict[str, Any]], kept_for: list[TaskRecord]) -> None:
    """Every kind of task stays, since checks name them, and operations on keys need each other."""
    cases: dict[str, set[int]] = defaultdict(set)
    for name, case in (task.case for task in kept_for):
        cases[name].add(case)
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
