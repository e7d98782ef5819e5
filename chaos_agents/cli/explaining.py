"""The commands that read stored runs: report, trace, compare and export."""

import sys
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from chaos_agents.base.errors import BadInput
from chaos_agents.base.scrubber import is_masked
from chaos_agents.checks.judge import RESULT_FORMAT, Result
from chaos_agents.cli.accepting import load_accepted, write_junit
from chaos_agents.cli.options import Accepted, Only
from chaos_agents.cli.output import EXIT_CODES, complain, display, write_markdown
from chaos_agents.cli.variations import name_beside
from chaos_agents.engine.stored_campaign import CAMPAIGN
from chaos_agents.evidence.facts import TaskRecord
from chaos_agents.evidence.record import Record
from chaos_agents.history.file import HISTORY, read_history
from chaos_agents.report import terminal
from chaos_agents.report.analysis import Explained
from chaos_agents.report.blocks import Block, Paragraph
from chaos_agents.report.folder import PAGE, RESULT, judge_folder, report_on, write_report
from chaos_agents.report.hops import MOST_CALLS
from chaos_agents.report.inquiry import Inquiry
from chaos_agents.report.otlp import otlp_lines
from chaos_agents.report.sections.tasks import story_blocks
from chaos_agents.report.stories import Detail, read_bodies, tell, twins
from chaos_agents.report.summary import summary
from chaos_agents.spec.files import parse_campaign
from chaos_agents.spec.yaml_text import write_document
from chaos_agents.verification import gate
from chaos_agents.verification.comparing import changes, changes_in_results, comparison, verdict_on
from chaos_agents.verification.failures import chosen_failures
from chaos_agents.verification.regression import regression_campaign
from chaos_agents.verification.stored_run import StoredRun

Folder = Annotated[Path, typer.Argument(metavar="DIR")]
AsMarkdown = Annotated[bool, typer.Option("--markdown", help="Print Markdown, as for a pull request.")]


class Export(StrEnum):
    campaign = "campaign"
    otlp = "otlp"


def report(folder: Folder, as_markdown: AsMarkdown = False, accepted: Accepted = None) -> None:
    """Explain a stored run, and write its report.html again. Exits 0 whatever the verdict."""
    known, explained = load_accepted(accepted), report_on(folder)
    gated = gate.gate(explained.result, known) if known else None
    _print([*(gate.blocks(gated) if gated else ()), *summary(explained.result)], as_markdown)
    try:
        write_report(folder, explained)
        if gated:
            write_junit(gated, folder)
        complain(f"The timeline and the tasks' stories are in {folder / PAGE}")
    except BadInput as error:
        complain(str(error))


def trace(
    folder: Folder,
    task: Annotated[str, typer.Argument(metavar="TASK", help="Its number, id, marker or trace id.")],
    as_markdown: AsMarkdown = False,
) -> None:
    """Tell one task's story: every call, and the first that differs from a healthy run."""
    inquiry = Inquiry(*judge_folder(folder))
    chosen = find_task(inquiry.record, task.strip())
    bodies = read_bodies(read_history(folder / HISTORY), {chosen.number, *twins(inquiry, [chosen])})
    story = tell(inquiry, chosen, bodies, Detail(hops=MOST_CALLS, characters=4000))
    blocks = list(story_blocks(story))
    if story.hops and not any(hop.asked or hop.got for hop in story.hops):
        blocks.append(Paragraph("Its calls' bodies were not kept; `record: {bodies: all}` keeps them."))
    _print(blocks, as_markdown)


def find_task(record: Record, name: str) -> TaskRecord:
    if name.isdecimal() and len(name) < 10:
        number: int | None = int(name)
    elif named := record.names.tasks_in(name):
        number = min(named)
    else:
        number = record.names.from_traceparent(name if name.startswith("00-") else f"00-{name.lower()}")
    if number is None or number not in record.tasks:
        known = (
            f"its tasks are {min(record.tasks)} to {max(record.tasks)}" if record.tasks else "it sent none"
        )
        raise BadInput(f"The run has no task {name[:80]}; {known}")
    return record.tasks[number]


def compare(
    before: Annotated[Path, typer.Argument(metavar="A", help="The earlier run's folder or result.json.")],
    after: Annotated[Path, typer.Argument(metavar="B", help="The later one's.")],
    as_markdown: AsMarkdown = False,
) -> None:
    """Say what was fixed and what got worse. Exits 1 if B is worse, and 3 if that cannot be told."""
    first, second = _stored_result(before), _stored_result(after)
    whole = _whole_run(before), _whole_run(after)
    found = changes(whole[0], whole[1]) if whole[0] and whole[1] else changes_in_results(first, second)
    _print(comparison(first, second, found), as_markdown)
    raise typer.Exit(EXIT_CODES[verdict_on(found)])


def _whole_run(path: Path) -> StoredRun | None:
    folder = path.parent if path.name == RESULT else path
    return StoredRun.read(folder) if (folder / HISTORY).exists() and (folder / CAMPAIGN).exists() else None


def _stored_result(path: Path) -> Result:
    file = path / RESULT if path.is_dir() else path
    try:
        result = msgspec.json.decode(file.read_bytes().removeprefix(b"\xef\xbb\xbf"), type=Explained)
    except OSError as error:
        raise BadInput(f"{file}: {error.strerror}; name the folder of a run, or its {RESULT}") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadInput(
            f"{file}: this is no run's result ({error}); `chaos-agents check` writes one"
        ) from None
    if result.format > RESULT_FORMAT:
        raise BadInput(f"{file}: format {result.format} is newer than {RESULT_FORMAT}; upgrade chaos-agents")
    return result


def export(
    folder: Folder,
    form: Annotated[
        Export, typer.Option("--as", help="A campaign of what failed, or OpenTelemetry traces.")
    ] = Export.campaign,
    only: Only = None,
) -> None:
    """Print a run's failures as a regression campaign, or its traces as OTLP/JSON."""
    if form is Export.otlp:
        sys.stdout.buffer.writelines(otlp_lines(Record.read(folder / HISTORY)))
        return
    run = StoredRun.read(folder)
    written = regression_campaign(run, chosen_failures(run.result, only or []))
    if not run.campaign.metadata.name.endswith("-regression"):
        written["metadata"]["name"] = name_beside(run.campaign, "regression")
    parse_campaign("the regression campaign", written)
    text = write_document(written)
    sys.stdout.buffer.write(f"# What failed in run {run.result.run}.\n{text}".encode())
    if is_masked(text):
        complain("The run stored its credentials masked. Write them back in, or use load.headersFrom.")


def _print(blocks: Iterable[Block], as_markdown: bool) -> None:
    if as_markdown:
        write_markdown(blocks)
    else:
        display(map(terminal.lay_out, blocks))


COMMANDS = (report, trace, compare, export)
