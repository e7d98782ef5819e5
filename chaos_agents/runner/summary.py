"""Reduces a result to what a campaign's status shows: counts, and the first findings without evidence."""

from chaos_agents.checks.judge import Result
from chaos_agents.grading.grades import OUTCOMES
from chaos_agents.runner.messages import Summary
from chaos_agents.spec.status import FindingSummary, Outcomes, clipped

_MOST_FINDINGS = 10


def summary_of(result: Result) -> Summary:
    tasks = {outcome: sum(step.tasks[outcome] for step in result.steps) for outcome in OUTCOMES}
    return Summary(
        verdict=result.verdict,
        checks=result.checks,
        findings=[
            FindingSummary(
                check=each.check, verdict=each.verdict, step=each.step or None, message=clipped(each.message)
            )
            for each in result.findings[:_MOST_FINDINGS]
        ],
        tasks=Outcomes.model_validate(tasks),
        fired=sum(fault.fired for step in result.steps for fault in step.faults),
    )
