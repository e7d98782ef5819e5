"""Mistakes that span fields: placeholders and names that lead nowhere, names used twice.

These read the plain data, not the models, so that they are reported along with any other mistake.
"""

import os
from collections.abc import Iterator
from typing import Any

from chaos_agents.base.durations import parse_duration
from chaos_agents.base.errors import suggest
from chaos_agents.base.substitution import names_in
from chaos_agents.spec.campaign import BASELINE
from chaos_agents.spec.entries import Entry, at, entries, texts
from chaos_agents.spec.local_agents import FROM_ENVIRONMENT
from chaos_agents.spec.placeholders import task_mistakes
from chaos_agents.spec.yaml_text import Location, Mistake


def campaign_mistakes(data: Any) -> Iterator[Mistake]:
    tasks = entries(data, (), "spec", "load", "tasks")
    steps = entries(data, (), "spec", "steps")
    yield from _repeated_names(tasks)
    yield from _repeated_names(steps, reserved=BASELINE)
    for location, task in tasks:
        yield from task_mistakes(location, task)
    for location, step in steps:
        yield from _repeated_names(entries(step, location, "faults"))
        yield from _moments_after_the_step(location, step)
    task_names = [str(task.get("name")) for _, task in tasks]
    for check in ("effects", "reconcile"):
        rules = entries(data, (), "spec", "checks", check, "rules")
        yield from _repeated_names(rules)
        for location, rule in rules:
            for where, name in texts(rule.get("tasks"), (*location, "tasks")):
                if name not in task_names:
                    yield Mistake(where, f"no such task; {suggest(name, task_names)}")
    step_names = [str(step.get("name")) for _, step in steps]
    for location, threshold in entries(data, (), "spec", "checks", "scores", "thresholds"):
        for where, name in texts(threshold.get("steps"), (*location, "steps")):
            if name not in step_names:
                yield Mistake(where, f"no such step; {suggest(name, step_names)}")


def local_mistakes(data: Any) -> Iterator[Mistake]:
    processes = entries(data, (), "processes")
    services = [*processes, *entries(data, (), "running")]
    yield from _repeated_names(services)
    addresses = {f"services.{service.get('name')}": not service.get("worker") for _, service in services}
    shared = ["python", *(name for name, has_port in addresses.items() if has_port)]
    for location, process in processes:
        known = [*shared, *(["config"] if at(process, "shim", "config") else [])]
        known += [] if process.get("worker") else ["PORT"]
        for key in ("command", "ready", "env"):
            for where, text in texts(process.get(key), (*location, key)):
                for variable in FROM_ENVIRONMENT.finditer(text):
                    if variable[2] is None and variable[1] not in os.environ:
                        fix = f"export it, or write $(env.{variable[1]}:-FALLBACK)"
                        yield Mistake(where, f"{variable[1]} is not set; {fix}")
                for name in names_in(FROM_ENVIRONMENT.sub(lambda found: found[2] or "", text)):
                    if name not in known and not name.startswith("dotenv."):
                        fix = "add shim.config" if name == "config" else suggest(name, known)
                        fix = "a worker listens on no port" if name in ("PORT", *addresses) else fix
                        yield Mistake(where, f"$({name}) is not defined; {fix}")


def _moments_after_the_step(location: Location, step: dict[str, Any]) -> Iterator[Mistake]:
    for where, text in texts(step.get("faults"), (*location, "faults")):
        if where[-1] == "at" and where[-3] == "inject":
            try:
                if parse_duration(text) >= parse_duration(step.get("duration")):
                    yield Mistake(where, f"the step ends after {step['duration']}; use an earlier time")
            except ValueError:
                continue  # The models report a bad duration.


def _repeated_names(named: list[Entry], reserved: str | None = None) -> Iterator[Mistake]:
    taken = [reserved]
    for location, entry in named:
        if (name := entry.get("name")) is not None and name in taken:
            yield Mistake((*location, "name"), "this name is taken; use another")
        taken.append(name)
