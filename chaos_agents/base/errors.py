"""The two ways in which a command stops short of a verdict on the agents."""

import difflib
from collections.abc import Iterable
from itertools import islice

# Comparing is slow, and the names may come from a file of any size.
_MOST_COMPARED = 200
_LONGEST_NAME = 100


class BadInput(Exception):
    """Something that the user wrote is wrong. Each argument is one mistake, with its fix."""

    def __str__(self) -> str:
        return "\n".join(self.args)


class CannotRun(Exception):
    """The run cannot go on, through no proven fault of the agents. It ends as inconclusive."""

    def __str__(self) -> str:
        return "\n".join(self.args)


def suggest(word: str, known: Iterable[str]) -> str:
    """The fix for an unknown name: the nearest known one, or else all of them."""
    names = sorted(set(islice(known, _MOST_COMPARED)))
    by_lowercase = {name[:_LONGEST_NAME].lower(): name for name in names}
    if nearest := difflib.get_close_matches(word[:_LONGEST_NAME].lower(), by_lowercase, n=1):
        return f"did you mean {by_lowercase[nearest[0]]}?"
    return f"use one of: {', '.join(names)}" if names else "there are none"
