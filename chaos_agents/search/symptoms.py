"""What went wrong in a step, by the campaign's own checks."""

import contextlib
from typing import NamedTuple

from chaos_agents.checks import answers, effects, hangs, recovery
from chaos_agents.checks.catalog import Checks
from chaos_agents.checks.findings import NothingToCheck
from chaos_agents.checks.trials import findings_in
from chaos_agents.evidence.facts import StepRecord
from chaos_agents.evidence.record import Record
from chaos_agents.search.plans import Plan


class Symptom(NamedTuple):
    check: str
    words: str
    lacks_writes: bool = False
    is_doubled_write: bool = False

    @property
    def is_of_a_task(self) -> bool:
        """The task that shows it is the one that met the faults."""
        return self.check in ("answers", "hangs", "effects", "conduct", "cost") or self == SESSION_BROKEN


WRONG = Symptom("answers", answers.WRONG.symptom)
NO_RETRY = Symptom("answers", answers.OPEN_ERROR.symptom)
HANG = Symptom("hangs", hangs.HANG.symptom)
NO_RECOVERY = Symptom("recovery", recovery.NOT_RECOVERED.symptom)
SESSION_BROKEN = Symptom("recovery", recovery.SESSION_BROKEN.symptom)

Symptoms = dict[Symptom, set[int]]
"""Each with the tasks that show it, where any do."""
Cause = tuple[Symptom, frozenset[tuple[str, ...]]]


def symptoms_in(
    record: Record, step: StepRecord, checks: Checks, needs_proof: bool, only: str = ""
) -> Symptoms:
    """Without `needs_proof`, also those that the step leaves undecided."""
    found: Symptoms = {}
    for name, check in checks.by_name().items():
        with contextlib.suppress(NothingToCheck):
            for finding in findings_in(record, step, check) if check.enabled and only in ("", name) else ():
                if finding.symptom and (finding.verdict == "fail" or not needs_proof):
                    lacks_writes = finding.code in (effects.LOST.name, effects.KEY_SHARED.name)
                    resumed = (record.tasks[number].sent.resumes for number in finding.tasks)
                    is_doubled = finding.code in (effects.DOUBLED.name, effects.KEY_IGNORED.name)
                    tasks = found.setdefault(Symptom(name, finding.symptom, lacks_writes, is_doubled), set())
                    tasks.update(finding.tasks, (number for number in resumed if number is not None))
    return found


def is_echo(other: Symptom, symptom: Symptom) -> bool:
    """A doubled write shows in the state, a dead worker as a ghost, a made-up answer as work not done."""
    if symptom == WRONG:
        return other.lacks_writes
    return other.check == (
        "ghosts" if symptom == NO_RECOVERY else {"effects": "reconcile"}.get(symptom.check)
    )


def cause_of(symptom: Symptom, plan: Plan) -> Cause:
    """Plans share a cause where like faults on the same routes do like harm."""
    if not symptom.is_of_a_task:
        return symptom, frozenset()
    # To an answer it is all the same whether a call failed or was given up.
    families = {"silence": "failure"} if symptom.check == "answers" else {}
    return symptom, frozenset(
        (
            injection.site.agent,
            injection.site.route,
            ""
            if symptom.check == "effects"
            else families.get(injection.template.family, injection.template.family),
            "exposure" if plan.is_exposure else "",
        )
        for injection in plan.injections
    )
