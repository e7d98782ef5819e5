"""Calls the user's functions, which may be plain or async."""

import inspect
import logging
from collections.abc import Awaitable, Callable
from typing import Any, TypeAlias, TypeVar, get_type_hints

T = TypeVar("T")
Eventually: TypeAlias = Awaitable[T] | T

log = logging.getLogger("chaos_agents.kit")


async def settled(value: Eventually[T]) -> T:
    return await value if inspect.isawaitable(value) else value


def annotation_of(function: Callable[..., Any], name: str = "return") -> Any:
    """Any, where there is none or it names a type that only the type checker imports."""
    try:
        return get_type_hints(function, include_extras=True).get(name, Any)
    except (NameError, TypeError):
        return Any
