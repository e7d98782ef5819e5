"""Each step's figures, beside the baseline's."""

import math
from collections import Counter
from collections.abc import Iterator

import msgspec

from chaos_agents.base.matching import INBOUND
from chaos_agents.checks.findings import count
from chaos_agents.checks.judge import StepResult
from chaos_agents.checks.scores import FORMULAS, Scorer, Scores, graded, latencies, ratio
from chaos_agents.evidence.calls import has_failed, is_model
from chaos_agents.evidence.facts import TaskRecord
from chaos_agents.evidence.intervals import percentile
from chaos_agents.grading.grades import OUTCOMES, expectations_met
from chaos_agents.protocols.stores.catalog import is_store
from chaos_agents.report.blocks import NONE, Block, Fact, Facts, Paragraph, Table, duration, figure, percent
from chaos_agents.report.inquiry import Inquiry
from chaos_agents.report.ramps import RampLimit, ramp_limit

REPEATS = (1, 3, 5, 10)
_SHOWN_REPEATS = "5"
MEANINGS = FORMULAS | {
    "partial": "the mean share of a task's expectations that held",
    "pass^5": "the chance that 5 tries of one case are all correct, as a mean over cases",
    "beyond the plan": "tasks that decided the step or tested its recovery; no other column counts them",
    "amplification": "outbound calls / those that repeat no earlier call of their task",
}


class StepFigures(msgspec.Struct, rename="camel"):
    name: str
    verdict: str
    tasks: dict[str, int]
    partial_completion: float | None
    p50: float | None
    p95: float | None
    p99: float | None
    model_calls: float | None
    tokens: float | None
    """Both are means over tasks."""
    retry_amplification: float | None
    recovery_seconds: float | None
    pass_k: dict[str, float]
    scores: Scores
    ramp: RampLimit | None
    all_tasks: dict[str, int] = {}
    """With those beyond the plan, and with a correct task that did harm under the name of that harm."""
    beyond_plan: dict[str, int] = {}


def step_figures(inquiry: Inquiry) -> list[StepFigures]:
    scorer = Scorer(inquiry.record)
    return [_figures(inquiry, judged, scorer) for judged in inquiry.result.steps if judged.ran]


def _figures(inquiry: Inquiry, judged: StepResult, scorer: Scorer) -> StepFigures:
    step = inquiry.record.steps[judged.name]
    tasks = graded(inquiry.record, step)
    seconds = latencies(tasks)
    p50, p95, p99 = (percentile(seconds, share) if seconds else None for share in (0.5, 0.95, 0.99))
    calls = [call for task in tasks for call in task.calls if call.route != INBOUND]
    prompts = list(filter(is_model, calls))
    return StepFigures(
        name=step.name,
        verdict=judged.verdict,
        tasks=judged.tasks,
        partial_completion=ratio(sum(_part_done(inquiry, task) for task in tasks), len(tasks)),
        p50=p50,
        p95=p95,
        p99=p99,
        model_calls=ratio(len(prompts) or None, len(tasks)),
        tokens=ratio(sum(call.input_tokens + call.output_tokens for call in prompts) or None, len(tasks)),
        retry_amplification=ratio(len(calls), len(calls) - sum(map(_repeats, tasks))),
        recovery_seconds=judged.recovery_seconds,
        pass_k=_pass_k(inquiry, tasks),
        scores=scorer.scores(step),
        ramp=ramp_limit(inquiry, step),
        all_tasks=inquiry.tally(step.tasks),
        beyond_plan=inquiry.tally(task for task in step.tasks if task.sent.purpose != "load"),
    )


def _part_done(inquiry: Inquiry, task: TaskRecord) -> float:
    if inquiry.outcomes[task.number] == "correct" or not task.ended:
        return 1.0 if task.ended else 0.0
    sent, ended = inquiry.record.texts_of(task)
    assert ended
    met = [holds for _, holds in expectations_met(sent, ended, inquiry.record.names)]
    tools = [expected.value for expected in task.sent.expect if expected.kind == "tool"]
    met += [any(tool in call.tools for call in task.calls) for tool in tools]
    return sum(met) / (len(met) or 1)


def _repeats(task: TaskRecord) -> int:
    """With no bodies, only a call that follows a failed one is known to be a repeat."""
    seen: set[object] = set()
    repeats = 0
    for call in task.calls:
        if call.route != INBOUND and not is_store(call.protocol):
            key = call.route, call.method, call.path, call.summary and call.summary.asked
            repeats += key in seen
            (seen.add if call.summary or has_failed(call) else seen.discard)(key)
    return repeats


def _pass_k(inquiry: Inquiry, tasks: list[TaskRecord]) -> dict[str, float]:
    """Of all ways to pick k of a case's tasks, the share in which all are correct."""
    tried = Counter(task.case for task in tasks)
    correct = Counter(task.case for task in tasks if not inquiry.has_failed(task))
    chances = {
        str(k): [math.comb(correct[case], k) / math.comb(n, k) for case, n in tried.items() if n >= k]
        for k in REPEATS
    }
    return {k: round(sum(each) / len(each), 4) for k, each in chances.items() if each}


def tables(steps: list[StepFigures]) -> tuple[Table, Table]:
    head = ["step", *OUTCOMES, "partial", f"pass^{_SHOWN_REPEATS}", *FORMULAS, "beyond the plan"]
    quality = [
        [
            step.name,
            *(f"{step.tasks[outcome]:,}" for outcome in OUTCOMES),
            percent(step.partial_completion),
            percent(step.pass_k.get(_SHOWN_REPEATS)),
            *(figure(getattr(step.scores, name)) for name in FORMULAS),
            ", ".join(f"{number:,} {label}" for label, number in step.beyond_plan.items()) or NONE,
        ]
        for step in steps
    ]
    cost = [
        [
            step.name,
            *map(duration, (step.p50, step.p95, step.p99)),
            figure(step.model_calls, 1),
            figure(step.tokens, 0),
            figure(step.retry_amplification),
            NONE if step is steps[0] else _recovery(step.recovery_seconds),
        ]
        for step in steps
    ]
    costs = ["step", "p50", "p95", "p99", "model calls", "tokens", "amplification", "recovered"]
    return Table(head, quality, (0, len(head) - 1)), Table(costs, cost)


def remarks(steps: list[StepFigures]) -> Iterator[str]:
    for step in steps:
        if step.ramp:
            yield f"{step.name}: {step.ramp.sentence}"
        for harm, number in step.all_tasks.items():
            if harm not in (*OUTCOMES, "ungraded"):
                yield f"{step.name}: {count(number, 'task')} with a correct answer failed a check: {harm}."


def _recovery(seconds: float | None) -> str:
    return "not seen" if seconds is None else "at once" if seconds < 0.05 else f"in {duration(seconds)}"


def blocks(steps: list[StepFigures]) -> Iterator[Block]:
    yield from tables(steps)
    yield from map(Paragraph, remarks(steps))
    yield Facts([Fact(name, meaning) for name, meaning in MEANINGS.items()])
