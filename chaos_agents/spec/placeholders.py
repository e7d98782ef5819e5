"""Where a task uses its placeholders, and the mistakes in that. It reads the task's plain data."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from chaos_agents.base.errors import suggest
from chaos_agents.base.regex_size import why_too_large
from chaos_agents.base.substitution import fill, fill_text, names_in
from chaos_agents.grading.conditions import flaw_in
from chaos_agents.spec.entries import Entry, at, entries, texts
from chaos_agents.spec.load import OPERATION_PLACEHOLDERS, TASK_PLACEHOLDERS
from chaos_agents.spec.yaml_text import Location, Mistake

_MOST_USES = 2000
_MOST_FILLS = 500_000
_LARGEST_TASK = 8 * 2**20
_LARGEST_TASKS = 64 * 2**20


class Use(NamedTuple):
    location: Location
    name: str
    is_whole: bool
    """The placeholder is all of its text, so it takes the type of its value."""
    saved: frozenset[str]
    """The names that have been saved by then."""


def _exchanges(location: Location, task: dict[str, Any]) -> list[Entry]:
    return [*entries(task, location, "before"), *(entries(task, location, "turns") or [(location, task)])]


def _saves(exchange: dict[str, Any]) -> list[str]:
    return list(save) if isinstance(save := exchange.get("save"), dict) else []


def uses_in(location: Location, task: dict[str, Any]) -> list[Use]:
    uses: list[Use] = []

    def note(holder: Entry, keys: tuple[str, ...], saved: frozenset[str]) -> None:
        for key in keys:
            for where, text in texts(holder[1].get(key), (*holder[0], key)):
                uses.extend(Use(where, name, text == f"$({name})", saved) for name in names_in(text))

    saved: frozenset[str] = frozenset()
    note((location, task), ("operation",), saved)
    for index, exchange in enumerate(_exchanges(location, task)):
        if index == len(entries(task, location, "before")):
            note((location, task), ("openai", "a2a", *(("reply",) if task.get("turns") else ())), saved)
        note(exchange, ("request", "say", "reply"), saved)
        saved |= set(_saves(exchange[1]))
        note(exchange, ("poll", "expect"), saved)
    if task.get("turns"):
        note((location, task), ("expect",), saved)
    return uses


def _built_in(task: dict[str, Any]) -> set[str]:
    return {*TASK_PLACEHOLDERS, *OPERATION_PLACEHOLDERS.get(str(at(task, "operation", "kind")), ())}


def uses_of_cases(location: Location, task: dict[str, Any]) -> list[Use]:
    """Those that only a case can fill."""
    others = _built_in(task).union(*(_saves(exchange) for _, exchange in _exchanges(location, task)))
    return [use for use in uses_in(location, task) if use.name not in others]


def too_much_to_fill(uses: list[Use], cases: list[dict[str, Any]]) -> str:
    """A small file can stand for a huge task, where many placeholders repeat a long value."""
    if len(uses) > _MOST_USES:
        return f"the task has {len(uses):,} placeholders; use at most {_MOST_USES:,}"
    if len(uses) * len(cases) > _MOST_FILLS:
        return f"its cases fill over {_MOST_FILLS:,} placeholders in all; use fewer of either"
    counts = Counter(use.name for use in uses)
    sizes = [sum(counts[name] * len(str(case[name])) for name in counts.keys() & case) for case in cases]
    if max(sizes, default=0) > _LARGEST_TASK or sum(sizes) > _LARGEST_TASKS:
        return "filled in, a case makes over 8 MiB of text or all make over 64 MiB; repeat long values less"
    return ""


def task_mistakes(location: Location, task: dict[str, Any]) -> Iterator[Mistake]:
    cases, uses = entries(task, location, "cases"), uses_in(location, task)
    if cause := too_much_to_fill(uses, [case for _, case in cases]):
        yield Mistake(location, cause)
        return
    in_cases = {name for _, case in cases for name in case}
    known, saved = _built_in(task) | in_cases, set()
    for where, exchange in _exchanges(location, task):
        for name in _saves(exchange):
            saved.add(name)
            if name in known or name.startswith(("task.", "run.")):
                yield Mistake((*where, "save", name), "this name is taken; use another")
    for use in uses:
        if _is_taken_as_written(use.location[len(location) :]):
            yield Mistake(use.location, f"$({use.name}) is not filled in here; write it out")
        elif use.name in use.saved:
            yield from _misuse_of_saved(use)
        elif use.name in saved:
            yield Mistake(use.location, f"$({use.name}) is not saved yet here; save it in an earlier request")
        elif use.name not in known and not task.get("casesFrom"):
            yield Mistake(use.location, f"$({use.name}) is not defined; {suggest(use.name, known | saved)}")
    sent = {use.name for use in uses if {"request", "say"} & set(use.location)}
    for name in OPERATION_PLACEHOLDERS.get(str(at(task, "operation", "kind")), ()):
        if name not in sent:
            yield Mistake((*location, "request"), f"the operation needs $({name}) in its request; add it")
    if task.get("casesFrom"):
        yield from _idle_settings(location, task)
    yield from case_mistakes(location, task, cases or [(location, {})], in_cases)


def _is_taken_as_written(within_task: Location) -> bool:
    """How a reply is read is the same for every case."""
    is_own_data = {"json", "options", "headers", "equals", "in"} & set(within_task)
    return within_task[-1] in ("at", "answerAt", "event", "endsWith") and not is_own_data


def _idle_settings(location: Location, task: dict[str, Any]) -> Iterator[Mistake]:
    names = {use.name for use in uses_of_cases(location, task)}
    if not names:
        yield Mistake(
            (*location, "casesFrom"), "the task uses none of its values; write $(COLUMN) in a request"
        )
    for where, name in texts(at(task, "casesFrom", "text"), (*location, "casesFrom", "text")):
        if names and name not in names:
            yield Mistake(where, f"the task uses no such column; {suggest(name, names)}")


def _misuse_of_saved(use: Use) -> Iterator[Mistake]:
    if use.location[-2:-1] == ("headers",) and str(use.location[-1]).lower() == "host":
        yield Mistake(use.location, "a reply must not choose the host; write it out")
    elif use.location[-3:-2] == ("expect",) and use.location[-1] in ("tool", "judge"):
        yield Mistake(
            use.location, f"a reply must not choose what `{use.location[-1]}` expects; write it out"
        )


def case_mistakes(
    location: Location, task: dict[str, Any], cases: list[Entry], names: set[str]
) -> Iterator[Mistake]:
    """`names` are those that the cases are meant to have."""
    used = dict.fromkeys((use.name for use in uses_in(location, task)), "1")
    holders = [(location, task), *entries(task, location, "turns")]
    expectations = [entry for where, holder in holders for entry in entries(holder, where, "expect")]
    # One that no case fills is the same for all of them.
    varying = [entry for entry in expectations if names.intersection(names_in(str(entry[1])))]
    for place, (where, case) in enumerate(cases):
        if lacking := [name for name in used if name in names and case.get(name) is None]:
            yield Mistake(where, f"the task uses $({lacking[0]}), which this case lacks; add it")
        else:
            yield from _flawed_expectations(varying if place else expectations, where, used | case, names)


def _flawed_expectations(
    expectations: list[Entry], case: Location, values: dict[str, Any], in_cases: set[str]
) -> Iterator[Mistake]:
    for location, expectation in expectations:
        for kind, template in expectation.items():
            if template is not None and (flaw := _flaw_when_filled(kind, template, values)):
                names = [name for name in names_in(str(template)) if name in in_cases]
                yield Mistake((*case, names[0]) if names else (*location, kind), flaw)


def _flaw_when_filled(kind: str, template: Any, values: dict[str, Any]) -> str | None:
    if kind == "regex" and isinstance(template, str) and "{$(" in template:
        return why_too_large(fill_text(template, values, re.escape))
    return flaw_in(kind, fill(template, values))
