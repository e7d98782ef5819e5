"""Learns tasks from requests, by sending them in several forms and comparing the replies."""

import contextlib
import math
import re
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field

from chaos_agents.base.credentials import shortened
from chaos_agents.base.errors import BadInput, CannotRun
from chaos_agents.base.lookup import parse_json
from chaos_agents.evidence.call_summaries import read_call
from chaos_agents.evidence.calls import has_failed, is_model, status_in_words
from chaos_agents.grading.answer import Answer
from chaos_agents.grading.conditions import value_at
from chaos_agents.grading.grades import turns_of
from chaos_agents.grading.turn import question_of
from chaos_agents.learning import endpoints, ids, shell
from chaos_agents.learning.answers import Exchange, reading_of
from chaos_agents.learning.expectations import (
    Reply,
    admits_failure,
    expectations_of,
    numbers_in,
    read_as,
    tool_results_in,
)
from chaos_agents.learning.requests import Request, Written
from chaos_agents.learning.sender import Attempt, Sender
from chaos_agents.learning.tasks import exchanges_of, first_turn, merged, task_of

REPLIES = 6
_LEAST_HEALTHY = 4
# A draft needs an expectation. This one leaves only the signs of an open failure to grade it.
_ANY_ANSWER = {"expect": [{"notContains": "chaos-agents expects nothing yet"}]}
_ANY_MARKER = re.compile(r"zq[a-z]{13}")
_DONE = ["done", "completed", "complete", "finished", "success", "succeeded", "successful", "ready"]
_UNDER_WAY = ("pending", "queued", "running", "started", "processing", "in_progress", "working", "accepted")
_CREDENTIALS = (
    'add its credentials to the curl command, such as -H "Authorization: Bearer $TOKEN", or correct them'
)
_FIXES = {
    401: _CREDENTIALS,
    403: _CREDENTIALS,
    404: "correct its path, or put a --curl before it that makes its session",
    405: "correct its method",
    **dict.fromkeys((301, 302, 303, 307, 308), "no redirect is followed, so use the path that it leads to"),
    **dict.fromkeys((400, 415, 422), "correct its body"),
}


@dataclass
class Study:
    tasks: list[Written] = field(default_factory=list)
    is_from_tools: bool = True
    """The values of all expectations came from a tool."""
    slowest: float = 0.0
    """In seconds, with `REPLIES` tasks in flight."""
    capacity: float = math.inf
    """Tasks a second that it has been seen to manage, together or one after another."""
    has_shared_session: bool = False
    seconds_to_start: float = 30.0
    """Until its first reply. The default is for a pod, whose start is not seen."""


async def study(requests: Sequence[Request], sender: Sender) -> Study:
    found = Study()
    for group in await _sessions(deepcopy(requests), sender):
        plain, usual = await _with_poll(*await _working(group, sender), sender)
        group = await _most_distinct(plain, usual, sender)
        attempts = await sender.send(_draft(group), REPLIES)
        is_one_user = ids.names_its_user(group) or sender.sends_cookie
        if is_one_user and any(map(_holds_other_markers, attempts)):
            # It remembers that user, as it should, and the markers would make that look like a leak.
            group, found.has_shared_session = plain, True
            attempts = await sender.send(_draft(group), REPLIES)
        healthy = [attempt for attempt in attempts if attempt.is_healthy]
        if len(healthy) < _LEAST_HEALTHY:
            failed = next(attempt for attempt in attempts if not attempt.is_healthy)
            raise CannotRun(
                f"{group[-1].label} works alone, but {REPLIES - len(healthy)} of {REPLIES} sent together"
                f" failed with no fault: {_account(failed, sender)}. Make the agent take them together."
            )
        found.tasks.append(_learn(group, healthy, sender, found))
        seconds = [attempt.ended.seconds for attempt in healthy]
        quickest = min(*seconds, sender.quickest.get(found.tasks[-1]["name"], math.inf))
        found.slowest = max(found.slowest, *seconds)
        found.capacity = min(found.capacity, max(REPLIES / max(seconds), 1 / quickest))
        found.has_shared_session |= ids.has_fixed_session(group)
    found.tasks = merged(found.tasks)
    return found


async def study_described(get: endpoints.Get, sender: Sender) -> tuple[Study, str]:
    """Of the first request that works among those that the agent describes. Also says which that is."""
    causes = []
    for request in await endpoints.described(get):
        try:
            return await study([request], sender), request.label
        except (BadInput, CannotRun) as cause:
            causes.append(str(cause))
    raise BadInput(
        f"No request that works was found. The likeliest came from {causes[0]}",
        "Give one with --curl 'curl localhost:8000/ask ...'.",
    )


def _draft(requests: Sequence[Request]) -> Written:
    """Its turns are sent as they are written, so that each reply can be read afresh."""
    for request in requests:
        if unset := shell.UNSET.search(str(request.written())):
            raise BadInput(
                f"{request.label}: {unset[1]} is not set, and no earlier reply gives it; export it"
            )
    count = len(exchanges_of(requests))
    return task_of(requests, [{}] * (count - 1) + [_ANY_ANSWER])


async def _sessions(requests: Sequence[Request], sender: Sender) -> list[list[Request]]:
    """A request joins those before it where it shares an id with them, or needs one from their replies."""
    groups: list[list[Request]] = []
    for request in requests:
        group = groups[-1] if groups else []
        is_linked = bool(group) and ids.shares_session(group, request)
        if group and ids.open_slots(group, request):
            _, attempt = await _working(group, sender, must_answer=False)
            replies = [Answer(*turn).document for turn in turns_of(attempt.sent, attempt.ended)]
            is_linked |= ids.carry([each for each in group if not each.until], replies, request)
        if is_linked:
            group.append(request)
            await _look_for_poll(group, sender)
        else:
            groups.append(endpoints.with_session(request))
    return groups


async def _look_for_poll(group: list[Request], sender: Sender) -> None:
    """A GET that tells the state of what the request before it started is a poll."""
    if group[-1].method == "GET" and group[-2].method != "GET":
        _, attempt = await _working(group, sender, must_answer=False)
        reply = parse_json(attempt.ended.body)
        for name in ("status", "state") if isinstance(reply, dict) else ():
            if (state := str(reply.get(name))).lower() in (*_DONE, *_UNDER_WAY):
                spell = str.upper if state.isupper() else str.title if state.istitle() else str.lower
                group[-1].until = [{"at": f"$.{name}", "in": list(map(spell, _DONE))}]


async def _working(
    group: Sequence[Request], sender: Sender, must_answer: bool = True
) -> tuple[list[Request], Attempt]:
    """With fresh ids for its session and requests, or else as it was given."""
    fresh = ids.with_fresh_ids(group, "session", "request")
    for form in [fresh] if fresh == group else [fresh, list(group)]:
        (attempt,) = await sender.send(_draft(form))
        is_taken = not attempt.ended.failure and attempt.ended.status < 300
        if attempt.is_healthy or (is_taken and not must_answer):
            return form, attempt
    sent = [request for request in group if not request.until]
    request = sent[len(turns_of(attempt.sent, attempt.ended)) - 1]
    problem = f"{request.label}: {request} does not work: {_account(attempt, sender)}"
    if fix := _FIXES.get(attempt.ended.status):
        raise BadInput(f"{problem}; {fix}")
    raise CannotRun(f"{problem}. Start what the agent needs, or give a request that it can answer.")


def _account(attempt: Attempt, sender: Sender) -> str:
    ended = attempt.ended
    cause = f"it answered {ended.status}" if ended.status >= 300 else ended.grade[1] if ended.grade else ""
    said = shortened(" ".join(sender.scrubber.scrub(ended.body).split()), 200)
    failed = [call for call in attempt.calls if has_failed(call)][-1:]
    calls = "".join(
        f", after {c.route} gave it {status_in_words(c) or c.detail or 'no reply'}" for c in failed
    )
    return cause + (f" ({said})" if said else "") + calls


def _holds_other_markers(attempt: Attempt) -> bool:
    texts = (attempt.ended.body, *(call.request or "" for call in attempt.calls if is_model(call)))
    return len(set(_ANY_MARKER.findall("\n".join(texts)))) > 1


async def _with_poll(group: list[Request], usual: Attempt, sender: Sender) -> tuple[list[Request], Attempt]:
    """A reply that only says that work has begun gets a poll at the usual place, if that answers."""
    reply, last = parse_json(usual.ended.body), group[-1]
    state = str(reply.get("status", reply.get("state"))).lower() if isinstance(reply, dict) else ""
    if last.method != "POST" or not (usual.ended.status == 202 or state in _UNDER_WAY):
        return group, usual
    longer, poll = deepcopy(group), Request.of("GET", "/${id}")
    poll.segments[:1] = last.path.rstrip("/").split("/")
    replies = [Answer(*turn).document for turn in turns_of(usual.sent, usual.ended)]
    if ids.carry([each for each in longer if not each.until], replies, poll):
        with contextlib.suppress(BadInput):
            await _look_for_poll(longer := [*longer, poll], sender)
            return await _working(longer, sender)
    raise BadInput(f"{last.label}: {last} only starts the work; add a --curl that reads its result")


async def _most_distinct(plain: list[Request], usual: Attempt, sender: Sender) -> list[Request]:
    """Adds a marker and more fresh ids, as far as they leave the answer as it was."""
    doubtful = ids.with_fresh_ids(plain, "doubtful")
    tried = [plain]
    for form in (ids.with_marker(doubtful), ids.with_marker(plain), doubtful):
        if form not in tried:
            tried.append(form)
            (attempt,) = await sender.send(_draft(form))
            if attempt.is_healthy and _is_alike(usual, attempt):
                return form
    return plain


def _is_alike(usual: Attempt, other: Attempt) -> bool:
    """No call fails that did not, and it shares a figure with the usual reply where that has any."""

    def figures(attempt: Attempt) -> set[float]:
        asked, body = turns_of(attempt.sent, attempt.ended)[-1]
        text = Answer(
            asked if asked.form else read_as(asked, reading_of([Exchange("", body, "")])), body
        ).text()
        return numbers_in(attempt.names.strip(text)).keys() - numbers_in(question_of(asked))

    fails_more = any(map(has_failed, other.calls)) and not any(map(has_failed, usual.calls))
    return (
        not fails_more
        and bool(figures(other)) == bool(figures(usual))
        and (len(figures(usual)) < 2 or not figures(usual).isdisjoint(figures(other)))
    )


def _learn(group: Sequence[Request], healthy: Sequence[Attempt], sender: Sender, found: Study) -> Written:
    learned: list[Written] = [{} for _ in exchanges_of(group)]
    for index in range(first_turn(group), len(learned)):
        turns = [turns_of(attempt.sent, attempt.ended)[index] for attempt in healthy]
        last = index == len(learned) - 1
        seen = [
            Exchange(question_of(asked), body, _model_said(attempt) if last else "")
            for (asked, body), attempt in zip(turns, healthy, strict=True)
        ]
        reading = {} if turns[0][0].form else reading_of(seen)
        replies = [
            Reply(read_as(asked, reading), body, attempt.names, tool_results_in(attempt.calls))
            for (asked, body), attempt in zip(turns, healthy, strict=True)
        ]
        expect, is_from_tool = expectations_of(replies, sender.scrubber)
        learned[index] = {name: each for name, each in (("reply", reading), ("expect", expect)) if each}
        found.is_from_tools &= is_from_tool or not expect
    if not any("expect" in each for each in learned):
        said = [shortened(sender.scrubber.scrub(Answer(*reply[:2]).text()), 80) for reply in replies[:2]]
        if admits_failure(replies[0]):
            raise CannotRun(
                f"{group[-1].label}: the reply to {group[-1]} says that it failed: {said[0]!r}. Ask for"
                " something that the agent and its tools can do."
            )
        raise CannotRun(
            f"Inconclusive: nothing is stable in {len(healthy)} healthy replies to {group[-1]}, such as"
            f" {said[0]!r} and {said[1]!r}, so no answer could be told to be wrong. Ask for a fact that"
            " does not change, best one that comes from a tool."
        )
    for rule in group[-1].until:
        rule["in"] = [value_at(rule["at"], parse_json(healthy[0].ended.body))]
    return task_of(group, learned)


def _model_said(attempt: Attempt) -> str:
    calls = [call for call in attempt.calls if is_model(call) and not has_failed(call)]
    return read_call(max(calls, key=lambda call: call.at)).got if calls else ""
