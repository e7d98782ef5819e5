"""Which tasks the page tells, and one task's story as text."""

from collections.abc import Iterator
from itertools import chain, zip_longest

from chaos_agents.evidence.facts import TaskRecord
from chaos_agents.report.blocks import Block, Fact, Facts, Heading, Paragraph, duration
from chaos_agents.report.inquiry import Inquiry, spaced
from chaos_agents.report.stories import HopTold, InstanceTold, Story

MOST_TASKS = 500
_TURNS_OF_FAILURES = 4


def sample(inquiry: Inquiry) -> list[TaskRecord]:
    """Steps and outcomes take turns, so that cutting the list short loses no kind of task."""
    groups: dict[tuple[bool, str, str, bool], list[TaskRecord]] = {}
    for task in inquiry.record.tasks.values():
        outcome = inquiry.label_of(task)
        if task.sent.purpose != "warmUp":
            key = outcome == "correct", task.sent.step, outcome, task.number in inquiry.faults_met
            groups.setdefault(key, []).append(task)
    lanes: list[list[TaskRecord]] = []
    for key in sorted(groups, key=lambda key: key[0]):
        tasks = _coarse_to_fine(spaced(groups[key], MOST_TASKS))
        turns = 1 if key[0] else _TURNS_OF_FAILURES
        lanes += [tasks[turn::turns] for turn in range(turns)]
    return list(filter(None, chain.from_iterable(zip_longest(*lanes))))[:MOST_TASKS]


def _coarse_to_fine(tasks: list[TaskRecord]) -> list[TaskRecord]:
    """Any first part of the result is spread over the whole."""
    return [tasks[index] for index in sorted(range(len(tasks)), key=lambda index: f"{index:016b}"[::-1])]


def compared_with(story: Story) -> str:
    if story.healthy_task is None:
        return "The run has no healthy task of this kind to compare with."
    if story.is_same_case:
        return f"Compared with healthy runs of the same case, such as task {story.healthy_task}."
    return (
        f"No run of this case was healthy, so only its shape is compared, as with task {story.healthy_task}."
    )


def why(story: Story) -> str:
    return (
        f"its answer was correct, but a check failed it for this: {story.harm}"
        if story.harm
        else story.reason
    )


def condition(instance: InstanceTold) -> str:
    health = {True: "says it is healthy", False: "says it is not healthy", None: ""}[instance.healthy]
    levels = [f"{name} {level:g}" for name, level in instance.resources.items()]
    return ", ".join(filter(None, (instance.state and f"state {instance.state}", health, *levels)))


def story_blocks(story: Story) -> Iterator[Block]:
    yield Heading(
        f"Task {story.task} in {story.step}: {story.label}", "fail" if story.harm else story.outcome
    )
    yield _facts(
        Fact("question", story.question, True),
        Fact("expected", story.expected, True),
        Fact("actual", story.actual, True),
        Fact("why", why(story), True),
        Fact("faults", ", ".join(story.faults)),
        Fact("time", f"{story.utc}, took {duration(story.seconds)}"),
        Fact("trace id", story.trace_id),
    )
    if first := story.first_hop:
        yield Heading("First hop that differs", "fail")
        yield _facts(
            Fact("hop", first.sentence, True),
            Fact("fault", ", ".join(first.faults)),
            Fact("healthy", first.healthy, True),
            Fact("this task", first.actual, True),
        )
        yield Paragraph(compared_with(story))
    for number, hop in enumerate(story.hops, start=1):
        yield from _hop_blocks(number, hop, is_first=bool(first and first.event == hop.event))
    if story.hops_left_out:
        yield Paragraph(f"{story.hops_left_out:,} more calls are in history.jsonl.")
    if not story.hops:
        yield Paragraph("No call was tied to this task.")
    for instance in story.instances:
        yield Heading(instance.name)
        yield _facts(
            Fact("condition", condition(instance) or "not sampled", True),
            *(Fact("fault", act) for act in instance.acts),
            *(Fact("snapshot", line, True) for line in instance.snapshot),
        )


def _hop_blocks(number: int, hop: HopTold, is_first: bool) -> Iterator[Block]:
    title = f"{number}. {'· ' * hop.depth}{hop.caller} → {hop.callee}: {hop.call}"
    yield Heading(title + (" (first to differ)" if is_first else ""), "fail" if is_first else "")
    timing = f"at +{duration(hop.start)}, in {duration(hop.seconds)}, on {' and '.join(hop.instances)}"
    edits = (
        Fact(label, text, True)
        for strike in hop.strikes
        for edit in strike.edits
        for label, text in (("before", edit.before), ("after", edit.after))
    )
    yield _facts(
        Fact("status", ", ".join(filter(None, (hop.reply or "no reply", hop.detail, timing))), True),
        Fact("sent", hop.asked, True),
        Fact("got", hop.got, True),
        Fact("fault", ", ".join(strike.fault for strike in hop.strikes)),
        *edits,
        Fact("differs", hop.differs),
    )


def _facts(*facts: Fact) -> Facts:
    return Facts([fact for fact in facts if fact.text])
