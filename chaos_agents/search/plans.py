"""Where a fault can strike, and plans that combine such faults."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from chaos_agents.base.matching import Method

Family = Literal["failure", "silence", "slowness", "bad data", "wrong question", "bad model", "instance"]
EVERY_CALL = 0


@dataclass(frozen=True, order=True)
class Site:
    """What is empty stands for all."""

    agent: str
    route: str = ""
    method: str = ""
    path: str = ""
    tool: str = ""

    def __str__(self) -> str:
        call = self.tool or f"{self.method} {self.path}".strip()
        return " ".join(filter(None, (self.agent, self.route and f"→ {self.route}", call)))


@dataclass(frozen=True, order=True)
class Trouble:
    """A fault with its settings."""

    label: str
    kind: str
    family: Family
    settings: str = "{}"
    match: str = "{}"
    """Both as JSON, so that they can be hashed."""
    is_exposure: bool = False

    @classmethod
    def of(cls, label: str, kind: str, family: Family, match: object = None, **settings: object) -> "Trouble":
        return cls(label, kind, family, json.dumps(settings), json.dumps(match or {}))


@dataclass(frozen=True, order=True)
class Move:
    site: Site
    place: int
    """Among the task's calls at the site, from 1."""
    trouble: Trouble

    @property
    def label(self) -> str:
        if self.trouble.family == "instance":
            return self.trouble.label
        return f"{self.trouble.label}, {f'call {self.place}' if self.place else 'every call'}"

    def __str__(self) -> str:
        return f"{self.site}: {self.label}"

    def written(self) -> dict[str, Any]:
        site, trouble = self.site, self.trouble
        method = site.method if site.method in get_args(Method) else ""
        match = {
            "agent": site.agent,
            "route": site.route,
            "method": method,
            "path": site.path,
            "tool": site.tool,
        }
        return {
            "match": {name: value for name, value in match.items() if value} | json.loads(trouble.match),
            **({"calls": {"only": [self.place], "per": "task"}} if self.place else {}),
            "inject": {trouble.kind: json.loads(trouble.settings)},
        }


@dataclass(frozen=True)
class Plan:
    """The faults that one task meets."""

    moves: frozenset[Move]
    kind: str = ""
    """Of task. With none, the plan takes a step of its own, and all its tasks."""
    cases: frozenset[int] = field(default=frozenset(), compare=False)
    """Those in which its calls were seen."""
    cycles: int = 1

    @property
    def is_exposure(self) -> bool:
        return any(move.trouble.is_exposure for move in self.moves)

    @property
    def is_slow(self) -> bool:
        return any(move.trouble.family == "silence" for move in self.moves)

    def suits(self, kind: str, case: int) -> bool:
        return self.kind in ("", kind) and (not self.cases or case in self.cases)


def named(moves: Iterable[Move]) -> dict[str, Move]:
    return {f"{move.trouble.kind}-{number}": move for number, move in enumerate(sorted(set(moves)), start=1)}


def faults_for_all(plan: Plan) -> list[dict[str, Any]]:
    return [{"name": name} | move.written() for name, move in named(plan.moves).items()]


def faults_by_task(plans: Mapping[int, Plan]) -> list[dict[str, Any]]:
    """Each move once, limited to the tasks whose plans hold it."""
    tasks: dict[Move, list[int]] = defaultdict(list)
    for number, plan in plans.items():
        for move in plan.moves:
            tasks[move].append(number)
    return [{"name": name, "tasks": tasks[move]} | move.written() for name, move in named(tasks).items()]
