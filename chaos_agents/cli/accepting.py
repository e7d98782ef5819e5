"""The command accept, and the option --accepted."""

import contextlib
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.text import Text

from chaos_agents.base.errors import BadInput
from chaos_agents.checks.findings import count
from chaos_agents.checks.judge import Result
from chaos_agents.cli.options import Only
from chaos_agents.cli.output import EXIT_CODES, complain, display, say, show
from chaos_agents.report.folder import JUNIT, judge_folder
from chaos_agents.report.junit import junit_xml
from chaos_agents.report.terminal import STYLES
from chaos_agents.report.text import printable
from chaos_agents.spec.accepted import AcceptedFinding, AcceptedFindings
from chaos_agents.spec.campaign import GROUP, VERSION
from chaos_agents.spec.files import load_one
from chaos_agents.spec.yaml_text import read_documents, write_document
from chaos_agents.verification.failures import chosen_failures, identity_of
from chaos_agents.verification.gate import Gate, entry_for, fields_of, gate
from chaos_agents.verification.stored_run import label_of

_EMPTY = {"apiVersion": f"{GROUP}/{VERSION}", "kind": "AcceptedFindings"}
_LONGEST_REASON = 4096


def load_accepted(file: Path | None) -> AcceptedFindings | None:
    """Call it before a run, so that a mistake in the file costs none."""
    return load_one(file, AcceptedFindings) if file else None


def write_junit(found: Gate, folder: Path) -> None:
    """Without the accepted failures, so that a CI server agrees with the exit code."""
    try:
        (folder / JUNIT).write_bytes(junit_xml(found.result))
    except OSError as error:
        complain(f"{folder / JUNIT}: it cannot be written ({error.strerror})")


def conclude(result: Result, folder: Path, venue: str, accepted: AcceptedFindings | None) -> int:
    """Shows a run, and with accepted findings which of its failures are new. Gives the exit code."""
    code = show(result, folder, venue)
    if accepted is None:
        return code
    write_junit(found := gate(result, accepted), folder)
    display(_lines(found))
    return EXIT_CODES[found.verdict]


def _lines(found: Gate) -> Iterator[Text]:
    for name, facts in found.groups.items():
        for fact in facts:
            words = printable(" ".join(f"{fact.label}: {fact.text}".split()))
            yield Text.assemble((name.upper(), "bold red" if name == "new" else "bold"), f" {words}")
    yield Text(
        f"Less accepted findings: {found.verdict.upper()} ({found.totals})", f"bold {STYLES[found.verdict]}"
    )


def accept(
    folder: Annotated[Path, typer.Argument(metavar="RUN", help="The folder of a run or search that failed.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why they are accepted.")],
    only: Only = None,
    file: Annotated[
        Path, typer.Option("--accepted", metavar="FILE", help="The file to write or add to.")
    ] = Path("accepted.yaml"),
) -> None:
    """Add a run's failures to a file of accepted findings, so that only new ones fail."""
    if not reason.strip() or len(reason) > _LONGEST_REASON:
        raise BadInput(
            f"--reason must say why the findings are accepted, in up to {_LONGEST_REASON} characters"
        )
    _, result = judge_folder(folder)
    old = accepted = (
        load_one(file, AcceptedFindings) if file.exists() else AcceptedFindings.model_validate(_EMPTY)
    )
    added = []
    for failure in chosen_failures(result, only or []):
        if not entry_for(accepted, result, failure):
            entry = AcceptedFinding.model_validate(fields_of(result, failure) | {"reason": printable(reason)})
            accepted = accepted.model_copy(update={"findings": [*accepted.findings, entry]})
            added.append(f"Accepted {identity_of(failure)} in {label_of(result, failure.step)}")
    try:
        if added:
            _write(file, accepted.written(), len(old.findings))
    except OSError as error:
        raise BadInput(f"{file}: {error.strerror}; give --accepted a file that you can write") from None
    say("\n".join([*added, f"{file} holds {count(len(accepted.findings), 'finding')}."]))
    say(f"Commit it, and add `--accepted {file}` to run or explore.")


def _write(file: Path, whole: dict[str, Any], known: int) -> None:
    """Adds the new entries at the end, which keeps the file's comments, where that gives the same data."""
    if file.exists():
        old = file.read_bytes()
        indent = re.search(rb"^( *)- ", old, re.MULTILINE)
        more = textwrap.indent(
            write_document(whole["findings"][known:]), indent[1].decode() if indent else ""
        )
        longer = old.removesuffix(b"\n") + f"\n{more}".encode()
        with contextlib.suppress(BadInput):
            if [document.data for document in read_documents(str(file), longer)] == [whole]:
                file.write_bytes(longer)
                return
        if len(read_documents(str(file), old)) > 1:
            raise BadInput(
                f"{file}: it holds other documents too; give the accepted findings a file of their own"
            )
        complain(f"{file} is laid out anew, without any comments that it had.")
    file.write_text(write_document(whole), encoding="utf-8")
