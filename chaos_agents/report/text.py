"""Text that is safe to print, and findings as plain lines."""

import re
from collections.abc import Iterator

from chaos_agents.checks.findings import Finding, count
from chaos_agents.checks.judge import StepResult

# Control characters, and those that reverse the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """An agent's text must not drive the terminal, or break an XML file."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def details(finding: Finding, examples: int, evidence: int) -> Iterator[tuple[str, str]]:
    """Each line of a finding's evidence, with its label."""
    for example in finding.examples[:examples]:
        yield f"task {example.task}", example.question
        yield "expected", example.expected
        yield "actual", example.actual
        if example.reason:
            yield "reason", example.reason + (f" (rule: {example.rule})" if example.rule else "")
    for line in finding.evidence[:evidence]:
        yield "evidence", line
    if finding.faults:
        where = f" on {', '.join(finding.instances)}" if finding.instances else ""
        yield (
            ("suspects", ", ".join(finding.suspects))
            if finding.suspects
            else ("fault", ", ".join(finding.faults) + where)
        )


def clip(text: str, most: int) -> str:
    """JSON from an agent may hold half of a surrogate pair, which UTF-8 cannot carry."""
    return (text if len(text) <= most else text[: most - 1] + "…").encode(errors="replace").decode()


def what_is_ruled_out(step: StepResult) -> str:
    if step.rules_out is None:
        return ""
    share = f"{step.rules_out:.0%} or more of the tasks that it touches"
    return f"{step.name}: with {count(step.touched, 'touched task')}, harm to {share} is ruled out"
