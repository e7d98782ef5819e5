"""Calls the user's functions, which may be plain or async."""

import inspect
import logging
from collections.abc import Awaitable
from typing import TypeAlias, TypeVar

T = TypeVar("T")
Eventually: TypeAlias = Awaitable[T] | T

log = logging.getLogger("chaos_agents.kit")


async def settled(value: Eventually[T]) -> T:
    return await value if inspect.isawaitable(value) else value
