"""What identifies a failure from one run to the next, and how often it showed."""

from collections.abc import Sequence
from typing import NamedTuple

from chaos_agents.base.errors import BadInput
from chaos_agents.checks.findings import Finding
from chaos_agents.checks.judge import Result
from chaos_agents.verification.stored_run import StoredRun, label_of

# The outcome that each of these findings counts.
COUNTED = {"answers.wrong": "wrong", "answers.openError": "error", "hangs.noOutcome": "hang"}
# A leak gets the second code only in a run that happens to have a control.
LEAK, LEAK_WITHOUT_FAULTS = "leaks.growth", "leaks.withoutFaults"
_SUBJECTS = ("rule", "agent", "resource", "score")


class Identity(NamedTuple):
    """Holds no figure, instance or sentence, since those vary between runs and releases."""

    code: str
    subject: tuple[tuple[str, str], ...]
    """The facts that tell two findings of one code apart, such as their rule."""

    def __str__(self) -> str:
        named = (value for _, value in self.subject if not self.code.endswith(f".{value}"))
        return " ".join([self.code, *named])


def identity_of(finding: Finding) -> Identity:
    subject = tuple((name, str(finding.facts[name])) for name in _SUBJECTS if name in finding.facts)
    return Identity(usual_code(finding.code), subject)


def usual_code(code: str) -> str:
    return LEAK if code == LEAK_WITHOUT_FAULTS else code


def failures_of(result: Result) -> list[Finding]:
    """One for each step and identity."""
    first: dict[tuple[str, Identity], Finding] = {}
    for finding in result.findings:
        if finding.verdict == "fail":
            first.setdefault((finding.step, identity_of(finding)), finding)
    return list(first.values())


def chosen_failures(result: Result, only: Sequence[str]) -> list[Finding]:
    """`only` holds names of steps, or numbers of a search's findings. With none, all are chosen."""
    failures = failures_of(result)
    if not failures:
        raise BadInput(f"The run's verdict is {result.verdict}, so it has no failures")
    labels = [label_of(result, each.step) for each in failures]
    wanted = [f"finding-{name}" if name.isdecimal() and result.explored else name for name in only]
    if unknown := [name for name in wanted if name not in labels]:
        names = ", ".join(dict.fromkeys(labels))
        raise BadInput(f"--only {unknown[0][:80]} names nothing that failed; use one of: {names}")
    return [each for each, label in zip(failures, labels, strict=True) if label in (wanted or labels)]


def share_harmed(run: StoredRun, failure: Finding) -> float | None:
    """Of the tasks that met its faults. None where it is a failure of the system, such as a leak."""
    if not failure.tasks or failure.check in ("ghosts", "recovery", "leaks", "lifecycle"):
        return None
    # A finding lists only its first tasks, and its facts hold the count.
    counts = (failure.facts[name] for name in ("harmed", "lapses", "tasks") if name in failure.facts)
    harmed = max(1, int(next(counts, 1)))
    return min(1.0, harmed / (len(run.exposed(failure.step)) or 1))
