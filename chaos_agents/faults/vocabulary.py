"""The values that healthy calls carry, from which a plausible corruption is chosen."""

import re
from collections.abc import Iterable, Iterator

from chaos_agents.base.credentials import is_credential
from chaos_agents.base.identity import TaskNames

_MOST_FIELDS = 256
_MOST_VALUES = 16
_TECHNICAL = re.compile(
    r"(^|[_-])(id|uuid|key|hash|url|cursor|at|time|timestamp)$|[a-z](Id|At|Key|Url|Time)$"
)
_ENTITY = re.compile(r"\w[\w .,&'-]{0,58}\w")


class Vocabulary:
    def __init__(self, names: TaskNames) -> None:
        self._names = names
        self._values: dict[str, set[str]] = {}

    def learn(self, fields: Iterable[tuple[object, object]]) -> None:
        for name, value in fields:
            if isinstance(name, str) and isinstance(value, str) and self._is_entity(name, value):
                if len(self._values) < _MOST_FIELDS:
                    self._values.setdefault(name, set())
                if len(known := self._values.get(name, set())) < _MOST_VALUES:
                    known.add(value)

    def confusions(self, text: str) -> Iterator[tuple[str, str]]:
        """Each known value that the text holds as a whole word, with each other value of its field."""
        for _, values in sorted(self._values.items()):
            for old in sorted(values):
                if old in text and re.search(rf"(?<!\w){re.escape(old)}(?!\w)", text):
                    yield from ((old, new) for new in sorted(values) if new != old)

    def pairs(self) -> Iterator[tuple[str, str, str]]:
        """Each field that has several values, with the first two of them."""
        for name, values in sorted(self._values.items()):
            if len(values) > 1:
                one, other, *_ = sorted(values)
                yield name, one, other

    def _is_entity(self, name: str, value: str) -> bool:
        is_technical = _TECHNICAL.search(name) or is_credential(name)
        return not is_technical and bool(_ENTITY.fullmatch(value)) and self._names.strip(value) == value
