"""What changed between two runs: what was fixed, what got worse, and what chance could explain."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from chaos_agents.checks.findings import Verdict
from chaos_agents.checks.judge import Result, StepResult
from chaos_agents.evidence.intervals import Share, excess
from chaos_agents.grading.grades import OUTCOMES
from chaos_agents.report.analysis import analysis_of
from chaos_agents.report.blocks import Block, Fact, Facts, Paragraph, Table, Title, duration, percent

Trend = Literal["worse", "unknown", "fixed", "better", "still failing", "noise"]
_TITLES: dict[Trend, str] = {
    "worse": "Worse",
    "unknown": "Cannot be compared",
    "fixed": "Fixed",
    "better": "Better",
    "still failing": "Still failing",
    "noise": "Only noise",
}
# Open errors are not a measure of their own: an honest error in place of a wrong answer is no loss.
_MEASURES = {"wrong answers": ("wrong",), "hangs": ("hang",), "failed tasks": ("wrong", "error", "hang")}
_MEASURES_OF_CHECK = {"answers": ("wrong answers", "failed tasks"), "hangs": ("hangs",)}
_FALSE_ALARMS = 0.05


class Change(NamedTuple):
    trend: Trend
    step: str
    words: str


def changes(before: Result, after: Result) -> list[Change]:
    old, new = ({step.name: step for step in each.steps if step.ran} for each in (before, after))
    shared = [name for name in old if name in new and _faults(old[name]) == _faults(new[name])]
    # Every measure of every step is a chance for a false alarm, so they share the allowance.
    confidence = 1 - _FALSE_ALARMS / (len(_MEASURES) * max(1, len(shared)))
    found: list[Change] = []
    for name in dict.fromkeys([*old, *new, ""]):
        rates = dict(_rates(old[name], new[name], confidence)) if name in shared else {}
        if name in old and name not in shared:
            why = "its faults differ" if name in new else "the second run did not run it"
            found.append(Change("unknown", name, why))
        found += [*_verdicts(before, after, name, rates, name in shared or not name), *rates.values()]
    return found


def _faults(step: StepResult) -> list[tuple[str, str]]:
    return sorted((fault.name, fault.kind) for fault in step.faults)


def _rates(old: StepResult, new: StepResult, confidence: float) -> Iterator[tuple[str, Change]]:
    sizes = [sum(step.tasks.values()) for step in (old, new)]
    told = []
    for measure, outcomes in _MEASURES.items() if all(sizes) else ():
        bad = [sum(step.tasks.get(outcome, 0) for outcome in outcomes) for step in (old, new)]
        was, now = (Share(number / size, size) for number, size in zip(bad, sizes, strict=True))
        if was.value != now.value and bad not in told:
            told.append(bad)
            low, high = excess(now, was, confidence)
            words = (
                f"{measure} went from {bad[0]:,} of {sizes[0]:,} to {bad[1]:,} of {sizes[1]:,}"
                f" ({low * 100:+.0f} to {high * 100:+.0f} points)"
            )
            yield measure, Change("worse" if low > 0 else "better" if high < 0 else "noise", new.name, words)


def _verdicts(
    before: Result, after: Result, step: str, rates: dict[str, Change], is_shared: bool
) -> Iterator[Change]:
    failed, fails, undecided = (
        {
            each.check: each.message
            for each in reversed(result.findings)
            if (each.step, each.verdict) == (step, verdict)
        }
        for result, verdict in ((before, "fail"), (after, "fail"), (after, "inconclusive"))
    )
    noted = {note.check for note in after.notes if note.step == step and (note.tasks or note.instances)}
    for check, message in fails.items():
        # A fail is proven, however few tasks show it.
        yield Change("still failing" if check in failed else "worse", step, f"{check} fails: {message}")
    for check, message in undecided.items():
        yield Change("unknown", step, f"{check} is inconclusive in the second run: {message}")
    for check in sorted(failed.keys() - fails.keys()) if is_shared and not undecided else ():
        trends = [rates[name].trend for name in _MEASURES_OF_CHECK.get(check, ()) if name in rates]
        if check not in after.checks:
            yield Change("unknown", step, f"{check} failed, and the second run did not check it")
        elif check in noted:
            yield Change("unknown", step, f"{check} failed, and the second run only notes it")
        elif check in _MEASURES_OF_CHECK and "better" not in trends:
            yield Change("noise", step, f"{check} passes now, but with so few failures that may be luck")
        else:
            yield Change("fixed", step, f"{check} passes now. It was: {failed[check]}")


def verdict_on(found: list[Change]) -> Verdict:
    trends = {change.trend for change in found}
    return "fail" if "worse" in trends else "inconclusive" if "unknown" in trends else "pass"


def comparison(before: Result, after: Result, found: list[Change]) -> Iterator[Block]:
    verdict = verdict_on(found)
    words = {"fail": "worse", "inconclusive": "not all can be compared", "pass": "nothing got worse"}[verdict]
    yield Title(f"{after.campaign}: {words}", verdict)
    moved = "is still" if before.verdict == after.verdict else f"went from {before.verdict} to"
    yield Paragraph(f"The verdict {moved} {after.verdict}.")
    yield _table(before, after)
    for trend, title in _TITLES.items():
        if facts := [Fact(each.step or "the run", each.words) for each in found if each.trend == trend]:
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
        step.name: [
            *(f"{step.tasks.get(outcome, 0):,}" for outcome in OUTCOMES),
            percent(figures[step.name].pass_k.get("5") if step.name in figures else None),
            duration(figures[step.name].p95 if step.name in figures else None),
            step.verdict,
        ]
        for step in result.steps
        if step.ran
    }
