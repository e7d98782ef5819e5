"""The names that a task goes by. Each holds the run and the task's number, so no table is needed."""

import hashlib
import re
import secrets
import string
from collections.abc import Iterable

from chaos_agents.base.draws import draw

UUID = "[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
UUID_OR_HEX = f"(?:{UUID}|[0-9a-fA-F]{{32}})"
_LETTERS = string.ascii_lowercase
_MARKER_DIGITS = 5
FIRST_PAIRED = 3_000_000
"""From this number on, tasks are sent in pairs."""


def new_run_id() -> str:
    return "".join(secrets.choice(_LETTERS) for _ in range(8))


def is_control(task: int) -> bool:
    """Whether this is the task of its pair that shims keep from every fault.

    A draw decides, so that the controls do not fall into step with a round-robin balancer.
    """
    return task >= FIRST_PAIRED and (draw("pair", task // 2) < 0.5) == bool(task % 2)


class TaskNames:
    def __init__(self, run: str) -> None:
        self.run = run
        self._hex = hashlib.sha256(run.encode()).hexdigest()
        self._uuid_head = f"{self._hex[:8]}-{self._hex[8:12]}-4{self._hex[12:15]}-8{self._hex[15:18]}-"
        self._marker = re.compile(f"zq{run}([a-z]{{{_MARKER_DIGITS}}})")
        self._id = re.compile(f"{run}-([0-9]{{7}})")
        self._uuid = re.compile(f"{self._uuid_head}([0-9a-f]{{12}})")
        self._value = re.compile(f"v[0-9]{{7}}{run}")
        self.pattern = "|".join(name.pattern for name in (self._marker, self._id, self._uuid))
        self._any = re.compile(self.pattern)

    def id(self, number: int) -> str:
        return f"{self.run}-{number:07}"

    def uuid(self, number: int) -> str:
        return f"{self._uuid_head}{number:012x}"

    def marker(self, number: int) -> str:
        """Letters only, so that no model or grader takes it for a number."""
        digits = (_LETTERS[number // 26**place % 26] for place in reversed(range(_MARKER_DIGITS)))
        return f"zq{self.run}{''.join(digits)}"

    def value(self, number: int) -> str:
        """What the task writes, where it is an operation on a key."""
        return f"v{number:07}{self.run}"

    def traceparent(self, number: int) -> str:
        return f"00-{self._hex[:24]}{number:08x}-{self._hex[24:40]}-01"

    def from_traceparent(self, header: str) -> int | None:
        if header[3:27] != self._hex[:24] or not re.fullmatch("[0-9a-f]{8}", header[27:35]):
            return None
        return int(header[27:35], 16)

    def markers_in(self, text: str) -> set[int]:
        return set(_numbers(self._marker.findall(text.lower())))

    def tasks_in(self, text: str) -> set[int]:
        """The tasks whose marker, id or uuid the text holds."""
        text = text.lower()
        found = {int(digits, 16) for digits in self._uuid.findall(text)}
        if self.run in text:
            found.update(_numbers(self._marker.findall(text)), map(int, self._id.findall(text)))
        return found

    def strip(self, text: str) -> str:
        """Random letters and digits must not pass for an answer."""
        return self._any.sub("", text) if self.run in text or self._uuid_head in text else text

    def values_in(self, text: str) -> tuple[str, ...]:
        return tuple(self._value.findall(text))


def _numbers(markers: Iterable[str]) -> Iterable[int]:
    for letters in markers:
        number = 0
        for letter in letters:
            number = number * 26 + ord(letter) - ord("a")
        yield number
