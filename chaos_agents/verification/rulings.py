"""Rules on each failure of a run by a later run: fixed, still failing or undecided."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from chaos_agents.checks.findings import Finding, Verdict, count
from chaos_agents.checks.judge import worst
from chaos_agents.evidence.baseline import baseline_tasks
from chaos_agents.evidence.facts import FAILURES
from chaos_agents.evidence.intervals import Share, excess
from chaos_agents.spec.campaign import BASELINE
from chaos_agents.verification.failures import (
    COUNTED,
    LEAK_WITHOUT_FAULTS,
    failures_of,
    identity_of,
    share_harmed,
)
from chaos_agents.verification.likeness import case_of, counterpart, differences
from chaos_agents.verification.regression import can_be_rerun, culprits
from chaos_agents.verification.stored_run import StoredRun, label_of

Status = Literal["fixed", "still failing", "undecided"]
VERDICTS: dict[Status, Verdict] = {"still failing": "fail", "undecided": "inconclusive", "fixed": "pass"}
_LUCK = 0.05
_OUTCOMES = {"correct": "correct", "error": "failed openly", "wrong": "wrong", "hang": "hung"}


class Ruling(NamedTuple):
    label: str
    failure: Finding
    status: Status
    reason: str


def verdict_of(rulings: Sequence[Ruling]) -> Verdict:
    return worst(VERDICTS[ruling.status] for ruling in rulings)


def rule(before: StoredRun, failures: Sequence[Finding], after: StoredRun) -> list[Ruling]:
    unlike = differences(before, after)
    return [
        Ruling(label_of(before.result, failure.step), failure, *_rule(before, failure, after, unlike))
        for failure in failures
    ]


def _rule(before: StoredRun, failure: Finding, after: StoredRun, unlike: list[str]) -> tuple[Status, str]:
    if unlike:
        return "undecided", f"The runs differ in {', '.join(unlike[:4])}, so the second cannot show a fix."
    step = counterpart(before, failure.step, after)
    # What fails with no fault, or in the run as a whole, bears on every step.
    fails = [each for each in failures_of(after.result) if step == "" or each.step in (step, "", BASELINE)]
    if again := next((each for each in fails if identity_of(each) == identity_of(failure)), None):
        return "still failing", again.message
    if not can_be_rerun(before, failure.step):
        return "undecided", "No known plan brings it about, so it cannot be rerun. Search again."
    if step is None:
        return "undecided", "No step of the second run has its faults and requires the same."
    if other := next((each for each in fails if not _was_known(before, failure.step, each)), None):
        return "still failing", f"It now fails in another way, as {identity_of(other)}: {other.message}"
    if doubt := next(_doubts(before, failure, after, step), None):
        return "undecided", doubt
    return "fixed", _what_happens_now(after, step)


def _was_known(before: StoredRun, step: str, failure: Finding) -> bool:
    """Whether the first run had it in this step, or apart from any step. It then has a ruling of its own."""

    def is_of_no_step(old: Finding) -> bool:
        if not old.step or not before.record.steps[old.step].plan.faults or old.code == LEAK_WITHOUT_FAULTS:
            return True
        # A search reports a failure of the system, such as a leak, once for all the faults that cause it.
        return bool(before.result.explored) and share_harmed(before, old) is None

    return any(
        identity_of(old) == identity_of(failure) and (step in ("", old.step) or is_of_no_step(old))
        for old in failures_of(before.result)
    )


def _doubts(before: StoredRun, failure: Finding, after: StoredRun, step: str) -> Iterator[str]:
    """Each reason why the failure's absence proves nothing."""
    yield from _open_questions(before, failure, after, step)
    if failure.check not in after.result.checks:
        yield f"{failure.check} was not checked: {after.result.skipped.get(failure.check, 'it is missing')}."
    if step:
        yield from _idle_faults(before, failure.step, after, step)
    for note in after.result.notes_of(failure.check):
        is_growth = failure.check == "leaks" and identity_of(note).subject == identity_of(failure).subject
        if step in ("", note.step) and (is_growth or note.code == failure.code):
            yield note.message
    yield from _worse_baseline(before, after)
    yield from _luck(before, failure, after, step)


def _open_questions(before: StoredRun, failure: Finding, after: StoredRun, step: str) -> Iterator[str]:
    """What the second run left undecided, but for what another check could not decide before either."""
    old = {each.code for each in before.result.findings if each.step in (failure.step, "", BASELINE)}
    for each in after.result.findings:
        bears_on_it = not step or each.step in (step, "", BASELINE) or each.code == "run.obstacle"
        is_aside = each.code in (*old, "check.nothingToCheck") and each.check not in ("run", failure.check)
        if each.verdict == "inconclusive" and bears_on_it and not is_aside:
            yield each.message
    if step and not after.record.steps[step].is_whole:
        yield "Its step did not run to the end."


def _idle_faults(before: StoredRun, old: str, after: StoredRun, new: str) -> Iterator[str]:
    was, now = before.record.steps[old], after.record.steps[new]
    for then, fault in zip(was.plan.faults, now.plan.faults, strict=False):
        if (then.kind, then.match) != (fault.kind, fault.match):
            yield f"The fault {fault.name} is not the one that the first run injected."
        elif was.fired.get(then.name) and not now.fired.get(fault.name):
            yield f"The fault {fault.name} changed nothing this time."
    if len(was.plan.faults) != len(now.plan.faults):
        yield "Its faults are not those that the first run injected."


def _worse_baseline(before: StoredRun, after: StoredRun) -> Iterator[str]:
    def failed(run: StoredRun) -> Share:
        outcomes = [run.record.grade(task).outcome for task in baseline_tasks(run.record)]
        return Share(sum(outcome in FAILURES for outcome in outcomes) / (len(outcomes) or 1), len(outcomes))

    was, now = failed(before), failed(after)
    if excess(now, was, 1 - _LUCK)[0] > 0:
        yield f"With no fault, {now.value:.0%} of tasks now fail, where {was.value:.0%} did. Fix that first."


def _luck(before: StoredRun, failure: Finding, after: StoredRun, step: str) -> Iterator[str]:
    exposed, share = after.exposed(step), share_harmed(before, failure)
    if share is None:
        plans = (before.record.steps[failure.step].plan, after.record.steps[step].plan) if step else ()
        if plans and (plans[1].cycles < plans[0].cycles or plans[1].tasks < plans[0].tasks):
            yield "Its step is shorter than the one that showed it."
        return
    if not {case_of(before, t) for t in culprits(before, failure)} & {case_of(after, t) for t in exposed}:
        yield "No case that failed has met the faults again."
    harmed = sum(after.record.grade(task).outcome == COUNTED.get(failure.code) for task in exposed)
    if _chance_of_at_most(harmed, len(exposed), share) > _LUCK:
        yield (
            f"It showed in {share:.1%} of the tasks that met its faults, so {harmed} of {len(exposed)} may be"
            " luck. That takes more tasks."
        )


def _chance_of_at_most(hits: int, tries: int, share: float) -> float:
    if share == 1:
        return float(hits >= tries)
    return sum(
        math.exp(math.log(math.comb(tries, n)) + n * math.log(share) + (tries - n) * math.log1p(-share))
        for n in range(hits + 1)
    )


def _what_happens_now(after: StoredRun, step: str) -> str:
    tasks = after.exposed(step)
    outcomes = Counter[str](after.record.grade(task).outcome for task in tasks)
    told = ", ".join(f"{outcomes[name]} {words}" for name, words in _OUTCOMES.items() if outcomes[name])
    fired = sum(after.record.steps[step].fired.values()) if step else 0
    lead = f"Its faults fired {count(fired, 'time')}" if fired else "It ran again"
    return f"{lead}, and it did not show. Of {count(len(tasks), 'task')}: {told or 'none graded'}."
