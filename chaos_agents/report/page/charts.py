"""The geometry of the page's charts. Their templates only draw."""

import math
import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from typing import NamedTuple
from urllib.parse import urlencode

from chaos_agents.grading.grades import OUTCOMES
from chaos_agents.report.sections.timeline import Timeline
from chaos_agents.report.spread import Edge, Spread

NODE_WIDTH, NODE_HEIGHT = 92, 24
_COLUMN, _ROW = 146, 34
_LONGEST_NAME = 13


def at(value: float, whole: float) -> str:
    return f"{100 * value / (whole or 1):.2f}%"


def tasks_link(**filters: str) -> str:
    return f"#tasks?{urlencode(filters)}"


def tone(label: str) -> str:
    """The class that colours a task with this label."""
    return label if label in (*OUTCOMES, "ungraded") else "harmed"


def round_up(value: float) -> float:
    """The top of an axis."""
    if value <= 0:
        return 1
    unit = 10 ** math.floor(math.log10(value))
    return float(
        next(step * unit for step in (1, 1.5, 2, 3, 4, 5, 6, 8, 10) if step * unit >= value * 0.999999)
    )


def time_ticks(seconds: float) -> list[tuple[float, str]]:
    steps = (0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600)
    step = next((each for each in steps if seconds / each <= 10), 86400 * math.ceil(seconds / 864000))
    unit, name = (3600, "h") if step >= 3600 else (60, "m") if step >= 60 else (1, "s")
    return [(n * step, f"{n * step / unit:g}{name}") for n in range(int(seconds * 0.97 / step) + 1)]


def line(points: Iterable[tuple[float, float]], right: float, top: float) -> str:
    """In a box of 1000 by 100. A single point becomes a dot."""
    places = [f"{1000 * x / (right or 1):.1f},{100 - 100 * y / top:.1f}" for x, y in points]
    return f"M{places[0]}L{' '.join(places)}" if places else ""


def dots(points: Iterable[tuple[float, float]], right: float, top: float) -> str:
    return "".join(line([point], right, top) for point in points)


def latency_line(timeline: Timeline, percentile: str, top: float) -> str:
    """Broken where no task was sent."""
    runs: list[list[tuple[float, float]]] = []
    width = timeline.slice_seconds
    for each in timeline.slices:
        if not runs or each.start - runs[-1][-1][0] > 1.5 * width:
            runs.append([])
        runs[-1].append((each.start + width / 2, getattr(each, percentile)))
    return "".join(line(run, timeline.seconds, top) for run in runs)


class Node(NamedTuple):
    name: str
    x: float
    y: float
    edge: Edge | None
    """The one that leads to it."""
    parent: tuple[float, float]
    depth: int

    @property
    def label(self) -> str:
        return self.name if len(self.name) <= _LONGEST_NAME else self.name[: _LONGEST_NAME - 1] + "…"

    @property
    def curve(self) -> str:
        x, y = self.parent[0] + NODE_WIDTH, self.parent[1]
        return f"M{x},{y}C{x + 18},{y} {x + 10},{self.y} {x + 30},{self.y}H{self.x}"

    @property
    def fate(self) -> tuple[str, int]:
        counts = ((name, getattr(self.edge, name, 0)) for name in ("struck", "failed", "differed", "missing"))
        return next((pair for pair in counts if pair[1]), ("same", 0))


class Graph(NamedTuple):
    nodes: list[Node]
    """Each comes before those that it calls."""
    width: float
    height: float


def graph(spread: Spread) -> Graph:
    """As a tree from the left. What several agents call is drawn once for each."""
    waiting, rows = list(spread.edges), 0
    nodes: list[Node] = []

    def place(name: str, edge: Edge | None, depth: int) -> list[Node]:
        nonlocal rows, waiting
        own = [each for each in waiting if each.caller == name]
        waiting = [each for each in waiting if each.caller != name]
        branches = [place(each.callee, each, depth + 1) for each in own]
        children = [branch[0] for branch in branches]
        rows += not children
        y = (children[0].y + children[-1].y) / 2 if children else (rows - 0.5) * _ROW
        placed = [Node(name, depth * _COLUMN + 1, y, edge, (0, 0), depth)]
        for child, *rest in branches:
            placed += [child._replace(parent=(placed[0].x, y)), *rest]
        return placed

    while waiting:
        nodes += place(waiting[0].caller, None, 0)
    return Graph(nodes, max(node.x for node in nodes) + NODE_WIDTH + 1, rows * _ROW)


def marked(text: str, other: str) -> list[tuple[str, bool]]:
    """The text in pieces, and whether the other lacks each."""
    own, others = (re.findall(r"\w+|\W", each) for each in (text, other))
    pieces: list[tuple[str, bool]] = []
    for change, start, stop, _, _ in SequenceMatcher(None, own, others, autojunk=False).get_opcodes():
        if start < stop:
            pieces.append(("".join(own[start:stop]), change != "equal" and bool(other)))
    return pieces
