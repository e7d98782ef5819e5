"""How well an agent's tasks went, by its own account."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol


class Ending(Protocol):
    @property
    def status(self) -> str: ...
    @property
    def repairs(self) -> int: ...
    @property
    def seconds(self) -> float: ...
    @property
    def tokens(self) -> int: ...
    @property
    def repair_tokens(self) -> int: ...


@dataclass(frozen=True)
class Figures:
    """Rates are shares of all tasks, unless they say otherwise. None stands for a share of nothing."""

    tasks: int
    success: float
    first_pass: float
    """Succeeded with no repair."""
    after_repair: float | None
    """Of the tasks that had a repair, those that succeeded."""
    repairs_per_task: float
    hand_over: float
    p50_seconds: float
    p95_seconds: float
    token_overhead: float | None
    """The tokens of repeated model calls, over those of first calls."""


def figures(endings: Iterable[Ending]) -> Figures | None:
    ended = list(endings)
    if not (total := len(ended)):
        return None
    repaired = [each.status == "success" for each in ended if each.repairs]
    successes = sum(each.status == "success" for each in ended)
    seconds = sorted(each.seconds for each in ended)
    extra = sum(each.repair_tokens for each in ended)
    first = sum(each.tokens for each in ended) - extra
    return Figures(
        tasks=total,
        success=successes / total,
        first_pass=(successes - sum(repaired)) / total,
        after_repair=sum(repaired) / len(repaired) if repaired else None,
        repairs_per_task=sum(each.repairs for each in ended) / total,
        hand_over=sum(each.status == "manual" for each in ended) / total,
        p50_seconds=seconds[math.ceil(total * 0.5) - 1],
        p95_seconds=seconds[math.ceil(total * 0.95) - 1],
        token_overhead=extra / first if first > 0 else None,
    )
