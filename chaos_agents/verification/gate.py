"""Tells a run's new failures from those that are accepted."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from chaos_agents.checks.findings import Code, Finding, Verdict
from chaos_agents.checks.judge import Result, worst
from chaos_agents.report.blocks import Block, Fact, Facts, Paragraph, Title
from chaos_agents.spec.accepted import AcceptedFinding, AcceptedFindings
from chaos_agents.verification.failures import failures_of, identity_of, usual_code
from chaos_agents.verification.stored_run import label_of, weakness_in

_ENDED_EARLY = Code(
    "search.endedAtAccepted",
    "inconclusive",
    "the search ended at a finding that is accepted, so new ones may be left",
    "Search with no stopAfter, or spare the route of a finding that the system does not recover from.",
)


def fields_of(result: Result, failure: Finding) -> dict[str, Any]:
    """What an entry says to accept this failure. A search's steps vary, so there it names the cause."""
    fields: dict[str, Any] = {"code": usual_code(failure.code)}
    if not result.explored:
        fields |= {"step": failure.step} if failure.step else {}
    elif (weakness := weakness_in(result, failure.step)) and (cause := weakness.causes.get(failure.check)):
        parts = (zip(("agent", "route", "family"), fault, strict=False) for fault in cause)
        fields["faults"] = [{name: value for name, value in part if value} for part in parts]
    return fields | dict(identity_of(failure).subject)


def entry_for(accepted: AcceptedFindings, result: Result, failure: Finding) -> AcceptedFinding | None:
    return next((entry for entry in accepted.findings if _covers(entry, fields_of(result, failure))), None)


def _covers(entry: AcceptedFinding, fields: dict[str, Any]) -> bool:
    wanted = entry.model_dump(exclude={"reason", "faults"}, exclude_none=True) | {
        "code": usual_code(entry.code)
    }
    return wanted.items() <= fields.items() and all(
        any(fault.written().items() <= each.items() for each in fields.get("faults", ()))
        for fault in entry.faults
    )


class Gate(NamedTuple):
    result: Result
    """With the accepted failures as notes."""
    new: list[Fact]
    accepted: list[Fact]
    gone: list[Fact]
    untested: list[Fact]

    @property
    def verdict(self) -> Verdict:
        return self.result.verdict

    @property
    def groups(self) -> dict[str, list[Fact]]:
        return {
            "new": self.new,
            "accepted": self.accepted,
            "no longer seen": self.gone,
            "not tested": self.untested,
            "undecided": [
                Fact(each.code, each.message)
                for each in self.result.findings
                if each.code == _ENDED_EARLY.name
            ],
        }

    @property
    def totals(self) -> str:
        return ", ".join(
            f"{len(facts)} {name}" for name, facts in self.groups.items() if facts or name == "new"
        )


def gate(result: Result, accepted: AcceptedFindings) -> Gate:
    """Only failures can be accepted: what is inconclusive stays so."""
    found = Gate(_without_accepted(result, accepted), [], [], [], [])
    failures = failures_of(result)
    for failure in failures:
        title = f"{identity_of(failure)} in {label_of(result, failure.step)}"
        if entry := entry_for(accepted, result, failure):
            found.accepted.append(Fact(title, entry.reason))
        else:
            found.new.append(Fact(title, failure.message))
    seen = [fields_of(result, failure) for failure in failures]
    for entry in accepted.findings:
        if not any(_covers(entry, fields) for fields in seen):
            (found.gone if _was_tested(entry, result) else found.untested).append(
                Fact(_title(entry), entry.reason)
            )
    return found


def _without_accepted(result: Result, accepted: AcceptedFindings) -> Result:
    findings, notes = [], list(result.notes)
    for each in result.findings:
        if each.verdict == "fail" and (entry := entry_for(accepted, result, each)):
            notes.append(
                msgspec.structs.replace(
                    each, verdict="pass", message=f"{each.message} Accepted: {entry.reason}"
                )
            )
        else:
            findings.append(each)
    if result.explored and result.explored.ended_at_finding and result.verdict == "fail":
        is_all_accepted = all(each.verdict != "fail" for each in findings)
        findings += [msgspec.structs.replace(_ENDED_EARLY(""), check="run")] if is_all_accepted else []
    checks = {name: worst(each.verdict for each in findings if each.check == name) for name in result.checks}
    return msgspec.structs.replace(
        result, verdict=worst(checks.values()), checks=checks, findings=findings, notes=notes
    )


def _was_tested(entry: AcceptedFinding, result: Result) -> bool:
    if entry.code.partition(".")[0] not in result.checks:
        return False
    if result.explored:
        # A search that ran out of budget may not have come to the faults.
        sites = tuple(
            f"{each.agent} → {each.route} " if each.route else f"{each.agent} " for each in entry.faults
        )
        cells = [cell for cell in result.explored.cells if f"{cell.site} ".startswith(sites or "")]
        return not entry.step and bool(cells) and all(cell.alone != "left" for cell in cells)
    steps = [step for step in result.steps if entry.step in (None, step.name)]
    return not entry.faults and bool(steps) and all(step.verdict != "inconclusive" for step in steps)


def _title(entry: AcceptedFinding) -> str:
    subject = entry.model_dump(exclude={"reason", "faults", "step"}, exclude_none=True)
    causes = " and ".join(" ".join(fault.written().values()) for fault in entry.faults)
    return " ".join(
        [
            *subject.values(),
            *([f"in {entry.step}"] if entry.step else ()),
            *([f"under {causes}"] if causes else ()),
        ]
    )


def blocks(found: Gate) -> Iterator[Block]:
    yield Title(f"{found.result.campaign}, less its accepted findings: {found.verdict}", found.verdict)
    yield Paragraph(f"Findings: {found.totals}.")
    for name, facts in found.groups.items():
        if facts:
            yield Title(name.capitalize())
            yield Facts(facts)
