"""What the commands print, and their exit codes."""

import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from rich.console import Console, RenderableType
from rich.live import Live
from rich.text import Text

from chaos_agents.checks.findings import count
from chaos_agents.checks.judge import Result
from chaos_agents.engine.progress import Progress
from chaos_agents.report import terminal
from chaos_agents.report.folder import PAGE
from chaos_agents.report.text import printable

EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}
BAD_INPUT = 2
_MOST_FAULTS = 3

# A log has no width to fit into.
_results = Console(highlight=False, width=None if sys.stdout.isatty() else 160)
_messages = Console(stderr=True, highlight=False)


def say(text: str) -> None:
    _results.print(Text(printable(text)), soft_wrap=True)


def complain(text: str) -> None:
    _messages.print(Text(printable(text)), soft_wrap=True)


def display(parts: Iterable[RenderableType]) -> None:
    for part in parts:
        # A sentence stays one line in a log, where people search for it.
        _results.print(part, soft_wrap=isinstance(part, Text))


def show(result: Result, folder: Path) -> int:
    display(terminal.render(result))
    say(f"The run is in {folder}" + (f". Open {folder / PAGE}" if (folder / PAGE).exists() else ""))
    return EXIT_CODES[result.verdict]


@contextlib.contextmanager
def live_progress() -> Iterator[Callable[[Progress], None]]:
    """One line that keeps changing in a terminal; in a log, a line for each change of activity."""
    if _messages.is_terminal:
        with Live(console=_messages, transient=True, auto_refresh=False) as live:
            yield lambda progress: live.update(_line(progress), refresh=True)
        return
    latest = ("", "")

    def log(progress: Progress) -> None:
        nonlocal latest
        if progress.activity != "arm" and latest != (latest := (progress.step, progress.activity)):
            _messages.print(_line(progress), soft_wrap=True)

    yield log


def _line(progress: Progress) -> Text:
    if progress.activity not in ("load", "settle"):
        return Text(progress.note or f"{progress.activity} ...")
    line = Text.assemble((progress.step, "bold"), f": {progress.activity}")
    line.append(f", {sum(progress.outcomes.values())} of {progress.planned} tasks")
    for outcome, number in progress.outcomes.items():
        if number:
            line.append(", ").append(f"{number} {outcome}", terminal.STYLES[outcome])
    if progress.extra:
        line.append(f", and {progress.extra} extra")
    for fault in progress.faults[:_MOST_FAULTS]:
        line.append(f"; {fault.name} on {count(fault.instances, 'instance')}, fired {fault.fired}")
    if more := progress.faults[_MOST_FAULTS:]:
        line.append(f"; and {len(more)} more")
    return line
