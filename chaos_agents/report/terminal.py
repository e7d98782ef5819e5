"""The result in a terminal. All text goes in as `Text`, so nothing from an agent is read as markup."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rich import box
from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from chaos_agents.checks import fired, soundness, trials
from chaos_agents.checks.findings import Finding, clip_middle, count
from chaos_agents.checks.judge import Result, StepResult
from chaos_agents.evidence.facts import FAILURES
from chaos_agents.grading.grades import OUTCOMES
from chaos_agents.report import blocks
from chaos_agents.report.analysis import Explained, analysis_of
from chaos_agents.report.sections import explored
from chaos_agents.report.sections.weak_points import WeakPoint
from chaos_agents.report.text import one_line, printable

STYLES = {
    "pass": "green",
    "fail": "red",
    "inconclusive": "yellow",
    "correct": "green",
    "wrong": "red",
    "error": "yellow",
    "hang": "red",
}
# For the steps and the findings. With the lines around them, that makes 40.
_LINES, _LEAST_ROOM = 34, 16
_MOST_FINDINGS = 12
_LONGEST_QUOTE = 160


class _Entry(NamedTuple):
    check: str
    heading: Text
    details: list[tuple[str, str]]


def render(result: Result) -> Iterator[Text | Table]:
    """The steps, the findings worst first, and the verdict. All else is in the report."""
    has_table = not result.explored and any(step.ran for step in result.steps)
    if result.explored:
        yield Text(f"{printable(explored.headline(result.explored))}\n")
    elif has_table:
        yield from (_steps(result), Text())
    entries = list(_entries(result))
    shown = _fitted(entries, max(_LEAST_ROOM, _LINES - 2 - len(result.steps) * has_table))
    for entry in shown:
        yield entry.heading
        yield from (Text.assemble((f"  {name:<6} ", "dim"), one_line(text)) for name, text in entry.details)
    if more := len(entries) - len(shown):
        yield Text(f"... and {more} more in the report", "dim")
    if isinstance(result, Explained) and result.unexplained:
        yield Text(printable(result.unexplained), "yellow")
    yield from [Text()] if entries else ()
    yield _verdict(result)


def _fitted(entries: list[_Entry], room: int) -> list[_Entry]:
    """In their order. The first of each check is always shown, and is the first to get its details."""
    firsts = {each.check: index for index, each in reversed(list(enumerate(entries)))}
    wanted = dict.fromkeys([*sorted(firsts.values()), *range(len(entries))])
    chosen = list(wanted)[: max(min(_MOST_FINDINGS, room // 2), len(firsts))]
    room -= len(chosen) + (len(chosen) < len(entries))
    fitted = {}
    for index in chosen:
        room -= len(entries[index].details)
        fitted[index] = entries[index] if room >= 0 else entries[index]._replace(details=[])
    return [fitted[index] for index in sorted(fitted)]


def _verdict(result: Result) -> Text:
    line = Text(f"Verdict: {result.verdict.upper()}", f"bold {STYLES[result.verdict]}")
    passed = sum(verdict == "pass" for verdict in result.checks.values())
    parts = [f"{passed} of {count(len(result.checks), 'check')} passed"]
    if result.skipped and any(step.ran for step in result.steps[1:]):
        parts.append(f"skipped: {', '.join(result.skipped)}")
    if result.notes:
        noted = blocks.listed(list(dict.fromkeys(note.check for note in result.notes)))
        parts.append(f"{count(len(result.notes), 'note')} from {noted} in the report")
    return Text.assemble(line, f" ({'; '.join(parts)})")


def _steps(result: Result) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column("step", overflow="fold")
    table.add_column("verdict", no_wrap=True)
    for outcome in OUTCOMES:
        table.add_column(outcome, justify="right", no_wrap=True)
    table.add_column("faults fired", overflow="fold")
    for step in result.steps:
        counts = (Text(str(n), STYLES[outcome] if n else "dim") for outcome, n in step.tasks.items())
        verdict = Text(step.verdict, STYLES[step.verdict]) if step.ran else Text("skipped", "dim")
        table.add_row(Text(step.name), verdict, *counts, _faults(step))
    return table


def _faults(step: StepResult) -> Text:
    """With the tasks that the columns leave out, since the findings count them."""
    text = Text(", ".join(f"{fault.name} {fault.fired}" for fault in step.faults))
    extra = step.extra_tasks
    failed = ", ".join(f"{extra[outcome]} {outcome}" for outcome in FAILURES if extra.get(outcome))
    others = [count(sum(extra.values()), "extra task") + f": {failed}" * bool(failed)] if extra else []
    others += [f"{step.ungraded} ungraded"] if step.ungraded else []
    return text.append(f" ({'; '.join(others)})" if others else "", "dim")


def _entries(result: Result) -> Iterator[_Entry]:
    analysis = analysis_of(result)
    points = analysis.weak_points if analysis else []
    told = [point for point in points if point.same_as is None]
    yield from (_about_point(point, points) for point in told if point.fails)
    # With no analysis, the failures are told as the checks gave them.
    yield from (_about(each) for each in result.findings if each.verdict != "fail" or not points)
    yield from (_about_point(point, points) for point in told if not point.fails)
    yield from (_about(note) for note in result.notes if _is_to_act_on(note))


def _is_to_act_on(note: Finding) -> bool:
    if note.code == soundness.DISTURBED.name:
        return bool(note.facts["tasks"])
    return note.code in (fired.UNSENT.name, trials.UNTIED.name, trials.NO_RETRY.name)


def _heading(label: str, tone: str, check: str, step: str, text: str) -> Text:
    where = f" {check} in {step}: " if step else f" {check}: "
    return Text.assemble((label, f"bold {STYLES.get(tone, '')}"), (where, "bold"), printable(text))


def _about(finding: Finding) -> _Entry:
    label = "NOTE" if finding.verdict == "pass" else finding.verdict.upper()
    details = [("task", _quote(each.task, each.actual, each.reason)) for each in finding.examples[:1]]
    details += [("seen", line) for line in finding.evidence[:1]]
    return _Entry(
        finding.check, _heading(label, finding.verdict, finding.check, finding.step, finding.message), details
    )


def _quote(task: int | None, actual: str, reason: str) -> str:
    return f"{task}: {clip_middle(one_line(actual), _LONGEST_QUOTE)} ({reason})"


def _about_point(point: WeakPoint, points: list[WeakPoint]) -> _Entry:
    tone = "fail" if point.fails else "inconclusive"
    if found := point.found:
        heading = Text.assemble((f"{found.label}: ", f"bold {STYLES[tone]}"), printable(found.title))
        heading.append(f" [{found.campaign}]" if found.campaign else "", "dim")
        proof = "; ".join(filter(None, (found.lasts and f"lasts {found.lasts}", found.reproduced)))
        details = [("cause", f"{' and '.join(found.faults)} ({proof})")]
    else:
        heading = _heading("FAIL" if point.fails else "WARNING", tone, point.check, point.step, point.effect)
        details = [("cause", point.cause)]
    if point.actual:
        details.append(("task", _quote(point.task, point.actual, point.reason)))
    # One line of a history that cannot be ordered shows nothing.
    details += [("seen", line) for line in point.evidence[: 8 if point.check == "linearizable" else 1]]
    echoes = (each for each in points if each.same_as == point.number and each.fails)
    # Other rules of the same check are other failures.
    echoes = (each for each in echoes if each.check != point.check or each.check in ("effects", "reconcile"))
    details += [("also", f"{each.check}: {each.effect}") for each in echoes if each.effect != point.effect]
    details.append(("fix", f"{point.to_fix}: {point.remedy}" if point.to_fix else point.remedy))
    return _Entry(point.check, heading, [(name, text) for name, text in details if text])


def _labelled(lines: Iterable[tuple[str, str]]) -> Padding:
    rows = Table.grid(padding=(0, 2))
    rows.add_column(style="dim", no_wrap=True)
    rows.add_column(overflow="fold")
    for name, text in lines:
        rows.add_row(Text(printable(name)), Text(printable(text)))
    return Padding(rows, (0, 0, 1, 2), expand=False)


def lay_out(block: blocks.Block) -> RenderableType:
    match block:
        case blocks.Title():
            return Text(f"{printable(block.text).upper()}\n", f"bold {STYLES.get(block.tone, 'cyan')}")
        case blocks.Heading():
            return Text(printable(block.text), f"bold {STYLES.get(block.tone, '')}")
        case blocks.Paragraph():
            return Text(f"{printable(block.text)}\n")
        case blocks.Facts():
            return _labelled((fact.label, fact.text) for fact in block.rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(block.head):
        table.add_column(
            Text(name), justify="left" if index in block.text_columns else "right", overflow="fold"
        )
    for row in block.rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    return Padding(table, (0, 0, 1, 0), expand=False)
