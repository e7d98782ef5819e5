"""Users' JSONPaths and regexes: checked when they are written, bounded when they run."""

import json
import re
from collections.abc import Callable
from contextvars import ContextVar
from functools import lru_cache
from typing import Annotated, Any

import msgspec
from pydantic import AfterValidator, Field

from chaos_agents.base.regex_size import why_too_large

REGEX_SECONDS = 1.0

_compiles_regexes = ContextVar("compiles regexes", default=True)


def parse_json(text: str | bytes) -> Any:
    """The JSON value of a body, or None where it has none."""
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, ValueError, RecursionError):
        pass  # Python's slower parser also takes NaN, half a surrogate pair and a byte-order mark.
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


@lru_cache(maxsize=256)
def _compile(path: str) -> Callable[[Any], list[Any]]:
    names = path.split(".")
    if names[0] == "$" and all(name.isidentifier() for name in names[1:]):
        # Most paths are plain member names, and judging looks them up for every task.
        return lambda document: _members(document, names[1:])
    import jsonpath  # Most shims never need it, and it costs them memory.

    # A filter may hold a regex.
    if cause := why_too_large(re.sub(r"[\[\]]", " ", path)):
        raise ValueError(cause)
    try:
        compiled = jsonpath.compile(path)
    except jsonpath.JSONPathError as error:
        raise ValueError(f"{error.message}; write a JSONPath such as $.choices[0].text") from None
    except (RecursionError, OverflowError, re.error):
        raise ValueError("it is too deeply nested, or its filter's regex is not valid; simplify it") from None
    # The library would parse a top-level string as a JSON document.
    return lambda document: list(compiled.findall(document)) if isinstance(document, dict | list) else []


def _members(document: Any, names: list[str]) -> list[Any]:
    for name in names:
        if not isinstance(document, dict) or name not in document:
            return []
        document = document[name]
    return [document]


def select(path: str, document: Any) -> list[Any]:
    return _compile(path)(document)


def places(path: str, document: Any) -> list[tuple[Any, str | int]]:
    """The holder and the key of each match below the root."""
    import jsonpath

    found = jsonpath.finditer(path, document)
    unique = {match.parts: (match.parent.obj, match.parts[-1]) for match in found if match.parent}
    return [
        place for _, place in sorted(unique.items(), key=lambda item: [(str(type(p)), p) for p in item[0]])
    ]


def search(pattern: str, text: str) -> bool:
    return first_match(pattern, text) is not None


def first_match(pattern: str, text: str) -> Any:
    """Raises TimeoutError where the pattern backtracks without end, or a saved value has made it unusable."""
    try:
        compiled = _regex(pattern)
    except ValueError as error:
        raise TimeoutError from error
    return compiled.search(text, timeout=REGEX_SECONDS)


@lru_cache(maxsize=128)
def _regex(pattern: str) -> Any:
    import regex

    if cause := why_too_large(pattern):
        raise ValueError(cause)
    try:
        return regex.compile(pattern, cache_pattern=False)
    except RecursionError:
        raise ValueError("its groups nest too deep; flatten it") from None
    except (regex.error, ValueError, KeyError, OverflowError) as error:
        raise ValueError(f"it is no regular expression: {error}") from None


def _valid_path(path: str) -> str:
    if not path.startswith("$"):
        raise ValueError(f"a JSONPath starts with $, as in $.{path.lstrip('.')}")
    _compile(path)
    return path


def leave_regexes_uncompiled() -> None:
    """From now on, this task's models accept any regex."""
    _compiles_regexes.set(False)


def _valid_regex(pattern: str) -> str:
    if _compiles_regexes.get():
        _regex(pattern)
    return pattern


JsonPath = Annotated[str, Field(min_length=1, max_length=512), AfterValidator(_valid_path)]
Regex = Annotated[str, Field(min_length=1, max_length=1024), AfterValidator(_valid_regex)]
