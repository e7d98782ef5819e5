"""`run --smoke`: one task of each kind with no faults, shown in full."""

from collections.abc import Iterator
from pathlib import Path

from chaos_agents.base.matching import INBOUND
from chaos_agents.base.substitution import as_text
from chaos_agents.checks.findings import count
from chaos_agents.cli.output import EXIT_CODES, say
from chaos_agents.cli.variations import name_beside
from chaos_agents.evidence.calls import status_in_words
from chaos_agents.evidence.facts import TaskRecord
from chaos_agents.evidence.record import Record
from chaos_agents.grading.conditions import describe
from chaos_agents.grading.grades import Answer, turns_of
from chaos_agents.history.events import Call
from chaos_agents.report.folder import judge_folder
from chaos_agents.spec.campaign import FaultCampaign

_LONGEST_TEXT = 2000
_MOST_CALLS = 10
_HOW_TIED = {"trace": "its trace header", "marker": "its marker", "lineage": "a model's tool call"}


def smoke_campaign(campaign: FaultCampaign) -> FaultCampaign:
    """Its name differs, so that it does not replace the real campaign in a cluster."""
    written = campaign.written()
    load = written["spec"]["load"]
    load["tasks"] = [task | {"weight": 1} for task in load["tasks"]]
    written["metadata"]["name"] = name_beside(campaign, "smoke")
    # What the campaign keeps from real tools, its smoke run must keep from them too.
    kept = {name: written["spec"][name] for name in ("routes", "recordingFrom") if name in written["spec"]}
    written["spec"] = kept | {
        "seed": campaign.spec.seed,
        "target": written["spec"]["target"],
        "load": load,
        "baseline": {"tasks": len(load["tasks"])},
        "limits": {"extraTasks": 0},
        "record": {"bodies": "none" if campaign.spec.record.bodies == "none" else "all"},
    }
    return campaign.revised(written)


def show_smoke(folder: Path) -> int:
    """A task that is not correct is a broken baseline, and so inconclusive."""
    record, _ = judge_folder(folder)
    tasks = record.baseline.load
    is_sound = (
        bool(tasks) and not record.obstacles and all(record.grade(t).outcome == "correct" for t in tasks)
    )
    for line in (*(line for task in tasks for line in _task(record, task)), *_routes(record)):
        say(line)
    for obstacle in record.obstacles:
        say(obstacle.cause)
    say(f"{'The campaign is ready to run.' if is_sound else 'Not ready.'} The run is in {folder}")
    return EXIT_CODES["pass" if is_sound else "inconclusive"]


def _task(record: Record, task: TaskRecord) -> Iterator[str]:
    yield f"Task {task.sent.name}"
    sent, ended = record.texts_of(task)
    for asked, reply in turns_of(sent, ended) if ended else [(sent, "")]:
        answer = Answer(asked, reply).value if reply else None
        yield _row("request", f"{asked.method} {asked.path} {asked.body}")
        yield _row("reply", reply or "(none)")
        yield _row("answer", f"(nothing at {asked.answer_at or '$'})" if answer is None else as_text(answer))
        if asked.expect:
            yield _row("expected", ", ".join(map(describe, asked.expect)))
    grade = record.grade(task)
    if task.ended:
        yield _row("status", f"{task.ended.status or 'none'}, after {task.ended.seconds:.2f}s")
    yield _row("grade", ": ".join(filter(None, (grade.outcome, grade.reason)))) + "\n"


def _row(label: str, text: str) -> str:
    more = f"... ({len(text):,} characters in all)" if len(text) > _LONGEST_TEXT else ""
    return f"  {label:<9}" + (text[:_LONGEST_TEXT].strip() + more).replace("\n", "\n" + " " * 11)


def _routes(record: Record) -> Iterator[str]:
    seen: dict[tuple[str, str], list[Call]] = {
        (shim.agent, route): []
        for shim in record.shims.values()
        for route in (*([INBOUND] if INBOUND in shim.abilities else []), *shim.routes)
    }
    for call in record.baseline.calls:
        seen.setdefault((record.agent_of(call), call.route), []).append(call)
    # An agent that did not take the task had no reason to call anything.
    has_worked = any(task.presented_as_success for task in record.baseline.load)
    for (agent, route), calls in sorted(seen.items(), key=lambda item: item[0][0]):
        is_silent = has_worked and not calls and route != INBOUND
        doubt = "; does the agent use it, and keep its variable?" if is_silent else ""
        yield f"Route {route} of {agent}: {count(len(calls), 'call')}{doubt}"
        yield from map(_call, calls[:_MOST_CALLS])


def _call(call: Call) -> str:
    tools = f", tools {', '.join(call.tools)}" if call.tools else ""
    tied = f"tied to the task by {_HOW_TIED[call.via]}" if call.via else "not tied to a task"
    tied = "tied to the task by an id or its transaction" if call.role and call.via == "lineage" else tied
    outcome = status_in_words(call) or ", ".join(filter(None, ("no reply", call.detail)))
    return f"  {f'{call.method} {call.path}'.strip()} gave {outcome} ({call.protocol}{tools}; {tied})"
