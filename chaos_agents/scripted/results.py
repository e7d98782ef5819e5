"""Reads a tool's result: whether it failed, and what it says."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from chaos_agents.base.substitution import as_text
from chaos_agents.grading.admissions import has_error_field
from chaos_agents.protocols.reading import data_in
from chaos_agents.protocols.view import objects
from chaos_agents.scripted.script import Outcome

_FAILURE = re.compile(
    r"(?<!no )(?<!0 )(?:error|exception)\b|\b(?:traceback|fail(?:ed|ure)|could not|couldn't|cannot|unable to"
    r"|unavailable|timed out|timeout|refused|denied|unauthorized|forbidden|not found|invalid"
    r"|terminated|aborted|bad gateway|too many requests|rate limit|connection (?:closed|reset|lost)"
    r"|not valid json|unexpected (?:end|token)|http [45]\d\d)\b",
    re.IGNORECASE,
)
# A failure is named at once. Further on, these words are what a document is about.
_OPENING = 120
_ONLY_A_MESSAGE = frozenset(("detail", "message", "title", "code", "status", "type", "name"))
_WRAPPERS = (["result"], ["output"])
_DEEPEST = 8


@dataclass(frozen=True, slots=True)
class Result:
    tool: str
    content: Any
    """A text, or the data that the text held."""
    outcome: Outcome

    @property
    def text(self) -> str:
        return "" if self.content is None else as_text(self.content)

    def fields(self) -> dict[str, Any]:
        """The values in it by name, the outermost first."""
        found: dict[str, Any] = {}
        pending = [self.content]
        for holder in pending:
            if isinstance(holder, dict):
                found = {k: v for k, v in holder.items() if v is not None} | found
                pending += holder.values()
            elif isinstance(holder, list):
                pending += holder[:1]
        return found

    def in_words(self) -> str:
        return ", ".join(_phrases("", self.content, _DEEPEST)) or self.text


def read_result(tool: str, pieces: list[Any], is_flagged: bool) -> Result:
    """The pieces are the blocks of one result. A format may also flag it as an error."""
    content = pieces[0] if len(pieces) == 1 else "\n".join(map(as_text, pieces))
    for _ in range(_DEEPEST):
        content = content if (data := data_in(content)) is None else data
        is_flagged |= has_error_field(content)
        if (inner := _unwrapped(content)) is content:
            break
        content = inner
    if is_flagged or _tells_of_failure(content):
        return Result(tool, content, "failed")
    is_empty = as_text(content).strip() in ("", '""', "{}", "null", "None", "undefined")
    return Result(tool, content, "empty" if is_empty else "succeeded")


def _unwrapped(content: Any) -> Any:
    """Frameworks pass on MCP's envelope, or its blocks, or put one of their own around a result."""
    if isinstance(content, dict) and list(content) in _WRAPPERS:
        return next(iter(content.values()))
    holder = {"content": content} if isinstance(content, list) else content
    blocks = objects(holder, "content")
    if blocks and all(block.get("type") == "text" for block in blocks):
        return "\n".join(str(block.get("text", "")) for block in blocks)
    return "" if isinstance(content, dict) and content.get("content") == [] else content


def _tells_of_failure(content: Any) -> bool:
    if isinstance(content, dict) and content.keys() <= _ONLY_A_MESSAGE:
        content = " ".join(map(as_text, content.values()))
    return isinstance(content, str) and bool(_FAILURE.search(content[:_OPENING]))


def _phrases(name: str, value: Any, depth: int) -> Iterator[str]:
    if depth and isinstance(value, dict):
        for key, item in value.items():
            yield from _phrases(key, item, depth - 1)
    elif depth and isinstance(value, list):
        for item in value:
            yield from _phrases(name, item, depth - 1)
    elif value is not None:
        yield f"{name}: {as_text(value)}" if name else as_text(value)
