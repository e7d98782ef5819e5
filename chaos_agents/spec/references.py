"""Mistakes that span fields: placeholders and names that lead nowhere, names used twice.

These read the plain data, not the models, so that they are reported along with any other mistake.
"""

import os
from collections.abc import Iterator
from typing import Any

from chaos_agents.base.durations import parse_duration
from chaos_agents.base.errors import suggest
from chaos_agents.base.substitution import fill, names_in
from chaos_agents.checks.conditions import flaw_in
from chaos_agents.spec.campaign import BASELINE
from chaos_agents.spec.load import OPERATION_PLACEHOLDERS, TASK_PLACEHOLDERS
from chaos_agents.spec.local_agents import FROM_ENVIRONMENT
from chaos_agents.spec.yaml_text import Location, Mistake

Entry = tuple[Location, dict[str, Any]]


def campaign_mistakes(data: Any) -> Iterator[Mistake]:
    tasks = _entries(data, (), "spec", "load", "tasks")
    steps = _entries(data, (), "spec", "steps")
    yield from _repeated_names(tasks)
    yield from _repeated_names(steps, reserved=BASELINE)
    for location, task in tasks:
        yield from _task_mistakes(location, task)
    for location, step in steps:
        yield from _repeated_names(_entries(step, location, "faults"))
        yield from _moments_after_the_step(location, step)
    task_names = [str(task.get("name")) for _, task in tasks]
    for check in ("effects", "reconcile"):
        rules = _entries(data, (), "spec", "checks", check, "rules")
        yield from _repeated_names(rules)
        for location, rule in rules:
            for where, name in _texts(rule.get("tasks"), (*location, "tasks")):
                if name not in task_names:
                    yield Mistake(where, f"no such task; {suggest(name, task_names)}")


def local_mistakes(data: Any) -> Iterator[Mistake]:
    processes = _entries(data, (), "processes")
    yield from _repeated_names(processes)
    shared = ["PORT", "python", *(f"services.{process.get('name')}" for _, process in processes)]
    for location, process in processes:
        known = [*shared, *(["config"] if _at(process, "shim", "config") else [])]
        for key in ("command", "env"):
            for where, text in _texts(process.get(key), (*location, key)):
                for variable in FROM_ENVIRONMENT.finditer(text):
                    if variable[2] is None and variable[1] not in os.environ:
                        fix = f"export it, or write $(env.{variable[1]}:-FALLBACK)"
                        yield Mistake(where, f"{variable[1]} is not set; {fix}")
                for name in names_in(FROM_ENVIRONMENT.sub(lambda found: found[2] or "", text)):
                    if name not in known:
                        fix = "add shim.config" if name == "config" else suggest(name, known)
                        yield Mistake(where, f"$({name}) is not defined; {fix}")


def _task_mistakes(location: Location, task: dict[str, Any]) -> Iterator[Mistake]:
    written = OPERATION_PLACEHOLDERS.get(str(_at(task, "operation", "kind")), ())
    cases = _entries(task, location, "cases")
    known = {*TASK_PLACEHOLDERS, *written, *(name for _, case in cases for name in case)}
    used: dict[str, None] = {}
    for key in ("request", "reply", "expect", "operation"):
        for where, text in _texts(task.get(key), (*location, key)):
            for name in names_in(text):
                used[name] = None
                if name not in known:
                    yield Mistake(where, f"$({name}) is not defined; {suggest(name, known)}")
    for name in written:
        if not any(name in names_in(text) for _, text in _texts(task.get("request"), ())):
            yield Mistake((*location, "request"), f"the operation needs $({name}) in its request; add it")
    from_cases = [name for name in used if name in known - {*TASK_PLACEHOLDERS, *written}]
    expectations = _entries(task, location, "expect")
    for where, case in cases or [(location, {})]:
        if lacking := [name for name in from_cases if case.get(name) is None]:
            yield Mistake(where, f"the task uses $({lacking[0]}), which this case lacks; add it")
        else:
            yield from _flawed_expectations(expectations, where, dict.fromkeys(used, "1") | case)


def _flawed_expectations(entries: list[Entry], case: Location, values: dict[str, Any]) -> Iterator[Mistake]:
    for location, expectation in entries:
        for kind, template in expectation.items():
            if template is not None and (flaw := flaw_in(kind, fill(template, values))):
                names = [name for name in names_in(str(template)) if name not in TASK_PLACEHOLDERS]
                yield Mistake((*case, names[0]) if names else (*location, kind), flaw)


def _moments_after_the_step(location: Location, step: dict[str, Any]) -> Iterator[Mistake]:
    for where, text in _texts(step.get("faults"), (*location, "faults")):
        if where[-1] == "at" and where[-3] == "inject":
            try:
                if parse_duration(text) >= parse_duration(step.get("duration")):
                    yield Mistake(where, f"the step ends after {step['duration']}; use an earlier time")
            except ValueError:
                continue  # The models report a bad duration.


def _repeated_names(entries: list[Entry], reserved: str | None = None) -> Iterator[Mistake]:
    taken = [reserved]
    for location, entry in entries:
        if (name := entry.get("name")) is not None and name in taken:
            yield Mistake((*location, "name"), "this name is taken; use another")
        taken.append(name)


def _at(data: Any, *keys: str) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def _entries(data: Any, location: Location, *keys: str) -> list[Entry]:
    items = _at(data, *keys)
    numbered = enumerate(items if isinstance(items, list) else [])
    return [((*location, *keys, index), item) for index, item in numbered if isinstance(item, dict)]


def _texts(data: Any, location: Location) -> Iterator[tuple[Location, str]]:
    if isinstance(data, str):
        yield location, data
    elif isinstance(data, dict | list):
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            if isinstance(key, str) and "$(" in key:
                yield (*location, key), key
            yield from _texts(value, (*location, key))
