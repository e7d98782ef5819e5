"""The command verify."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text

from chaos_agents.base.errors import BadInput
from chaos_agents.checks.judge import Result
from chaos_agents.cli.accepting import load_accepted
from chaos_agents.cli.folders import RULINGS
from chaos_agents.cli.options import Accepted, Local, Namespace, Only, Out, Yes
from chaos_agents.cli.output import EXIT_CODES, display, say
from chaos_agents.cli.running import Venue
from chaos_agents.cli.variations import for_one_run, name_beside
from chaos_agents.report.terminal import STYLES
from chaos_agents.report.text import printable
from chaos_agents.spec.files import parse_campaign
from chaos_agents.verification.failures import chosen_failures, identity_of
from chaos_agents.verification.gate import entry_for
from chaos_agents.verification.regression import regression_campaign
from chaos_agents.verification.rulings import VERDICTS, Ruling, rule, verdict_of
from chaos_agents.verification.stored_run import StoredRun, weakness_in


def verify(
    folder: Annotated[Path, typer.Argument(metavar="RUN", help="The folder of a run or search that failed.")],
    local: Local = None,
    namespace: Namespace = None,
    out: Out = None,
    only: Only = None,
    accepted: Accepted = None,
    yes: Yes = False,
) -> None:
    """Prove a fix: rerun what failed, graded as it was then.

    Exits 0 if every finding is fixed, 1 if one still fails, and otherwise 3.
    """
    before = StoredRun.read(folder)
    failures = chosen_failures(before.result, only or [])
    if known := load_accepted(accepted):
        failures = [each for each in failures if not entry_for(known, before.result, each)]
    if not failures:
        raise BadInput(f"{accepted} accepts each of these failures, so there is nothing to verify")
    venue, stored = Venue.of_run(folder, before.record.start.stage, local, namespace)
    written = regression_campaign(before, failures, keep_cases=True)
    written["metadata"]["name"] = name_beside(stored, "verify")
    # A finding that keeps the system from recovering must not keep the others from their ruling.
    written["spec"]["recovery"] = {"onUnsettled": "restart"} | written["spec"].get("recovery", {})
    parse_campaign(f"the rerun of {folder}", written)
    _, where = venue.run(for_one_run(stored.revised(written), dry_run=False, yes=yes), out)
    rulings = rule(before, failures, StoredRun.read(where))
    _save(rulings, before, where / RULINGS)
    display(_lines(rulings, before.result))
    say(f"The rerun is in {where}")
    if before.result.explored and verdict_of(rulings) == "pass":
        say(
            "A search keeps one plan for each cause, and skips what builds on it. Explore again for the rest."
        )
    raise typer.Exit(EXIT_CODES[verdict_of(rulings)])


def _lines(rulings: list[Ruling], before: Result) -> Iterator[Text]:
    for each in sorted(rulings, key=lambda each: list(VERDICTS).index(each.status)):
        title = f" {each.label}: {each.failure.symptom or each.failure.clause} ({each.failure.code})"
        yield Text.assemble((each.status.upper(), f"bold {STYLES[VERDICTS[each.status]]}"), printable(title))
        weakness = weakness_in(before, each.failure.step)
        if faults := weakness.faults if weakness else each.failure.faults:
            yield Text(printable(f"  under {'; '.join(faults)}"), "dim")
        yield Text(printable(f"  {each.reason}"))
    counts, verdict = Counter(each.status for each in rulings), verdict_of(rulings)
    totals = ", ".join(f"{counts[status]} {status}" for status in VERDICTS if counts[status])
    yield Text(f"Verdict: {verdict.upper()} ({totals})", f"bold {STYLES[verdict]}")


def _save(rulings: list[Ruling], before: StoredRun, file: Path) -> None:
    findings = [
        {"finding": each.label, "code": each.failure.code}
        | dict(identity_of(each.failure).subject)
        | {"status": each.status, "reason": each.reason}
        for each in rulings
    ]
    document = {"verdict": verdict_of(rulings), "run": before.result.run, "findings": findings}
    try:
        file.write_text(json.dumps(document, indent=2) + "\n")
    except OSError as error:
        raise BadInput(f"{file}: it cannot be written ({error.strerror})") from None
