"""A campaign that runs one task of a stored run again, alone, with the faults that it met."""

import re
from collections import Counter
from itertools import takewhile
from typing import Any

from chaos_agents.evidence.calls import is_covered, is_model
from chaos_agents.evidence.facts import TaskRecord
from chaos_agents.evidence.record import Record
from chaos_agents.history.events import FaultMark
from chaos_agents.spec.campaign import FaultCampaign, FaultSpec, Step

STEP = "again"
_OF_THE_WHOLE_RUN = ("explore", "schedule", "warmUp", "abortWhen", "limits", "dryRun", "ghostResponse")
_BY_CHANCE = ("probability", "calls", "tasks", "instances", "after")


def task_again(
    campaign: FaultCampaign, record: Record, task: TaskRecord, step: dict[str, Any] | None
) -> tuple[dict[str, Any], list[str]]:
    """Also names the faults that cannot be aimed at the task, and that may strike otherwise than they did.

    A task like it goes first with no fault, as the baseline.
    """
    written = campaign.written()
    spec = {key: value for key, value in written["spec"].items() if key not in _OF_THE_WHOLE_RUN}
    (kind,) = (each for each in spec["load"]["tasks"] if each["name"] == task.sent.name)
    if kind.get("cases"):
        kind["cases"] = [kind["cases"][task.sent.case]]
    spec["load"] |= {"tasks": [kind], "workers": 1}
    faults, loose = (
        _faults(record, task, step) if step and task.sent.purpose not in ("settle", "resume") else ([], [])
    )
    again = {"name": STEP, "tasks": 1, "require": (step or {}).get("require", "correct"), "faults": faults}
    spec |= {"baseline": {"tasks": 1}, "steps": [again], "record": {"bodies": _bodies(campaign)}}
    spec |= {"limits": {"extraTasks": 0}, "recovery": spec.get("recovery", {}) | {"watch": "0s"}}
    spec["checks"] = _checks_for(kind, spec.get("checks", {}))
    return written | {"spec": spec}, loose


def _bodies(campaign: FaultCampaign) -> str:
    return "none" if campaign.spec.record.bodies == "none" else "all"


def _faults(record: Record, task: TaskRecord, step: dict[str, Any]) -> tuple[list[dict[str, Any]], list[str]]:
    specs = [FaultSpec.model_validate(fault) for fault in step.get("faults", [])]
    ran = record.steps[task.sent.step]
    untied = {mark.name for call in ran.calls if call.task is None for mark in call.faults if mark.changed}
    untied |= {act.fault for act in ran.acts if act.changed and act.cycle == task.sent.cycle}
    faults, loose = [], []
    for name, spec in Step.model_construct(name=STEP, faults=specs).named_faults().items():
        fault: dict[str, Any] = {
            key: value for key, value in spec.written().items() if key not in _BY_CHANCE
        } | {"name": name}
        marks = [mark for call in task.calls for mark in call.faults if mark.name == name]
        if any(mark.changed for mark in marks) or (any(mark.applied for mark in marks) and name in untied):
            if not all(mark.applied for mark in marks) or spec.calls or spec.after:
                fault["calls"] = {"only": _places(record, task, name, spec), "per": "task"}
            if spec.fault.learns_values and (edit := _first_edit(marks)):
                fault["inject"] = {"corrupt": edit}
        elif name in untied and not marks:
            loose.append(name)
            if not spec.fault.on_calls:
                fault["inject"][spec.kind].pop("at", None)  # The step is now as short as one task.
        else:
            continue
        faults.append(fault)
    return faults, loose


def _places(record: Record, task: TaskRecord, name: str, spec: FaultSpec) -> list[int]:
    """As a shim counts them."""
    match, seen, places = spec.match, Counter[str](), set()
    for call in sorted(task.calls, key=lambda call: call.at):
        is_other_tool = match.tool and not is_model(call) and match.tool not in call.tools
        if is_covered(match, call) and not is_other_tool:
            seen[call.source] += 1
            if any(mark.name == name and mark.applied for mark in call.faults):
                places.add(seen[call.source])
    return sorted(places)[:256]


def _first_edit(marks: list[FaultMark]) -> dict[str, Any] | None:
    """With one case the baseline shows no other value to put in, so the one that was is written out."""
    for edit in (edit for mark in marks for edit in mark.edits):
        before, after = (re.findall(r"\w+|\W", text) for text in (edit.before, edit.after))
        start = _shared(before, after)
        end = _shared(before[start:][::-1], after[start:][::-1])
        old, new = ("".join(words[start : len(words) - end]) for words in (before, after))
        if re.sub(r"\d", "", old) == re.sub(r"\d", "", new) and not re.search(r"[^\W\d]", old):
            return {"numbers": {}}
        if old:
            return {"replace": {"from": old, "to": new}}
    return None


def _shared(one: list[str], other: list[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))


def _checks_for(kind: dict[str, Any], checks: dict[str, Any]) -> dict[str, Any]:
    """Without those that need other tasks."""
    kept = {name: check for name, check in checks.items() if name != "scores"}
    for name in {"effects", "reconcile"} & kept.keys():
        rules = [
            rule for rule in kept[name]["rules"] if kind["name"] in (rule.get("tasks") or [kind["name"]])
        ]
        kept[name] = kept[name] | {"rules": [rule | {"tasks": []} for rule in rules]}
        if not rules:
            del kept[name]
    # One task can be compared with nothing, so its own outcome decides.
    kept["answers"] = {"enabled": kept.get("answers", {}).get("enabled", True), "compare": "exact"}
    return kept | {"linearizable": {"enabled": False}}
