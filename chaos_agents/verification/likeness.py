"""Whether two runs asked the same of the agents. Only then can the second show a fix."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from chaos_agents.base.credentials import MASK
from chaos_agents.checks.catalog import Checks
from chaos_agents.evidence.facts import TaskRecord
from chaos_agents.spec.campaign import BASELINE, Step
from chaos_agents.verification.stored_run import StoredRun, label_of

# Each run has its own placeholder for a credential.
_MASKED = re.compile(re.escape(MASK) + r"\w*\]")
Case = tuple[str, str]


def _text(data: Any) -> str:
    return _MASKED.sub("", json.dumps(data, sort_keys=True, default=str))


def case_of(run: StoredRun, task: TaskRecord) -> Case:
    """By its values, since its place changes where a campaign keeps only some cases."""
    name, index = task.case
    return name, _text(run.cases.get(name, [])[index : index + 1])


def cases_of(run: StoredRun) -> set[Case]:
    return {(name, _text([case])) for name, cases in run.cases.items() for case in cases}


def differences(before: StoredRun, after: StoredRun) -> list[str]:
    """The fields that differ. The second run may leave out steps and cases."""
    old, new = (_terms(run, set(after.steps)) for run in (before, after))
    found = [field for field in old | new if _text(old.get(field)) != _text(new.get(field))]
    found += (f"load.tasks[{name}].cases" for name, _ in sorted(cases_of(after) - cases_of(before)))
    return list(dict.fromkeys(found or _regraded(before, after)))


def _terms(run: StoredRun, steps: set[str]) -> dict[str, Any]:
    """With the defaults filled in, and from the history where that holds them."""
    spec, start = run.campaign.spec, run.record.start
    checks = Checks.model_validate(start.checks).model_dump(mode="json")
    if scores := checks.pop("scores"):
        thresholds = scores.pop("thresholds")
        # A threshold counts only for the steps that both runs have.
        own = {step: [each for each in thresholds if step in (each["steps"] or steps)] for step in steps}
        limits = {step: [each | {"steps": []} for each in kept] for step, kept in own.items() if kept}
        checks["scores"] = scores | limits if limits else None
    terms = {f"checks.{name}": settings for name, settings in checks.items()}
    for task in spec.load.tasks:
        fields = task.model_dump(mode="json", exclude={"cases", "cases_from", "weight"})
        terms[f"load.tasks[{task.name}]"] = fields
    return terms | {
        "load.deadline": start.deadline,
        "load.rate": spec.load.rate,
        "load.judge": spec.load.judge and spec.load.judge.model_dump(include={"model", "options"}),
        "recovery": (spec.recovery.within, spec.recovery.watch),
        "routes": [rule.model_dump(mode="json") for rule in spec.routes],
    }


def _regraded(before: StoredRun, after: StoredRun) -> Iterator[str]:
    """A campaign.yaml may have been edited since its run, but its history says how tasks were graded."""
    old, new = _gradings(before), _gradings(after)
    for case in sorted(old.keys() & new.keys()):
        # Where a case has several, they hold a value of the task or its session.
        if len(old[case]) == len(new[case]) == 1 and old[case] != new[case]:
            yield f"load.tasks[{case[0]}].expect"


def _gradings(run: StoredRun) -> dict[Case, set[str]]:
    found: dict[tuple[str, int], dict[str, TaskRecord]] = defaultdict(dict)
    for task in run.record.tasks.values():
        if (sent := task.sent).operation is None and sent.resumes is None:
            found[task.case][
                run.record.names.strip(_text([sent.answer_at, sent.error_when, sent.expect]))
            ] = task
    return {case_of(run, next(iter(own.values()))): set(own) for own in found.values()}


def counterpart(before: StoredRun, step: str, after: StoredRun) -> str | None:
    """The step of the second run that has the same faults and requires the same, whatever its name."""
    if step in ("", BASELINE):
        return step
    if step not in before.steps:
        return None
    wanted, ran = _design(before.steps[step]), {each.name for each in after.result.steps}
    alike = [name for name, written in after.steps.items() if name in ran and _design(written) == wanted]
    return next((name for name in (label_of(before.result, step), step, *alike) if name in alike), None)


def _design(written: dict[str, Any]) -> str:
    # A search's batch holds more faults than a step may, and is no other step's like.
    if any("tasks" in fault for fault in written.get("faults", [])):
        return _text(written)
    step = Step.model_validate(written)
    faults = [fault.model_dump(mode="json", exclude={"name"}) for fault in step.faults]
    return _text([step.require, step.ramp and step.ramp.model_dump(mode="json"), faults])
