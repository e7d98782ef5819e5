"""Faults that wait for another fault of their step."""

from collections.abc import Mapping
from typing import Literal

from chaos_agents.base.errors import suggest
from chaos_agents.base.model import Model, Name


class After(Model):
    """Holds the fault back until another has changed something. Its own probability then applies."""

    fault: Name
    """The name of a fault in the same step."""
    scope: Literal["task", "step"] = "task"
    """The other must have hit the same task, or anything in the step. A fault on instances needs `step`."""


def check_chains(waits_for: Mapping[str, str | None]) -> None:
    for name, awaited in waits_for.items():
        if awaited is not None and awaited not in waits_for:
            others = waits_for.keys() - {name}
            raise ValueError(
                f"{name} waits for {awaited}, which is not in this step; {suggest(awaited, others)}"
            )
    for name in waits_for:
        path = [name]
        while (awaited := waits_for[path[-1]]) and awaited not in path:
            path.append(awaited)
        if awaited == name:
            raise ValueError(f"faults wait in a circle ({' after '.join([*path, name])}); remove one `after`")
