"""Tells whether two values are the same, also across processes. Where it cannot tell, they are not.

JSON will not do for this: it hides secrets, classes, and whatever an object's repr leaves out.
"""

import asyncio
import hashlib
import json
import logging
import threading
import uuid
from collections.abc import Mapping, Set
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from chaos_agents.kit.breaker import Breaker
from chaos_agents.kit.data import fields_of, plain
from chaos_agents.kit.intake import Intake
from chaos_agents.kit.tracking import Tracker

_SPELLED_OUT = (str, int, float, bytes, Decimal, date, time, timedelta, uuid.UUID, PurePath)
# Their state says nothing of what is written, or where.
_MACHINERY = (
    *(asyncio.Lock, asyncio.Semaphore, asyncio.Event, asyncio.Condition, logging.Logger),
    *(type(threading.Lock()), type(threading.RLock()), Breaker, Intake, Tracker),
)
_CLIENTS = ("httpx", "httpx2", "aiohttp", "requests", "openai", "anthropic")
# Where a client sends, and as whom. The rest of it is connections.
_CLIENT_SETTINGS = (
    *("base_url", "_base_url", "params", "headers", "default_headers", "default_query"),
    *("auth", "cookies", "api_key", "auth_token"),
)
_MOST_OBJECTS = 50_000

Unread = dict[int, tuple[object, str]]
"""Names for the objects that cannot be read, by their id. Each is held, so that its id stays its own."""


class Fingerprint(NamedTuple):
    text: str
    """JSON, with a hash for each named value."""
    in_format_1: str | None
    """What a table of format 1 has for it. None where that would hide a difference."""

    @classmethod
    def of(
        cls, task: str, values: Mapping[str, object], in_format_1: str, unread: Unread | None = None
    ) -> "Fingerprint":
        """With `unread`, an object that cannot be read is at least the same as itself."""
        reader, hashes = _Reader({} if unread is None else unread), {}
        for name, value in values.items():
            hashes[name] = hashlib.sha256(json.dumps([task, reader.whole(value)]).encode()).hexdigest()[:32]
        return cls(json.dumps(hashes, sort_keys=True), in_format_1 if reader.is_plain else None)

    def matches(self, stored: str) -> bool:
        return stored in (self.text, self.in_format_1)

    def differences(self, stored: str) -> list[str]:
        """The names of the values that are not those of a stored fingerprint."""
        mine, theirs = json.loads(self.text), json.loads(stored) if stored.startswith("{") else {}
        return sorted(name for name in mine | theirs if mine.get(name) != theirs.get(name))


class _Reader:
    def __init__(self, unread: Unread) -> None:
        self._unread = unread
        self._enclosing: list[int] = []
        self._objects = 0
        self.is_plain = True

    def whole(self, value: object) -> Any:
        try:
            return self._read(value)
        except Exception:
            self.is_plain = False
            return ["unread", self._unread.setdefault(id(value), (value, uuid.uuid4().hex))[1]]

    def _read(self, value: Any) -> Any:
        if value is None or type(value) in (str, int, float, bool):
            return value
        if id(value) in self._enclosing:
            return ["enclosing", self._enclosing.index(id(value))]
        self._enclosing.append(id(value))
        try:
            return [type(value).__name__, self._content(value)]
        finally:
            self._enclosing.pop()

    def _content(self, value: Any) -> Any:
        if isinstance(value, Enum):
            return self._read(value.value)
        if isinstance(value, _SPELLED_OUT):
            own = None if isinstance(value, PurePath) else getattr(value, "__dict__", None)
            return [plain(value), str(getattr(getattr(value, "tzinfo", None), "key", "")), self._read(own)]
        if type(value) in (list, tuple):
            return list(map(self._read, value))
        if type(value) in (set, frozenset):
            return sorted(map(self._read, value), key=json.dumps)
        if type(value) is dict:
            pairs = [[self._read(key), self._read(each)] for key, each in value.items()]
            return sorted(pairs, key=lambda pair: json.dumps(pair[0]))
        self._objects += 1
        if self._objects > _MOST_OBJECTS:
            raise OverflowError
        self.is_plain = self.is_plain and _shows_in_json(value)
        return self._read(_state_of(value))


def _shows_in_json(value: object) -> bool:
    if isinstance(value, Mapping | Set | list | tuple | type) or fields_of(value) is not None:
        return True
    if hasattr(value, "get_secret_value") or hasattr(value, "__next__"):
        return False
    return to_jsonable_python(value, fallback=lambda _: None) is not None


def _state_of(value: Any) -> Any:
    """Raises where it has none that can be read, as for a socket or a generator."""
    if isinstance(value, _MACHINERY):
        return None
    if isinstance(value, type | ModuleType):
        return value.__name__
    if isinstance(value, MethodType | BuiltinFunctionType):
        return [value.__name__, value.__self__]
    if isinstance(value, FunctionType):
        code, cells = value.__code__, [cell.cell_contents for cell in value.__closure__ or ()]
        line = code.co_firstlineno if code.co_name == "<lambda>" else 0
        return [value.__qualname__, line, value.__defaults__, value.__kwdefaults__, cells]
    if type(value).__module__.partition(".")[0] in _CLIENTS:
        if hasattr(value, "request") and callable(value.request):
            settings = [getattr(value, name, None) for name in _CLIENT_SETTINGS]
            return [settings, [(each.key, each.value) for each in getattr(value, "cookie_jar", ())]]
        if isinstance(value, Mapping):
            return list(getattr(value, "multi_items", value.items)())
    if type(value).__module__.partition(".")[0] == "yarl":  # Its state is a cache.
        return str(value)
    # What `copy` would build it from. The last two are iterators over a container's members.
    if isinstance(recipe := value.__reduce_ex__(4), str):
        return recipe
    _, arguments, state, members, pairs = (*recipe, None, None, None)[:5]
    return [arguments, state, list(members or ()), list(pairs or ())]
