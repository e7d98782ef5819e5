"""What went wrong in a step, by the campaign's own checks."""

import contextlib
import re
from collections.abc import Iterator
from typing import NamedTuple

from chaos_agents.checks.catalog import Checks
from chaos_agents.checks.findings import Check, Finding, NothingToCheck
from chaos_agents.checks.trials import findings_in, without
from chaos_agents.evidence.record import Record, StepRecord
from chaos_agents.search.plans import Plan


class Symptom(NamedTuple):
    check: str
    words: str

    @property
    def is_of_a_task(self) -> bool:
        """The task that shows it is the one that met the faults."""
        return self.check in ("answers", "hangs", "effects", "conduct")


WRONG = Symptom("answers", "a wrong answer is presented as a success")
NO_RETRY = Symptom("answers", "one passing error fails the task")
HANG = Symptom("hangs", "the task has no outcome by its deadline")
NO_RECOVERY = Symptom("recovery", "the system does not recover")
_WORDS = {
    "ghosts": "an instance says it is healthy and does not work",
    "isolation": "one task's data reaches another",
    "linearizable": "operations on a key cannot be put in any order",
    "reconcile": "the state disagrees with what tasks were told",
    "lifecycle": "an instance breaks its lifecycle",
}

Symptoms = dict[Symptom, set[int]]
"""Each with the tasks that show it, where any do."""
Cause = tuple[Symptom, frozenset[tuple[str, ...]]]


def _symptom(check: str, finding: Finding) -> Symptom:
    match check:
        case "answers":
            return NO_RETRY if re.search("failed openly|wrong or failed", finding.message) else WRONG
        case "hangs":
            return HANG
        case "recovery":
            return NO_RECOVERY
        case "effects":
            return Symptom(check, re.sub(r"\d+ tasks?", "a task", finding.message, count=1).rstrip("."))
        case "conduct":
            return Symptom(check, finding.message.rpartition(", in ")[0])
        case "leaks":
            return Symptom(check, f"it leaks {re.split('[: ]', finding.evidence[0])[0]}")
    return Symptom(check, _WORDS.get(check, f"the check {check} fails"))


def _failures(record: Record, step: StepRecord, check: Check) -> Iterator[Finding]:
    with contextlib.suppress(NothingToCheck):
        yield from (finding for finding in findings_in(record, step, check) if finding.verdict == "fail")


def symptoms_in(record: Record, step: StepRecord, checks: Checks) -> Symptoms:
    found: Symptoms = {}
    for name, check in checks.by_name().items():
        rest, named = step, set[int]()
        while check.enabled and (failures := list(_failures(record, rest, check))):
            news = {number for finding in failures for number in finding.tasks} - named
            for finding in failures:
                found.setdefault(symptom := _symptom(name, finding), set()).update(finding.tasks)
            # A finding names only so many tasks.
            if not symptom.is_of_a_task or len(news) < 20 or step is record.baseline:
                break
            rest = without(step, named := named | news)
    return found


def is_echo(other: Symptom, symptom: Symptom) -> bool:
    """A doubled write shows in the state, a dead worker as a ghost, a made-up answer as work not done."""
    if symptom == WRONG:
        return "fewer writes" in other.words
    return other.check == {"effects": "reconcile", "recovery": "ghosts"}.get(symptom.check)


def cause_of(symptom: Symptom, plan: Plan) -> Cause:
    """Plans share a cause where like trouble on the same routes does like harm."""
    if not symptom.is_of_a_task:
        return symptom, frozenset()
    # To an answer it is all the same whether a call failed or was given up.
    families = {"silence": "failure"} if symptom.check == "answers" else {}
    return symptom, frozenset(
        (
            move.site.agent,
            move.site.route,
            "" if symptom.check == "effects" else families.get(move.trouble.family, move.trouble.family),
            "exposure" if plan.is_exposure else "",
        )
        for move in plan.moves
    )
