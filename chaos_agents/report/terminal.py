"""The result in a terminal. All text goes in as `Text`, so nothing from an agent is read as markup."""

from collections.abc import Iterator

from rich import box
from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from chaos_agents.checks.findings import Finding
from chaos_agents.checks.grading import OUTCOMES
from chaos_agents.checks.judge import Result, StepResult
from chaos_agents.report.text import details, printable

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
    if any(step.ran for step in result.steps):
        yield _steps(result)
    for findings, most, noun in (
        (result.findings, _MOST_FINDINGS, "findings"),
        (result.notes, _MOST_NOTES, "notes"),
    ):
        for finding in findings[:most]:
            yield from _finding(finding)
        if len(findings) > most:
            yield Text(f"... and {len(findings) - most} more {noun} in result.json\n", "dim")
    checks = [Text(name, STYLES[verdict]).append(f" {verdict}") for name, verdict in result.checks.items()]
    yield Text("Checks: ").append(Text(", ").join(checks))
    if any(step.ran for step in result.steps[1:]):
        for name, reason in result.skipped.items():
            yield Text(f"Skipped {name}: {reason}", "dim")
    yield Text(f"Verdict: {result.verdict.upper()}", f"bold {STYLES[result.verdict]}")


def _steps(result: Result) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("step", overflow="fold")
    for outcome in OUTCOMES:
        table.add_column(outcome, justify="right", no_wrap=True)
    table.add_column("faults fired", overflow="fold")
    table.add_column("verdict", no_wrap=True)
    for step in result.steps:
        counts = (Text(str(n), STYLES[outcome] if n else "dim") for outcome, n in step.tasks.items())
        verdict = Text(step.verdict, STYLES[step.verdict]) if step.ran else Text("skipped", "dim")
        table.add_row(Text(step.name), *counts, _faults(step), verdict)
    return table


def _faults(step: StepResult) -> Text:
    lines = [f"{fault.name} {fault.fired}" for fault in step.faults]
    return Text("\n".join([*lines, *([f"({step.ungraded} tasks ungraded)"] if step.ungraded else [])]))


def _finding(finding: Finding) -> Iterator[RenderableType]:
    label = "note" if finding.verdict == "pass" else finding.verdict
    where = f" {finding.check} in {finding.step}: " if finding.step else f" {finding.check}: "
    yield Text.assemble(
        (label.upper(), f"bold {STYLES.get(label, '')}"), (where, "bold"), printable(finding.message)
    )
    rows = Table.grid(padding=(0, 2))
    rows.add_column(style="dim", no_wrap=True)
    rows.add_column(overflow="fold")
    for name, text in details(finding, examples=1, evidence=8 if finding.check == "linearizable" else 2):
        rows.add_row(name, Text(printable(text)))
    yield Padding(rows, (0, 0, 1, 2), expand=False)
