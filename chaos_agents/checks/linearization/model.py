"""Operations on a key whose state is a tuple of tokens, empty at first."""

import time
from dataclasses import dataclass
from typing import Literal

Value = tuple[str, ...]
Verdict = Literal["legal", "illegal", "unknown"]


@dataclass(frozen=True)
class Operation:
    """One call. Its interval is closed: two calls that touch may take effect in either order."""

    id: int
    kind: Literal["get", "put", "append", "cas"]
    start: float
    end: float | None
    """None when the outcome is unknown: it may take effect at any later time, or never."""
    value: tuple[str, ...]
    """What was written, or what a get saw."""
    expected: tuple[str, ...] = ()
    applied: bool = True
    """False for a cas that reported a mismatch."""

    @property
    def mismatched(self) -> bool:
        return self.kind == "cas" and not self.applied

    @property
    def writes(self) -> bool:
        return self.kind != "get" and not self.mismatched

    @property
    def saw(self) -> Value | None:
        """The state that must hold when the operation takes effect, if there is one."""
        if self.kind == "get":
            return self.value
        return self.expected if self.kind == "cas" and self.applied else None


@dataclass(frozen=True)
class Ordering:
    verdict: Verdict
    conflict: tuple[Operation, ...] = ()
    """Operations that cannot be ordered, with every write that they saw: a history that stands alone."""
    core: tuple[Operation, ...] = ()
    """The part of `conflict` to show first.

    It leaves out appends that only filled the list that a read saw, and earlier links of a chain of cas.
    It cannot be ordered wherever those are put, and stays short when they number thousands.
    """


class OutOfTime(Exception):
    pass


def check_time(deadline: float) -> None:
    if time.monotonic() >= deadline:
        raise OutOfTime
