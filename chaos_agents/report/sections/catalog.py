"""The report's sections, in their order."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from chaos_agents.checks.judge import Result
from chaos_agents.report.blocks import Block
from chaos_agents.report.sections import explored, faults, repairs, scope, steps, weak_points


class Section(NamedTuple):
    field: str
    """Its data, in `Analysis` or else in `Result`. With none, the section is left out."""
    title: str
    blocks: Callable[[Any], Iterator[Block]] | None = None
    """For the terminal and Markdown. The page shows them too, unless there is a `FIELD.html` here."""


SECTIONS = (
    Section("weak_points", "Weak points", weak_points.blocks),
    Section("explored", "Search", explored.blocks),
    Section("timeline", "Timeline"),
    Section("faults", "Faults", faults.blocks),
    Section("steps", "Steps", steps.blocks),
    Section("repairs", "Repairs", repairs.blocks),
    Section("resources", "Resources"),
    Section("scope", "What was not tested", scope.blocks),
)


def present(result: Result, analysis: object) -> Iterator[tuple[Section, Any]]:
    for section in SECTIONS if analysis else ():
        if data := getattr(analysis if hasattr(analysis, section.field) else result, section.field):
            yield section, data
