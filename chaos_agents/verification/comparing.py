"""What changed between two runs: what was fixed, what got worse, and what chance could explain."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from chaos_agents.checks.findings import Finding, Verdict
from chaos_agents.checks.judge import Result, StepResult
from chaos_agents.evidence.intervals import Share, excess
from chaos_agents.grading.grades import OUTCOMES
from chaos_agents.report.analysis import analysis_of
from chaos_agents.report.blocks import Block, Fact, Facts, Paragraph, Table, Title, duration, percent
from chaos_agents.spec.campaign import BASELINE
from chaos_agents.verification.failures import failures_of, identity_of
from chaos_agents.verification.likeness import case_of, cases_of, counterpart, differences
from chaos_agents.verification.rulings import Status, rule
from chaos_agents.verification.stored_run import StoredRun, label_of

Trend = Literal["worse", "unknown", "fixed", "better", "still failing", "noise", "left out"]
_TITLES: dict[Trend, str] = {
    "worse": "Worse",
    "unknown": "Cannot be compared",
    "fixed": "Fixed",
    "better": "Better",
    "still failing": "Still failing",
    "noise": "Only noise",
    "left out": "Not run again",
}
_TRENDS: dict[Status, Trend] = {"fixed": "fixed", "still failing": "still failing", "undecided": "unknown"}
# Open errors are not a measure of their own: an honest error in place of a wrong answer is no loss.
_MEASURES = {"wrong answers": ("wrong",), "hangs": ("hang",), "failed tasks": ("wrong", "error", "hang")}
_FALSE_ALARMS = 0.05
Outcomes = Mapping[str, int]


class Change(NamedTuple):
    trend: Trend
    step: str
    words: str


def changes(before: StoredRun, after: StoredRun) -> list[Change]:
    """The second run may hold only some of the steps and cases, as a finding's campaign does."""
    if unlike := differences(before, after):
        why = f"The runs differ in {', '.join(unlike[:6])}. Only like runs can show a fix: use `verify`."
        return [Change("unknown", "", why)]
    old = [step.name for step in before.result.steps if step.ran]
    pairs = {name: new for name in ("", *old) if (new := counterpart(before, name, after)) is not None}
    found = [_unmatched(before, name, after, pairs) for name in old if name not in pairs]
    failures = [each for each in failures_of(before.result) if each.step in pairs]
    for ruling in rule(before, failures, after):
        words = f"{identity_of(ruling.failure)}: {ruling.reason}"
        found.append(Change(_TRENDS[ruling.status], ruling.label, words))
    known = [(pairs[each.step], each) for each in failures]
    if after.result.explored:
        # A search may prove the same harm with other faults than last time, and names its steps anew.
        now = failures_of(after.result)
        known += (
            (new.step, each) for new in now for each in failures_of(before.result) if each.step not in pairs
        )
    found += _news(after.result, known, found)
    cases = cases_of(after)

    def outcomes(run: StoredRun, step: str) -> Outcomes:
        graded = (
            run.record.grade(task).outcome
            for task in run.record.steps[step].load
            if case_of(run, task) in cases
        )
        return Counter(outcome for outcome in graded if outcome in OUTCOMES)

    counts = {
        label_of(before.result, a): (outcomes(before, a), outcomes(after, b)) for a, b in pairs.items() if a
    }
    return _with_rates(found, counts)


def _unmatched(before: StoredRun, step: str, after: StoredRun, pairs: Mapping[str, str]) -> Change:
    label = label_of(before.result, step)
    if after.result.explored:
        return Change("unknown", label, "the second search confirmed nothing with these faults; use `verify`")
    if label in after.steps and not before.result.explored:
        return Change("unknown", label, "its faults, or what it requires, differ")
    has_shared_step = bool(pairs.keys() - {"", BASELINE})
    return Change("left out" if has_shared_step else "unknown", label, "the second run does not have it")


def changes_in_results(before: Result, after: Result) -> list[Change]:
    """For results without their folders. They can show a loss, but not that a check was met unchanged."""
    old, new = ({step.name: step for step in each.steps if step.ran} for each in (before, after))
    shared = [name for name in old if name in new and _faults(old[name]) == _faults(new[name])]
    found = [Change("unknown", name, "the second run has no such step") for name in old if name not in shared]
    fails = {(each.step, each.check): each for each in reversed(failures_of(after))}
    for step, check in dict.fromkeys((each.step, each.check) for each in failures_of(before)):
        if again := fails.get((step, check)):
            found.append(Change("still failing", step, f"{check}: {again.message}"))
        elif step in ("", *shared):
            found.append(
                Change("unknown", step, f"{check} failed, and only both runs' folders can show a fix")
            )
    failed = {(each.step, each.check) for each in failures_of(before)}
    known = [(each.step, each) for each in failures_of(after) if (each.step, each.check) in failed]
    found += _news(after, known, found)
    return _with_rates(found, {name: (old[name].tasks, new[name].tasks) for name in shared})


def _faults(step: StepResult) -> list[tuple[str, str]]:
    return sorted((fault.name, fault.kind) for fault in step.faults)


def _news(after: Result, known: Sequence[tuple[str, Finding]], told: Sequence[Change]) -> list[Change]:
    """What newly fails in the second run, and what it leaves undecided."""
    old = {(step, identity_of(finding)) for step, finding in known}
    anywhere = {identity for _, identity in old}
    # A fail is proven, however few tasks show it.
    news = [
        Change("worse", label_of(after, each.step), f"{identity_of(each)}: {each.message}")
        for each in failures_of(after)
        if (each.step, identity_of(each)) not in old and (each.step or identity_of(each) not in anywhere)
    ]
    return news + [
        Change("unknown", label_of(after, each.step), f"{each.check} is inconclusive: {each.message}")
        for each in after.findings
        if each.verdict == "inconclusive" and not any(each.message in change.words for change in told)
    ]


def _with_rates(found: list[Change], counts: Mapping[str, tuple[Outcomes, Outcomes]]) -> list[Change]:
    # Every measure of every step is a chance for a false alarm, so they share the allowance.
    confidence = 1 - _FALSE_ALARMS / (len(_MEASURES) * max(1, len(counts)))
    found = found + [rate for step, both in counts.items() for rate in _rates(step, *both, confidence)]
    # The tasks of a step that is proven worse or fixed are not also noise.
    proven = {each.step for each in found if each.trend in ("worse", "fixed")}
    return [each for each in found if each.trend != "noise" or each.step not in proven]


def _rates(step: str, old: Outcomes, new: Outcomes, confidence: float) -> Iterator[Change]:
    sizes = [sum(tasks.values()) for tasks in (old, new)]
    told = []
    for measure, outcomes in _MEASURES.items() if all(sizes) else ():
        bad = [sum(tasks.get(outcome, 0) for outcome in outcomes) for tasks in (old, new)]
        was, now = (Share(number / size, size) for number, size in zip(bad, sizes, strict=True))
        if was.value != now.value and bad not in told:
            told.append(bad)
            low, high = excess(now, was, confidence)
            words = (
                f"{measure} went from {bad[0]:,} of {sizes[0]:,} to {bad[1]:,} of {sizes[1]:,}"
                f" ({low * 100:+.0f} to {high * 100:+.0f} points)"
            )
            yield Change("worse" if low > 0 else "better" if high < 0 else "noise", step, words)


def verdict_on(found: list[Change]) -> Verdict:
    trends = {change.trend for change in found}
    return "fail" if "worse" in trends else "inconclusive" if "unknown" in trends else "pass"


def comparison(before: Result, after: Result, found: list[Change]) -> Iterator[Block]:
    verdict = verdict_on(found)
    words = {"fail": "worse", "inconclusive": "not all can be compared", "pass": "nothing got worse"}[verdict]
    yield Title(f"{after.campaign}: {words}", verdict)
    moved = "is still" if before.verdict == after.verdict else f"went from {before.verdict} to"
    is_partial = any(each.trend in ("unknown", "left out") for each in found)
    yield Paragraph(
        f"The first run's verdict is {before.verdict}, and the second's is {after.verdict}."
        if is_partial
        else f"The verdict {moved} {after.verdict}."
    )
    yield _table(before, after)
    for trend, title in _TITLES.items():
        if facts := [Fact(each.step or "run", each.words) for each in found if each.trend == trend]:
            yield Title(title)
            yield Facts(facts)


def _table(before: Result, after: Result) -> Table:
    old, new = _cells(before), _cells(after)
    rows = [
        [name, *(a if a == b else f"{a} → {b}" for a, b in zip(old[name], cells, strict=True))]
        for name, cells in new.items()
        if name in old
    ]
    return Table(["step", *OUTCOMES, "pass^5", "p95", "verdict"], rows, (0, 7))


def _cells(result: Result) -> dict[str, list[str]]:
    analysis = analysis_of(result)
    figures = {step.name: step for step in analysis.steps} if analysis else {}
    return {
        label_of(result, step.name): [
            *(f"{step.tasks.get(outcome, 0):,}" for outcome in OUTCOMES),
            percent(figures[step.name].pass_k.get("5") if step.name in figures else None),
            duration(figures[step.name].p95 if step.name in figures else None),
            step.verdict,
        ]
        for step in result.steps
        if step.ran
    }
