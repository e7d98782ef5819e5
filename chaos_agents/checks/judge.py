"""Runs every check on a record and gives the result of the run."""

from collections import Counter
from collections.abc import Iterable

import msgspec
from pydantic import ValidationError

from chaos_agents.base.errors import BadInput
from chaos_agents.checks import soundness, trials
from chaos_agents.checks.catalog import Checks
from chaos_agents.checks.coverage import findings_of
from chaos_agents.checks.findings import MOST_TASKS, Check, Code, Finding, NothingToCheck, Verdict
from chaos_agents.checks.fired import tally
from chaos_agents.checks.usage import Usage, usage_of
from chaos_agents.evidence.baseline import broken_baseline
from chaos_agents.evidence.comparison import comparisons
from chaos_agents.evidence.facts import StepRecord
from chaos_agents.evidence.record import Record
from chaos_agents.evidence.sequential import ruled_out
from chaos_agents.grading.grades import OUTCOMES
from chaos_agents.history.events import Explored
from chaos_agents.history.file import HISTORY

RESULT_FORMAT = 1
_SEVERITY: tuple[Verdict, ...] = ("fail", "inconclusive", "pass")
_NOTHING = Code("check.nothingToCheck", "inconclusive", "there was nothing to check: {reason}")
_CRASHED = Code(
    "check.crashed",
    "inconclusive",
    "the check crashed with {error}",
    "That is a bug in chaos-agents; report it.",
)


class FaultResult(msgspec.Struct, rename="camel"):
    name: str
    kind: str
    matched: int
    applied: int
    fired: int
    acts: list[str]
    """What a fault on instances did to each."""


class StepResult(msgspec.Struct, rename="camel"):
    name: str
    verdict: Verdict
    ran: bool
    tasks: dict[str, int]
    ungraded: int
    faults: list[FaultResult]
    recovery_seconds: float | None
    """The longest over its cycles; None where it did not recover."""
    usage: Usage | None = None
    extra_tasks: dict[str, int] = {}
    """By outcome: those that were sent beyond the plan to decide it, which `limits.extraTasks` caps."""
    recovery_tasks: dict[str, int] = {}
    """By outcome: those that tested its recovery, its instances and its sessions."""
    touched: int = 0
    """The graded tasks, planned or extra, that its faults touched."""
    rules_out: float | None = None
    """For a pass: the rise in the share of wrong answers, or of hangs, among them that is ruled out."""


class Result(msgspec.Struct, rename="camel"):
    """`result.json`. Users store it, so a field is never removed or renamed."""

    format: int
    verdict: Verdict
    campaign: str
    run: str
    stage: str
    seed: int
    checks: dict[str, Verdict]
    skipped: dict[str, str]
    steps: list[StepResult]
    findings: list[Finding]
    notes: list[Finding]
    explored: Explored | None = None

    def notes_of(self, check: str) -> list[Finding]:
        return [note for note in self.notes if note.check == check]


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=_SEVERITY.index, default="pass")


def judge(record: Record) -> Result:
    settings = _settings(record)
    judged = trials.proofs(record) if record.explored else record
    by_check = {"run": list(soundness.check(judged))}
    skipped: dict[str, str] = {}
    # With no sound baseline, whatever else went wrong has nothing to be compared with.
    has_baseline = bool(record.baseline.ends) and not broken_baseline(record)
    for name, check in settings.by_name().items():
        try:
            if not check.enabled:
                skipped[name] = "it is turned off"
            elif not has_baseline:
                skipped[name] = "the run has no sound baseline"
            else:
                by_check[name] = _run(record, name, check)
        except NothingToCheck as reason:
            if name in record.start.checks:
                by_check[name] = [_NOTHING("", reason=str(reason))]
            else:
                skipped[name] = str(reason)
    for name, findings in by_check.items():
        for finding in findings:
            finding.check, finding.tasks = name, finding.tasks[:MOST_TASKS]
    order = {name: index for index, name in enumerate(record.steps)}
    found = sorted(
        (finding for findings in by_check.values() for finding in findings),
        key=lambda finding: (_SEVERITY.index(finding.verdict), order.get(finding.step, len(order))),
    )
    start = record.start
    return Result(
        format=RESULT_FORMAT,
        verdict=worst(finding.verdict for finding in found),
        campaign=start.campaign,
        run=start.run,
        stage=start.stage,
        seed=start.seed,
        checks={name: worst(finding.verdict for finding in findings) for name, findings in by_check.items()},
        skipped=skipped,
        steps=[_step_result(record, step, found) for step in judged.steps.values()],
        findings=[finding for finding in found if finding.verdict != "pass"],
        notes=[finding for finding in found if finding.verdict == "pass"],
        explored=record.explored,
    )


def in_full(record: Record, check: str) -> list[Finding]:
    """One check's findings with all their tasks, where a result names only the first."""
    return _run(record, check, _settings(record).by_name()[check])


def _settings(record: Record) -> Checks:
    try:
        return Checks.model_validate(record.start.checks)
    except ValidationError as error:
        field = ".".join(map(str, ("checks", *error.errors()[0]["loc"])))
        raise BadInput(f"{HISTORY}:1: this version cannot read {field}; upgrade chaos-agents") from None


def _run(record: Record, name: str, check: Check) -> list[Finding]:
    findings: list[Finding] = []
    try:
        findings.extend(
            trials.judge_search(record, name, check) if record.explored else findings_of(check, record)
        )
    except NothingToCheck:
        if not findings:
            raise
    except Exception as error:
        findings.append(_CRASHED("", error=type(error).__name__))
        findings[-1].evidence = [repr(error)]
    # Even a step that only observes must have fired, and must end.
    if name not in ("fired", "recovery"):
        for finding in findings:
            if finding.step and record.steps[finding.step].plan.require == "observe":
                finding.verdict = "pass"
    return findings


def _step_result(record: Record, step: StepRecord, findings: list[Finding]) -> StepResult:
    outcomes = Counter(record.grade(task).outcome for task in step.load)
    tallies = tally(record, step)
    extra = Counter(record.grade(task).outcome for task in step.extra)
    unplanned = Counter(
        record.grade(t).outcome for t in step.tasks if t.sent.purpose not in ("load", "warmUp")
    )
    verdicts = [finding.verdict for finding in findings if finding.step == step.name]
    recovered = step is not record.baseline and step.ends and all(end.settled for end in step.ends)
    verdict = worst([*verdicts, "pass" if len(step.ends) >= step.plan.cycles else "inconclusive"])
    touched, bound = _ruled_out(record, step) if step.ends and step is not record.baseline else (0, None)
    return StepResult(
        name=step.name,
        verdict=verdict,
        ran=bool(step.starts),
        tasks={outcome: outcomes[outcome] for outcome in OUTCOMES},
        ungraded=outcomes["ungraded"],
        faults=[
            FaultResult(
                fault.name,
                fault.kind,
                tallies[fault.name].matched,
                tallies[fault.name].applied,
                tallies[fault.name].fired,
                [f"{record.instance_of(act)}: {act.detail}" for act in step.acts if act.fault == fault.name][
                    :20
                ],
            )
            for fault in step.plan.faults
        ],
        recovery_seconds=round(max(end.seconds for end in step.ends), 3) if recovered else None,
        usage=usage_of(step),
        extra_tasks=dict(extra.items()),
        recovery_tasks=dict((unplanned - extra).items()),
        touched=touched,
        rules_out=bound if verdict == "pass" and step.plan.require != "observe" else None,
    )


def _ruled_out(record: Record, step: StepRecord) -> tuple[int, float | None]:
    found = [
        each for each in comparisons(record, step) if each.group == "touched" and each.measure != "ungraded"
    ]
    tasks = sum(record.grade(task).outcome != "ungraded" for task in found[0].tasks)
    if not tasks or any(each.state in ("harmed", "undecided") for each in found):
        return tasks, None
    clean = ruled_out(tasks, record.tolerance.confidence) * record.tolerance.margin / found[0].margin
    bound = max(record.tolerance.margin if each.harmed else clean for each in found)
    return tasks, round(min(1.0, bound), 4)
