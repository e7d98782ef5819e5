"""The result in a terminal. All text goes in as `Text`, so nothing from an agent is read as markup."""

from collections.abc import Iterable, Iterator

from rich import box
from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from chaos_agents.checks.findings import Finding, count
from chaos_agents.checks.judge import Result, StepResult
from chaos_agents.grading.grades import OUTCOMES
from chaos_agents.report import blocks
from chaos_agents.report.analysis import Explained, analysis_of
from chaos_agents.report.sections import explored
from chaos_agents.report.text import details, printable, verdict_of, what_is_ruled_out

STYLES = {
    "pass": "green",
    "fail": "red",
    "inconclusive": "yellow",
    "correct": "green",
    "wrong": "red",
    "error": "yellow",
    "hang": "red",
}
_MOST_FINDINGS = 8
_MOST_NOTES = 4


def render(result: Result) -> Iterator[RenderableType]:
    if any(step.ran for step in result.steps) and not result.explored:
        yield _steps(result)
        if passes := list(filter(None, map(what_is_ruled_out, result.steps))):
            yield Text("\n".join(passes) + "\n", "dim")
    for findings, most, noun in (
        (result.findings, _MOST_FINDINGS, "finding"),
        (result.notes, _MOST_NOTES, "note"),
    ):
        # A check that did not pass always shows why.
        firsts = {each.check: index for index, each in reversed(list(enumerate(findings)))}
        shown = [each for index, each in enumerate(findings) if index < most or index == firsts[each.check]]
        for finding in shown:
            yield from _finding(finding, _explanation(result, finding))
        if more := len(findings) - len(shown):
            yield Text(f"... and {count(more, f'more {noun}')} in result.json\n", "dim")
    if result.explored:
        yield from map(lay_out, explored.blocks(result.explored))
    checks = [
        Text(name, STYLES[verdict]).append(f" {verdict_of(result, name)}")
        for name, verdict in result.checks.items()
    ]
    yield Text("Checks: ").append(Text(", ").join(checks))
    if any(step.ran for step in result.steps[1:]):
        for name, reason in result.skipped.items():
            yield Text(f"Skipped {name}: {reason}", "dim")
    if isinstance(result, Explained) and result.unexplained:
        yield Text(printable(result.unexplained), "yellow")
    yield Text(f"Verdict: {result.verdict.upper()}", f"bold {STYLES[result.verdict]}")


def _steps(result: Result) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("step", overflow="fold")
    for outcome in OUTCOMES:
        table.add_column(outcome, justify="right", no_wrap=True)
    table.add_column("extra", justify="right", no_wrap=True)
    table.add_column("faults fired", overflow="fold")
    table.add_column("verdict", no_wrap=True)
    for step in result.steps:
        counts = (Text(str(n), STYLES[outcome] if n else "dim") for outcome, n in step.tasks.items())
        verdict = Text(step.verdict, STYLES[step.verdict]) if step.ran else Text("skipped", "dim")
        table.add_row(
            Text(step.name),
            *counts,
            _extra(step),
            _faults(step),
            verdict,
        )
    return table


def _extra(step: StepResult) -> Text:
    total, outcomes = sum(step.extra_tasks.values()), step.extra_tasks.items()
    others = (Text(f"{n} {name}", STYLES.get(name, "dim")) for name, n in outcomes if name != "correct")
    return Text("\n").join([Text(f"+{total}", "dim"), *others])


def _faults(step: StepResult) -> Text:
    lines = [f"{fault.name} {fault.fired}" for fault in step.faults]
    return Text("\n".join([*lines, *([f"({step.ungraded} tasks ungraded)"] if step.ungraded else [])]))


def _explanation(result: Result, finding: Finding) -> Iterator[tuple[str, str]]:
    if analysis := analysis_of(result):
        for story in analysis.stories:
            if story.first_hop and [story.task] == finding.tasks[:1]:
                yield "first hop", story.first_hop.sentence
        for point in analysis.weak_points:
            if (point.step, point.check, point.message) == (finding.step, finding.check, finding.message):
                yield from [("remedy", point.remedy)] if point.remedy else ()


def _finding(finding: Finding, explanation: Iterable[tuple[str, str]]) -> Iterator[RenderableType]:
    label = "note" if finding.verdict == "pass" else finding.verdict
    where = f" {finding.check} in {finding.step}: " if finding.step else f" {finding.check}: "
    yield Text.assemble(
        (label.upper(), f"bold {STYLES.get(label, '')}"), (where, "bold"), printable(finding.message)
    )
    evidence = 8 if finding.check == "linearizable" else 2
    yield _labelled([*details(finding, examples=1, evidence=evidence), *explanation])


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
