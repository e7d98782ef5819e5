"""What each fault did to the tasks that it touched, and how far it spread."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, get_args

import msgspec

from chaos_agents.base.matching import INBOUND
from chaos_agents.checks.findings import count
from chaos_agents.checks.scores import graded
from chaos_agents.evidence.calls import has_failed, lost_its_agent
from chaos_agents.evidence.facts import StepRecord, TaskRecord
from chaos_agents.evidence.intervals import Share, bounds, excess
from chaos_agents.report.blocks import NONE, Block, Paragraph, Table, listed, percent
from chaos_agents.report.exposure import Exposure, exposed
from chaos_agents.report.hops import place_of
from chaos_agents.report.inquiry import Inquiry
from chaos_agents.report.spread import Spread, spread_of
from chaos_agents.report.text import clip

Reaction = Literal["absorbed", "retried", "fell back", "failed openly", "failed silently", "crashed"]
REACTIONS: tuple[Reaction, ...] = get_args(Reaction)
# `bounds` are one-sided, so this gives intervals of 95%.
_CONFIDENCE = 0.975
MOST_GRAPHS = 24
_MOST_IN_TEXT = 40


class Rate(msgspec.Struct, rename="camel"):
    tasks: int
    failed: int
    low: float
    high: float

    @property
    def share(self) -> float | None:
        return self.failed / self.tasks if self.tasks else None

    @property
    def words(self) -> str:
        if not self.tasks:
            return NONE
        return f"{self.failed:,} of {self.tasks:,}, {percent(self.share)} ({self.low:.0%} to {self.high:.0%})"


class FaultEffect(msgspec.Struct, rename="camel"):
    step: str
    name: str
    kind: str
    agents: list[str]
    touched: Rate
    untouched: Rate
    """The baseline, and the step's tasks that no fault touched."""
    excess: tuple[float, float] | None
    """How far the share of failures among touched tasks is above that among untouched ones."""
    shared_with: list[str]
    """Other faults that touched some of the same tasks."""
    untied_calls: int
    symptom: str
    also_fails: list[str]
    """Checks that blame it for harm that the tasks' outcomes do not show."""
    reactions: dict[str, int]
    spread: Spread | None = None
    alone: Rate | None = None
    """The touched tasks that met no other fault, where some did."""

    @property
    def is_bystander(self) -> bool:
        """Tasks failed only where they met another fault too."""
        return bool(self.alone and self.alone.tasks and self.touched.failed and not self.alone.failed)

    @property
    def caveat(self) -> str:
        said = [f"Some of its tasks also met {', '.join(self.shared_with)}."] if self.shared_with else []
        if self.alone and self.alone.tasks:
            said.append(f"Of the {self.alone.tasks:,} that met this one alone, {self.alone.failed:,} failed.")
        if self.untied_calls:
            said.append(f"{count(self.untied_calls, 'call')} that it changed could not be tied to a task.")
        return " ".join(said)


def fault_effects(inquiry: Inquiry) -> list[FaultEffect]:
    record = inquiry.record
    baseline = graded(record, record.baseline)
    effects: list[tuple[FaultEffect, Exposure]] = []
    for step in record.fault_steps():
        exposures = inquiry.exposures[step.name].values()
        # Where a changed call has no known task, no task of the step is known to be untouched.
        is_blind = step.gap or any(each.untied for each in exposures)
        spared = [] if is_blind else [t for t in exposed(record, step) if t.number not in inquiry.faults_met]
        untouched = _rate(inquiry, baseline + spared)
        effects += [(_effect(inquiry, step, each, untouched), each) for each in exposures]
    effects.sort(key=lambda pair: _rank(pair[0]))
    for effect, exposure in effects[:MOST_GRAPHS]:
        effect.spread = spread_of(inquiry, exposure)
    return [effect for effect, _ in effects]


def _rank(effect: FaultEffect) -> tuple[bool, int, int]:
    is_harmless = effect.is_bystander or not effect.touched.failed
    return is_harmless, -effect.reactions["failed silently"], -effect.touched.failed


def _rate(inquiry: Inquiry, tasks: list[TaskRecord]) -> Rate:
    failed = sum(map(inquiry.went_wrong, tasks))
    low, high = bounds(Share(failed / (len(tasks) or 1), len(tasks)), _CONFIDENCE)
    return Rate(len(tasks), failed, round(low, 4), round(high, 4))


def _effect(inquiry: Inquiry, step: StepRecord, exposure: Exposure, untouched: Rate) -> FaultEffect:
    tasks, name = exposure.touched, exposure.fault.name
    touched = _rate(inquiry, tasks)
    seen, usual = (Share(rate.share or 0, rate.tasks) for rate in (touched, untouched))
    low, high = excess(seen, usual, _CONFIDENCE)
    reactions = Counter(reaction_of(inquiry, task, name) for task in tasks)
    symptoms = Counter(_symptom(inquiry, task) for task in tasks if inquiry.went_wrong(task))
    alone = [task for task in tasks if inquiry.faults_met[task.number] == [name]]
    failures = (each for each in inquiry.result.findings if (each.step, each.verdict) == (step.name, "fail"))
    blaming = [each for each in failures if name in each.faults]
    return FaultEffect(
        step=step.name,
        name=name,
        kind=exposure.fault.kind,
        agents=exposure.agents,
        touched=touched,
        untouched=untouched,
        excess=(round(low, 4), round(high, 4)) if touched.tasks and untouched.tasks else None,
        shared_with=sorted({other for task in tasks for other in inquiry.faults_met[task.number]} - {name})[
            :8
        ],
        untied_calls=exposure.untied,
        symptom=next((clip(words, 200) for words, _ in symptoms.most_common(1)), ""),
        also_fails=sorted({each.check for each in blaming} - {"answers", "hangs", "scores"}),
        reactions={reaction: reactions[reaction] for reaction in REACTIONS},
        alone=_rate(inquiry, alone) if len(alone) < len(tasks) else None,
    )


def _symptom(inquiry: Inquiry, task: TaskRecord) -> str:
    if harm := inquiry.harms.get(task.number):
        return f"{harm}, behind a correct answer"
    grade = inquiry.record.grade(task)
    return f"{grade.outcome}: {grade.reason}"


def reaction_of(inquiry: Inquiry, task: TaskRecord, fault: str) -> Reaction:
    outcome = inquiry.outcomes[task.number]
    if outcome in ("wrong", "hang") or task.number in inquiry.harms:
        return "failed silently"
    if outcome == "error":
        return "crashed" if _lost_an_agent(task) else "failed openly"
    record, usual = inquiry.record, inquiry.healthy.usual_for(task)
    calls = [(place_of(record, call), call) for call in task.calls]
    made = Counter(place for place, _ in calls)
    struck = {place for place, call in calls if any(m.changed and m.name == fault for m in call.faults)}
    troubled = struck or {place for place, call in calls if has_failed(call) and call.route != INBOUND}
    worked = {place for place, call in calls if not has_failed(call)}
    if troubled - worked or (troubled and usual.tasks and worked - usual.most_calls.keys()):
        return "fell back"
    return (
        "retried" if any(made[place] > max(1, usual.most_calls[place]) for place in troubled) else "absorbed"
    )


def _lost_an_agent(task: TaskRecord) -> bool:
    if not any(call.entry for call in task.calls) and task.ended and task.ended.failure == "connection":
        return True
    return any(map(lost_its_agent, task.calls))


def blocks(effects: list[FaultEffect]) -> Iterator[Block]:
    rows = [
        [
            f"{effect.name} in {effect.step}",
            effect.touched.words,
            effect.untouched.words,
            ", ".join(f"{number:,} {reaction}" for reaction, number in effect.reactions.items() if number),
            "; ".join(
                filter(
                    None, (effect.symptom, f"fails {listed(effect.also_fails)}" if effect.also_fails else "")
                )
            ),
        ]
        for effect in effects[:_MOST_IN_TEXT]
    ]
    yield Table(["fault", "touched tasks failed", "untouched failed", "reaction", "symptom"], rows, (0, 3, 4))
    more = f" {len(effects) - len(rows)} more faults are in result.json." if len(effects) > len(rows) else ""
    yield Paragraph(f"In brackets are 95% confidence intervals.{more}")
