"""The call graph of the tasks that a fault touched, and how each edge fared against healthy runs."""

from collections import defaultdict

import msgspec

from chaos_agents.report.exposure import Exposure
from chaos_agents.report.healthy import Usual
from chaos_agents.report.hops import Hop, hop_tree, in_order
from chaos_agents.report.inquiry import Inquiry, spaced

_MOST_TASKS = 200
_MOST_EDGES = 24


class Edge(msgspec.Struct, rename="camel"):
    """Each figure counts tasks."""

    caller: str
    callee: str
    crossed: int
    struck: int
    failed: int
    differed: int
    missing: int


class Spread(msgspec.Struct, rename="camel"):
    tasks: int
    """An even sample of the touched tasks."""
    edges: list[Edge]
    struck_agents: list[str]
    """For a fault on instances."""


def spread_of(inquiry: Inquiry, exposure: Exposure) -> Spread | None:
    tasks = spaced(exposure.touched, _MOST_TASKS)
    seen: dict[tuple[str, str], dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    for task in tasks:
        tree, usual = hop_tree(inquiry.record, task), inquiry.healthy.usual_for(task)
        for hop in in_order(tree):
            is_struck = any(mark.name == exposure.fault.name for mark in hop.marks)
            for fate in ("crossed", *["struck"] * is_struck, *["failed"] * hop.failed):
                seen[_ends(hop, usual)][fate].add(task.number)
        for found in inquiry.healthy.differences(task, tree):
            fate = "missing" if found.how == "missing" else "differed"
            seen[_ends(found.hop, usual)][fate].add(task.number)
    edges = [
        Edge(*ends, *(len(fates[name]) for name in ("crossed", "struck", "failed", "differed", "missing")))
        for ends, fates in list(seen.items())[:_MOST_EDGES]
    ]
    return Spread(len(tasks), edges, [] if exposure.routes else exposure.agents) if edges else None


def _ends(hop: Hop, usual: Usual) -> tuple[str, str]:
    """A call that never arrived does not show which agent its route leads to."""
    like = usual.slots.get((hop.place, 0))
    return hop.caller, like[0].callee if like else hop.callee
