"""The states that a history can tell apart, as a trie of the values that it compares against."""

from collections.abc import Iterable

from chaos_agents.checks.linearization.model import Value, check_time

UNSEEN = 0
"""Every state that no compared value starts with. They act alike, so they count as one."""
EMPTY = 1


class States:
    """Numbers each prefix of the given values. A parent's number is lower than its children's."""

    def __init__(self, values: Iterable[Value], deadline: float) -> None:
        self.parent = [UNSEEN, UNSEEN]
        self.token = ["", ""]
        self._child: dict[tuple[int, str], int] = {}
        # Reads of a growing list repeat each other. In sorted order only the new tail needs a walk.
        self._whole: dict[Value, int] = {(): EMPTY}
        path: list[Value] = [()]
        for value in sorted(values):
            check_time(deadline)
            while value[: len(path[-1])] != path[-1]:
                path.pop()
            state = self._whole[path[-1]]
            for token in value[len(path[-1]) :]:
                state = self._grow(state, token)
            self._whole[value] = state
            path.append(value)

    def __len__(self) -> int:
        return len(self.parent)

    def of(self, value: Value) -> int:
        return self._whole.get(value) or self.extend(EMPTY, value)

    def extend(self, state: int, tokens: Value) -> int:
        for token in tokens:
            state = self._child.get((state, token), UNSEEN)
        return state

    def _grow(self, state: int, token: str) -> int:
        child = self._child.setdefault((state, token), len(self))
        if child == len(self):
            self.parent.append(state)
            self.token.append(token)
        return child
