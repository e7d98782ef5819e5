"""Where a fault can strike, and plans that combine such faults."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from chaos_agents.base.matching import Method
from chaos_agents.protocols.stores.catalog import STORES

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
    store: str = ""
    """The protocol of a route to a database or a queue. `method` is then a command, and `path` its target."""

    def __str__(self) -> str:
        call = self.tool or f"{self.method} {self.path}".strip()
        return " ".join(filter(None, (self.agent, self.route and f"→ {self.route}", call)))


@dataclass(frozen=True, order=True)
class FaultTemplate:
    """A fault with its settings."""

    label: str
    kind: str
    family: Family
    settings: str = "{}"
    match: str = "{}"
    """Both as JSON, so that they can be hashed."""
    is_exposure: bool = False

    @classmethod
    def of(
        cls, label: str, kind: str, family: Family, match: object = None, **settings: object
    ) -> "FaultTemplate":
        return cls(label, kind, family, json.dumps(settings), json.dumps(match or {}))


@dataclass(frozen=True, order=True)
class Injection:
    """One fault at one call of a task, or at all calls of a site."""

    site: Site
    place: int
    """Among the task's calls at the site, from 1."""
    template: FaultTemplate

    @property
    def label(self) -> str:
        if self.template.family == "instance":
            return self.template.label
        return f"{self.template.label}, {f'call {self.place}' if self.place else 'every call'}"

    @property
    def victim(self) -> str:
        """A kill strikes the agent, whichever call sets it off."""
        site = self.site
        return site.agent if self.template.family == "instance" else site.tool or site.route or site.agent

    def __str__(self) -> str:
        return f"{self.site}: {self.label}"

    def written(self) -> dict[str, Any]:
        site, template = self.site, self.template
        method = site.method if site.method in get_args(Method) else ""
        match = {
            "agent": site.agent,
            "route": site.route,
            "method": method,
            "path": site.path,
            "tool": site.tool,
        }
        if site.store:
            target = STORES[site.store].target
            match = {"agent": site.agent, "route": site.route, "command": site.method, target: site.path}
        return {
            "match": {name: value for name, value in match.items() if value} | json.loads(template.match),
            **({"calls": {"only": [self.place], "per": "task"}} if self.place else {}),
            "inject": {template.kind: json.loads(template.settings)},
        }


@dataclass(frozen=True)
class Plan:
    """The faults that one task meets."""

    injections: frozenset[Injection]
    kind: str = ""
    """Of task. With none, the plan takes a step of its own, and all its tasks."""
    cases: frozenset[int] = field(default=frozenset(), compare=False)
    """Those in which its calls were seen."""
    cycles: int = 1

    @property
    def is_exposure(self) -> bool:
        return any(injection.template.is_exposure for injection in self.injections)

    @property
    def is_slow(self) -> bool:
        return any(injection.template.family == "silence" for injection in self.injections)

    def suits(self, kind: str, case: int) -> bool:
        return self.kind in ("", kind) and (not self.cases or case in self.cases)


def named(injections: Iterable[Injection]) -> dict[str, Injection]:
    return {
        f"{injection.template.kind}-{number}": injection
        for number, injection in enumerate(sorted(set(injections)), start=1)
    }


def faults_for_all(plan: Plan) -> list[dict[str, Any]]:
    return [{"name": name} | injection.written() for name, injection in named(plan.injections).items()]


def faults_by_task(plans: Mapping[int, Plan]) -> list[dict[str, Any]]:
    """Each injection once, limited to the tasks whose plans hold it."""
    tasks: dict[Injection, list[int]] = defaultdict(list)
    for number, plan in plans.items():
        for injection in plan.injections:
            tasks[injection].append(number)
    return [
        {"name": name, "tasks": tasks[injection]} | injection.written()
        for name, injection in named(tasks).items()
    ]
