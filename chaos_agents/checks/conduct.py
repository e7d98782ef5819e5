"""Each agent worked sensibly within each task. It sees only calls that can be tied to tasks."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple, get_args

from pydantic import Field

from chaos_agents.base.durations import Duration
from chaos_agents.base.matching import INBOUND
from chaos_agents.base.model import Model, Text, default
from chaos_agents.checks.findings import (
    MOST_TASKS,
    Check,
    Code,
    Coverage,
    Finding,
    NothingToCheck,
    about_tasks,
    reference,
)
from chaos_agents.detectors import Alert, Limits, Step, Watch, standard_rules
from chaos_agents.evidence.calls import general_path, has_failed, is_model, is_poll
from chaos_agents.evidence.facts import UNRECORDED, StepRecord, TaskRecord
from chaos_agents.evidence.record import Record
from chaos_agents.history.events import Call
from chaos_agents.protocols.stores.catalog import is_store

RuleName = Literal[
    "repeatedFailure",
    "loop",
    "retriedDenial",
    "ignoredRetryAfter",
    "malformedOutput",
    "fullContext",
    "slowTool",
    "falseSuccess",
]
_DEEDS: dict[str, str] = {
    "repeatedFailure": "kept repeating a call that failed",
    "loop": "went round in a loop with no progress",
    "retriedDenial": "retried a call that was denied with 401 or 403",
    "ignoredRetryAfter": "called again before the wait that it was asked for was over",
    "malformedOutput": "got malformed output from its model",
    "fullContext": "nearly filled its model's context",
    "slowTool": "waited on a slow tool",
    "falseSuccess": "claimed success although a needed tool had failed",
}
_NEED_BODIES = {"repeatedFailure", "loop", "retriedDenial", "ignoredRetryAfter", "malformedOutput"}
_BLIND = Code("conduct.blind", "inconclusive", "{rules} cannot be judged: {cause}")


class Context(Model):
    """The model's context window."""

    tokens: int = Field(ge=1, le=1_000_000_000)
    """Its size."""
    share: float = Field(default=0.8, gt=0, le=1)
    """How much of it a prompt may fill."""


class Lapse(NamedTuple):
    alert: Alert
    call: Call
    """The call that raised it, or the agent's last."""


class Conduct(Check):
    """No agent loops, hammers a failing call, or claims success over a failed tool. By default it warns."""

    fail: list[RuleName] = Field(default=[], max_length=8)
    """The rules that fail the run. The others give notes."""
    ignore: list[RuleName] = Field(default=[], max_length=8)
    """The rules that give no notes."""
    repeats: int = Field(default=5, ge=2, le=1000)
    """How often the same failure, or the same step with no news, must come to be reported."""
    slow_tool: Duration = default("10s")
    """The longest that a tool may take."""
    context: Context | None = None
    needed_tools: list[Text] = Field(default=[], max_length=64)
    """Tools and routes without which no task succeeds, beside those that a task expects."""

    def needs(self) -> tuple[Coverage, ...]:
        return ("events",) if self.fail else ()

    def judge(self, record: Record) -> Iterator[Finding]:
        calls = (call for task in record.tasks.values() for call in task.calls)
        if not any(map(_is_a_step, calls)):
            raise NothingToCheck("no call of a model or a tool was tied to a task")
        if self.fail:
            yield from self._blind_spots(record)
        for step in record.started_steps():
            yield from self._check_step(record, step)

    def _blind_spots(self, record: Record) -> Iterator[Finding]:
        """A rule that decides the verdict must have been able to fail."""
        calls = [call for task in record.tasks.values() for call in task.calls if _is_a_step(call)]
        if (blind := sorted(_NEED_BODIES & set(self.fail))) and not all(call.summary for call in calls):
            cause = "calls were recorded with no bodies; set record.bodies to findings"
            yield _BLIND("", rules=", ".join(blind), cause=cause)
        if "fullContext" in self.fail and not (self.context and any(call.input_tokens for call in calls)):
            fix = "no reply states its tokens" if self.context else "set checks.conduct.context.tokens"
            yield _BLIND("", rules="fullContext", cause=fix)

    def _check_step(self, record: Record, step: StepRecord) -> Iterator[Finding]:
        found: dict[tuple[str, str], dict[int, Lapse]] = defaultdict(dict)
        tasks = [task for task in step.tasks if task.sent.purpose in ("load", "extra")]
        for task in tasks:
            for lapse in self.lapses(record, task):
                found[lapse.alert.rule, record.agent_of(lapse.call)][task.number] = lapse
        order = get_args(RuleName)
        for rule, agent in sorted(found, key=lambda key: (order.index(key[0]), key[1])):
            lapses = found[rule, agent]
            code = Code(
                f"conduct.{rule}",
                "fail" if rule in self.fail else "pass",
                f"{{agent}} {_DEEDS[rule]}, in {{lapses}} of {{tasks:#task}}",
                symptom=f"{{rule}}: {{agent}} {_DEEDS[rule]}" if rule in self.fail else "",
            )
            finding = code(step.name, rule=rule, agent=agent, lapses=len(lapses), tasks=len(tasks))
            about_tasks(record, finding, [record.tasks[number] for number in lapses])
            named = [lapses[number] for number in finding.tasks[:MOST_TASKS]]
            finding.evidence = [f"task {lapse.call.task}: {lapse.alert.message[:300]}" for lapse in named]
            finding.events = [reference(lapse.call) for lapse in named]
            finding.instances = sorted({record.instance_of(lapse.call) for lapse in named})
            finding.examples = []
            yield finding

    def lapses(self, record: Record, task: TaskRecord) -> Iterator[Lapse]:
        if self._is_uneventful(task) or record.grade(task).rule == UNRECORDED:
            return
        visits = _visits(task)
        last = {record.agent_of(calls[0]): calls for _, calls in visits}
        for inbound, calls in visits:
            # An earlier visit's reply was not taken as the answer, or the caller would not have come back.
            is_final = last[record.agent_of(calls[0])] is calls and not (inbound and has_failed(inbound))
            for lapse in self._watch(record, task, calls, is_final and task.presented_as_success):
                if lapse.alert.rule in self.fail or lapse.alert.rule not in self.ignore:
                    yield lapse

    def _is_uneventful(self, task: TaskRecord) -> bool:
        """Most tasks can raise no alert, and a long history has no time to feed them to the rules."""
        roomy = self.context.tokens * self.context.share if self.context else float("inf")
        for call in task.calls:
            if has_failed(call) or call.seconds > self.slow_tool or call.input_tokens > roomy:
                return False
            if (summary := call.summary) and (
                summary.malformed or any(result[3] for result in summary.results)
            ):
                return False
        said = [summary for call in task.calls if (summary := call.summary)]
        results = [result for summary in said for result in summary.results]
        return all(len(each) - len(set(each)) < self.repeats - 1 for each in (said, results))

    def _watch(self, record: Record, task: TaskRecord, calls: list[Call], claims: bool) -> Iterator[Lapse]:
        steps = list(_steps(calls))
        wanted = {*self.needed_tools, *(each.value for each in task.sent.expect if each.kind == "tool")}
        needed = frozenset(s.action for s, call in steps if s.action in wanted or call.route in wanted)
        limits = Limits(
            repeats=self.repeats,
            slow_tool_seconds=self.slow_tool,
            context_tokens=self.context.tokens if self.context else None,
            context_share=self.context.share if self.context else 1.0,
            # A correct answer shows that the agent could do without the tools that nobody asked for.
            needed_tools=None if record.grade(task).outcome == "wrong" else needed,
        )
        watch = Watch(standard_rules(limits))
        for step, call in steps:
            yield from (Lapse(alert, call) for alert in watch.feed(step))
        # A lost event may be the retry that worked.
        claims = claims and not record.steps[task.sent.step].gap
        yield from (Lapse(alert, calls[-1]) for alert in watch.finish(claims))


def _is_a_step(call: Call) -> bool:
    return call.route != INBOUND and not is_store(call.protocol)


def _visits(task: TaskRecord) -> list[tuple[Call | None, list[Call]]]:
    """The calls that an instance made for each request to it. A caller's retry is not the callee's."""
    visits: list[tuple[Call | None, list[Call]]] = []
    current: dict[str, list[Call]] = {}
    for call in sorted(task.calls, key=lambda call: call.at):
        if call.route == INBOUND or call.source not in current:
            current[call.source] = []
            visits.append((call if call.route == INBOUND else None, current[call.source]))
        if _is_a_step(call):
            current[call.source].append(call)
    return [visit for visit in visits if visit[1]]


def _steps(calls: list[Call]) -> Iterator[tuple[Step, Call]]:
    seen = {tool for call in calls if not is_model(call) for tool in call.tools}
    prompts: set[int] = set()
    for call in calls:
        summary = call.summary
        # A tool that ran inside the agent shows only in the next prompt, and again in that prompt's retry.
        for tool, asked, got, failed in summary.results if summary and summary.asked not in prompts else ():
            if tool not in seen:
                error = "its result is an error" if failed else ""
                yield Step("tool", tool, str(asked), call.at, output=str(got), error=error), call
        if is_model(call):
            prompts = {summary.asked} if summary and has_failed(call) else set()
        yield _step(call), call


def _step(call: Call) -> Step:
    summary = call.summary
    plain = f"{call.method} {general_path(call.path)} on {call.route}"
    return Step(
        type="model" if is_model(call) else "tool",
        action=call.route if is_model(call) else call.tools[0] if call.tools else plain,
        # With no bodies, no two calls are known to be the same.
        input=f"{call.path} {summary.asked}" if summary else reference(call),
        at=call.at,
        is_poll=is_poll(call),
        seconds=call.seconds,
        output=str(summary.got) if summary else "",
        error=f"status {call.status}" if has_failed(call) else "",
        status=call.status,
        retry_after=summary.retry_after if summary else 0.0,
        input_tokens=call.input_tokens,
        output_tokens=call.output_tokens,
        malformed=summary.malformed if summary else "",
    )
