"""Decides which of a namespace's runs must go, or stop, for it to stay within its quota."""

from collections.abc import Collection
from typing import NamedTuple


class RunUsage(NamedTuple):
    key: str
    size: int
    changed: float


def surplus(runs: Collection[RunUsage], live: Collection[str], quota: int) -> list[str]:
    """Finished runs go first, the oldest first. Where that is not enough, the largest live one is named."""
    excess, chosen = sum(run.size for run in runs) - quota, []
    for run in sorted((run for run in runs if run.key not in live), key=lambda run: run.changed):
        if excess > 0:
            chosen.append(run.key)
            excess -= run.size
    if excess > 0:
        chosen.append(max((run for run in runs if run.key in live), key=lambda run: run.size).key)
    return chosen
