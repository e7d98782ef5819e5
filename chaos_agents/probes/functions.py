"""Probes for plain functions, async or not."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

from chaos_agents.probes.formats import MESSAGES, TOOLS, message, tool_call
from chaos_agents.probes.link import Crossing, cross, cross_async, port_of

F = TypeVar("F", bound=Callable[..., Any])
Plan = tuple[Crossing[Any, Any], Callable[[Any], Any]]


def wrap_tool(function: F, *, name: str | None = None, route: str = TOOLS) -> F:
    """The function with the same signature. `match.tool` is `name`, by default the function's own."""
    signature = inspect.signature(function)
    rest = next((each.name for each in signature.parameters.values() if each.kind == each.VAR_KEYWORD), "")

    def plan(*values: Any, **named: Any) -> Plan:
        given = signature.bind(*values, **named).arguments
        hidden = {each: given.pop(each) for each in ("self", "cls") if each in given}
        given |= given.pop(rest, {})

        def run(arguments: dict[str, Any]) -> Any:
            if arguments is given:
                return function(*values, **named)
            known = {key: value for key, value in arguments.items() if key in signature.parameters}
            bound = inspect.BoundArguments(signature, cast(Any, hidden | known))
            return function(
                *bound.args, **bound.kwargs, **{key: arguments[key] for key in arguments.keys() - known}
            )

        return tool_call(route, name or function.__name__, given), run

    return _wrapped(function, route, plan)


def wrap_agent(function: F, *, name: str | None = None, route: str = MESSAGES) -> F:
    """For an agent that is a function. Its first argument is the message, and `match.path` is /NAME."""
    first = next(iter(inspect.signature(function).parameters))

    def plan(*values: Any, **named: Any) -> Plan:
        def run(content: Any) -> Any:
            return function(content, *values[1:], **named) if values else function(**named | {first: content})

        return message(route, name or function.__name__, values[0] if values else named.get(first)), run

    return _wrapped(function, route, plan)


def _wrapped(function: F, route: str, plan: Callable[..., Plan]) -> F:
    @functools.wraps(function)
    def plainly(*values: Any, **named: Any) -> Any:
        return cross(*plan(*values, **named)) if port_of(route) else function(*values, **named)

    @functools.wraps(function)
    async def awaiting(*values: Any, **named: Any) -> Any:
        return await (cross_async(*plan(*values, **named)) if port_of(route) else function(*values, **named))

    return cast(F, awaiting if inspect.iscoroutinefunction(function) else plainly)
