"""Ties calls to a task by the ids that were seen with its name, such as that of its job."""

import re
import uuid

from chaos_agents.base.identity import UUID_OR_HEX

# A UUID with or without dashes, a ULID, or the id of an entry in a Redis stream.
_ID = re.compile(
    rf"(?<![0-9A-Za-z])(?:{UUID_OR_HEX}|0[0-9A-HJKMNP-TV-Z]{{25}}|\d{{13}}-\d{{1,9}})"
    r"(?![0-9A-Za-z])"
)
_SEARCHED = 32 * 1024
_MOST_REMEMBERED = 20_000


def ids_in(text: str) -> set[str]:
    """A UUID gets its usual form, since drivers differ in dashes and case."""
    return {str(uuid.UUID(each)) if len(each) >= 32 else each for each in _ID.findall(text, 0, _SEARCHED)}


class Lineage:
    def __init__(self) -> None:
        self.is_in_use = False
        """Only a shim with a route to a database or a queue looks for ids."""
        self._owners: dict[str, int | None] = {}
        """None for an id that several tasks share, such as a worker's."""

    def learn(self, ids: set[str], task: int) -> None:
        owners = self._owners
        for each in ids:
            # Put last again, so that an id in steady use is never forgotten.
            owners[each] = task if owners.pop(each, task) == task else None
        self._trim()

    def note_stored(self, ids: set[str]) -> None:
        """An id first seen outside any task, such as a customer's or a worker's, may serve any task."""
        for each in ids:
            self._owners.setdefault(each, None)
        self._trim()

    def _trim(self) -> None:
        if len(self._owners) > _MOST_REMEMBERED:
            self._owners = dict(list(self._owners.items())[-_MOST_REMEMBERED // 2 :])

    def tasks_of(self, ids: set[str]) -> set[int]:
        return {task for each in ids if (task := self._owners.get(each)) is not None}
