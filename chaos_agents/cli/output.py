"""What the commands print, and their exit codes."""

import contextlib
import re
import shlex
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from rich.console import Console, RenderableType
from rich.live import Live
from rich.segment import Segment, Segments
from rich.text import Text

from chaos_agents.checks.findings import count
from chaos_agents.checks.judge import Result
from chaos_agents.engine.progress import Progress, ProgressLog
from chaos_agents.report import terminal
from chaos_agents.report.blocks import Block
from chaos_agents.report.folder import PAGE
from chaos_agents.report.markdown import markdown
from chaos_agents.report.text import printable

EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}
BAD_INPUT = 2
_MOST_FAULTS = 3
_RUNNER_COMMAND = re.compile(r"^\s*::|##\w*\[", re.MULTILINE)

# A log has no width to fit into.
_results = Console(highlight=False, width=None if sys.stdout.isatty() else 160)
_messages = Console(stderr=True, highlight=False)


def _inert(text: str) -> str:
    """CI runners obey lines that start with `::`, and `##[` or `##vso[` anywhere, whoever wrote them."""
    return _RUNNER_COMMAND.sub(lambda found: f"{found[0][:-1]}\\{found[0][-1]}", text)


def say(text: str) -> None:
    display([Text(printable(text))])


def complain(text: str) -> None:
    _messages.print(Text(_inert(printable(text))), soft_wrap=True)


def display(parts: Iterable[RenderableType]) -> None:
    for part in parts:
        with _results.capture() as captured:
            # A sentence stays one line in a log, where people search for it.
            _results.print(part, soft_wrap=isinstance(part, Text))
        lines = "\n".join(line.rstrip(" ") for line in captured.get().split("\n"))
        _results.print(Segments([Segment(_inert(lines))]), soft_wrap=True)


def write_markdown(blocks: Iterable[Block]) -> None:
    sys.stdout.buffer.write(_inert(markdown(blocks)).encode())


def show(result: Result, folder: Path, venue: str = "") -> int:
    """`venue` holds the options that say where the agents run."""
    display(terminal.render(result))
    say(f"Report: {folder / PAGE}" if (folder / PAGE).exists() else f"The run is in {folder}")
    if result.verdict == "fail":
        venue = venue or ("--local AGENTS" if result.stage == "local" else "-n NAMESPACE")
        say(f"Prove a fix: chaos-agents verify {shlex.quote(str(folder))} {venue}".rstrip())
    return EXIT_CODES[result.verdict]


@contextlib.contextmanager
def live_progress(every_step: bool = False) -> Iterator[Callable[[Progress], None]]:
    """One line that keeps changing in a terminal; in a log, a line now and then."""
    if _messages.is_terminal:
        with Live(console=_messages, transient=True, auto_refresh=False) as live:
            yield lambda progress: live.update(_line(progress), refresh=True)
        return
    log = ProgressLog(time.monotonic, every_step)
    yield lambda progress: complain(_line(progress).plain) if log.is_due(progress) else None


def _line(progress: Progress) -> Text:
    found = f"{count(progress.found, 'finding')} so far; " if progress.found else ""
    if progress.activity not in ("load", "settle"):
        return Text(printable(progress.note) or f"{found}{progress.activity} ...")
    line = Text.assemble(found, (progress.step, "bold"), f": {progress.activity}")
    line.append(f", {sum(progress.outcomes.values())} of {progress.planned} tasks")
    for outcome, number in progress.outcomes.items():
        if number:
            line.append(", ").append(f"{number} {outcome}", terminal.STYLES[outcome])
    if progress.extra:
        line.append(f", and {progress.extra} extra")
    for fault in progress.faults[:_MOST_FAULTS]:
        line.append(f"; {fault.name} on {count(fault.instances, 'instance')}")
        # A call counts only when it ends, so 0 would be untrue of those that a fault still holds.
        if fault.fired:
            line.append(f", fired {fault.fired}")
    if more := progress.faults[_MOST_FAULTS:]:
        line.append(f"; and {len(more)} more")
    return line
