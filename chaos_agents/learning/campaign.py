"""The campaign that a study gives, and an account of what it assumes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from chaos_agents.base.durations import format_duration
from chaos_agents.grading.conditions import Expectation, describe
from chaos_agents.learning.documents import leaves
from chaos_agents.learning.ids import MARKER
from chaos_agents.learning.requests import Written
from chaos_agents.learning.study import Study
from chaos_agents.spec.campaign import GROUP, VERSION

API_VERSION = f"{GROUP}/{VERSION}"
PATIENCE = 120.0
"""For a healthy reply, while the deadline is not known."""

# Above the 30 s at which many clients give a call up, so that such an agent is not taken for hung.
_LEAST_DEADLINE = 35
_DEADLINE_TIMES_SLOWEST = 5
_MOST_RATE, _MOST_PAID_RATE, _LEAST_RATE = 20, 2, 0.2
_MOST_SHOWN = 4

Row = tuple[str, str]


@dataclass
class Learned:
    campaign: Written
    rows: list[Row]
    """What was assumed, each under a label."""
    agents: Written = field(default_factory=dict)


def campaign_of(
    name: str, target: Written, found: Study, settings: Written, deadline: float | None, is_paid: bool
) -> Learned:
    """`is_paid` says that tasks may reach a model that bills for them."""
    deadline = deadline or max(_LEAST_DEADLINE, math.ceil(_DEADLINE_TIMES_SLOWEST * found.slowest))
    # Less than it managed, which leaves room for the retries that faults bring.
    rate = max(_LEAST_RATE, min(_MOST_PAID_RATE if is_paid else _MOST_RATE, 0.6 * found.capacity))
    rate = round(rate) if rate > 5 else round(rate, 1)
    load = settings | {"rate": rate, "deadline": format_duration(deadline), "tasks": found.tasks}
    # A killed agent must start again, and its first task may load much.
    recovery = {"within": format_duration(math.ceil(deadline + 2 * found.seconds_to_start))}
    spec = {"target": target, "load": load, "warmUp": {"tasks": 1}, "recovery": recovery, "explore": {}}
    campaign = {"apiVersion": API_VERSION, "kind": "FaultCampaign", "metadata": {"name": name}, "spec": spec}
    rows = [row for task in found.tasks for row in _rows(task, found)]
    if found.has_shared_session:
        rows.append(("session", "it takes no fresh id, so all tasks share one; add a --curl that makes one"))
    pace = f"{rate:g} task{'s' * (rate != 1)} a second; no outcome within {load['deadline']} is a hang"
    return Learned(campaign, [*rows, ("load", f"{pace} (the slowest reply took {found.slowest:.1f}s)")])


def _rows(task: Written, found: Study) -> Iterator[Row]:
    turns = task.get("turns", [task])
    sent = [each for turn in (*task.get("before", ()), *turns) for each in _requests(turn)]
    cases = task.get("cases") or [{}]
    yield "task", ", then ".join(sent) + (f", in {len(cases)} cases" if cases[1:] else "")
    parts = [leaf for leaf in leaves(task) if not leaf.path.startswith("$.cases")]
    uses = {
        "fresh": [
            leaf.name.replace("path", "id in the path")
            for leaf in parts
            if "$(task." in str(leaf.value).replace(MARKER, "")
        ],
        "carried": [name for turn in (*task.get("before", ()), *turns) for name in turn.get("save", ())],
        "marker in": [leaf.name for leaf in parts if MARKER in str(leaf.value)],
    }
    if told := [f"{use} {', '.join(dict.fromkeys(names))}" for use, names in uses.items() if names]:
        yield "ids", "; ".join(told)
    if "say" not in task:
        yield "answer", _reading(turns[-1].get("reply", {}))
    expect = [Expectation.model_validate(each) for turn in turns for each in turn.get("expect", ())]
    shown = [", ".join(describe(each.render(case)) for each in expect) for case in cases[:_MOST_SHOWN]]
    source = "as a tool gave it" if found.is_from_tools else "as every healthy reply had it"
    yield "expects", f"{'; '.join(shown)} ({source})"


def _requests(turn: Written) -> Iterator[str]:
    for form, name in (("openai", "an OpenAI-compatible chat"), ("a2a", "an A2A message")):
        if form in turn:
            yield f"{name} to {turn[form]['path']}"
    if request := turn.get("request"):
        method = request.get("method", "POST" if request.keys() & {"json", "body"} else "GET")
        yield f"{method} {request['path'].partition('?')[0]}"
    if poll := turn.get("poll"):
        yield f"polls of {poll['request']['path']}"


def _reading(reply: Written) -> str:
    where, stream = reply.get("answerAt", "the whole reply"), reply.get("stream")
    if stream is None:
        return str(where)
    ending = f"that ends with {stream['endsWith']}" if "endsWith" in stream else "with no mark at its end"
    return f"{where}, {'the last' if stream.get('read') == 'last' else 'joined'} in a stream {ending}"
