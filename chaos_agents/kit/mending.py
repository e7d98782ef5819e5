"""Repairs of form that provably leave the meaning alone."""

import inspect
import json
import re
import typing
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from chaos_agents.kit.errors import describe
from chaos_agents.kit.replies import member

# A string, a bracket or a bare word: all but commas, colons and spaces.
_WORD = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[][{}]|[^][{}\s,:]+""")
_LITERALS = {"None": "null", "True": "true", "False": "false"}


def mend_json(text: str, repair: Callable[[str], str] | None = None) -> str:
    """Takes JSON out of a fence or of prose. `repair` may then change its punctuation, and nothing else.

    JSON that was cut off stays broken: closing it would turn half of 1250 into 12.
    """
    opening = re.search(r"[{\[]", text)
    inner = text[opening.start() : max(text.rfind("}"), text.rfind("]")) + 1] if opening else ""
    rest = text[opening.start() :] if opening else ""
    if not inner or any(rest.count(left) != rest.count(right) for left, right in ("{}", "[]")):
        return text
    if _words_in_json(inner) is not None:
        return inner
    repaired = repair(inner) if repair else ""
    return repaired if _words_in_json(repaired) == _words(inner) else text


def _words(text: str) -> list[str]:
    return list(map(_in_json, _WORD.findall(text)))


def _in_json(word: str) -> str:
    if word in _LITERALS or word in _LITERALS.values():
        return _LITERALS.get(word, word)
    if word[0] == "'":
        return f'"{word[1:-1]}"'
    return f'"{word}"' if word.isidentifier() else word


def _words_in_json(text: str) -> list[str] | None:
    try:
        return _words(json.dumps(json.loads(text), ensure_ascii=False))
    except (ValueError, RecursionError):
        return None


class Parameters:
    """A function's parameters, with the types that its annotations give them."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        every = inspect.signature(function).parameters.values()
        if any(each.kind in (each.POSITIONAL_ONLY, each.VAR_POSITIONAL) for each in every):
            raise TypeError(f"{function!r} has parameters that cannot be given by name; give each a name")
        self._named = {each.name: each for each in every if each.kind != each.VAR_KEYWORD}
        self._takes_more = len(self._named) < len(every)

    def by_name(self, values: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Any]:
        first = dict(zip(self._named, values, strict=False))
        if len(first) < len(values) or first.keys() & named.keys():
            raise TypeError(f"{self._function!r} got too many arguments")
        return first | dict(named)

    def flaw_in(self, arguments: Mapping[str, Any]) -> str:
        try:
            self._model.model_validate(arguments, strict=True)
        except ValidationError as error:
            return describe(error)
        return ""

    def mended(self, arguments: Mapping[str, Any]) -> dict[str, Any] | None:
        """With names in the right case, and values such as "3" in the right type. Nothing is dropped."""
        names = {_plain(name): name for name in self._named}
        renamed = {
            name if name in self._named else names.get(_plain(name), name): value
            for name, value in arguments.items()
        }
        try:
            valid = self._model.model_validate(renamed)
        except ValidationError:
            return None
        typed = {name: getattr(valid, f"p{place}") for place, name in enumerate(self._named)}
        is_whole = len(renamed) == len(arguments)
        return {name: typed.get(name, value) for name, value in renamed.items()} if is_whole else None

    @cached_property
    def _model(self) -> type[BaseModel]:
        try:
            hints = typing.get_type_hints(self._function, include_extras=True)
        except (NameError, TypeError):
            hints = {}  # A type that is imported only for the type checker.
        # By alias, since a parameter may be called json or copy.
        fields: dict[str, Any] = {
            f"p{place}": (
                _checkable(hints.get(name, Any)),
                Field(... if each.default is each.empty else None, alias=name),
            )
            for place, (name, each) in enumerate(self._named.items())
        }
        config = ConfigDict(arbitrary_types_allowed=True, extra="allow" if self._takes_more else "forbid")
        return create_model("Parameters", __config__=config, **fields)


def _checkable(hint: Any) -> Any:
    """Pydantic cannot check a Protocol, nor before Python 3.12 the standard TypedDict."""
    try:
        create_model("Trial", __config__=ConfigDict(arbitrary_types_allowed=True), value=(hint, ...))
    except Exception:
        return Any
    return hint


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


def instructions(messages: Sequence[Any]) -> list[Any]:
    """What the system and the user said. No repair may take any of it away."""
    return [each for each in messages if _role(each) in ("system", "developer", "user", "human")]


def without_old_turns(messages: Sequence[Any]) -> list[Any]:
    """Drops the older half of the model's turns, each with its tool results. The latest always stays."""
    starts = [place for place, each in enumerate(messages) if _role(each) in ("assistant", "ai")]
    cut = starts[len(starts) // 2] if starts else 0
    return [*instructions(messages[:cut]), *messages[cut:]]


def _role(message: Any) -> Any:
    content = member(message, "content")
    if isinstance(content, list) and any(member(block, "type") == "tool_result" for block in content):
        return "tool"  # Anthropic sends results as the user.
    return member(message, "role") or member(message, "type")
