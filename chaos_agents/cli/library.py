"""The library of faults, as `chaos-agents faults` prints it."""

import inspect
import textwrap
from collections.abc import Iterator
from typing import get_args

import yaml

from chaos_agents.base.errors import BadInput, suggest
from chaos_agents.faults.catalog import Inject
from chaos_agents.faults.custom import installed
from chaos_agents.faults.interfaces import Fault

_WIDTH = 100


def built_in() -> dict[str, type[Fault]]:
    kinds = {
        field.alias or name: get_args(field.annotation)[0] for name, field in Inject.model_fields.items()
    }
    return {name: kind for name, kind in kinds.items() if issubclass(kind, Fault)}


def listing() -> Iterator[str]:
    for name, kind in built_in().items():
        yield from _entry(name, kind)
    for name, point in installed().items():
        yield f"{name}\n  Your own fault, {point.value}.\n{_example('custom', {'name': name})}\n"
    yield "`chaos-agents faults NAME` shows a fault's settings."


def description(name: str) -> Iterator[str]:
    kinds = built_in()
    if name not in kinds:
        raise BadInput(f"No built-in fault is named {name}; {suggest(name, kinds)}")
    yield from _entry(name, kinds[name])
    for attribute, field in kinds[name].model_fields.items():
        default = "" if field.is_required() or field.default is None else f" Default: {_flow(field.default)}"
        choices = [choice for choice in get_args(field.annotation) if isinstance(choice, str)]
        meaning = field.description or inspect.getdoc(get_args(field.annotation)[0]) or ""
        among = f" One of {', '.join(choices)}." if choices else ""
        yield _paragraph(f"{field.alias or attribute}: {meaning}{among}{default}", hanging="  ")


def _entry(name: str, kind: type[Fault]) -> Iterator[str]:
    needs = sorted(kind.model_validate(kind.example).needs())
    wiring = f" This example needs {' and '.join(needs)} in the wiring." if needs else ""
    yield f"{name}\n{_paragraph(f'{inspect.getdoc(kind)}{wiring}')}\n{_example(name, kind.example)}\n"


def _example(name: str, settings: object) -> str:
    return f"    inject: {_flow({name: settings})}"


def _flow(value: object) -> str:
    return yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=10_000).strip()[1:-1]


def _paragraph(text: str, hanging: str = "") -> str:
    return textwrap.fill(
        " ".join(text.split()), _WIDTH, initial_indent="  ", subsequent_indent=f"  {hanging}"
    )
