"""Probes for CrewAI's tools, and for the messages by which its agents delegate and ask."""

import contextlib
import json
from collections.abc import Callable, Generator, Mapping
from contextvars import ContextVar
from typing import Any

from crewai.hooks import (
    register_after_tool_call_hook,
    register_before_tool_call_hook,
    unregister_after_tool_call_hook,
    unregister_before_tool_call_hook,
)

from chaos_agents.probes.formats import MESSAGES, TOOLS, message, tool_call
from chaos_agents.probes.link import Crossing, InjectedError, carry_on, port_of, steps

_BETWEEN_AGENTS = ("delegate_work_to_coworker", "ask_question_to_coworker")

# A stack, since a delegation's tool calls are made while it is open. A blocked call has its result.
_open: ContextVar[tuple[tuple[Any, Generator[Any, Any, Any] | str], ...]] = ContextVar("open", default=())


def install(*, tools: str = TOOLS, messages: str = MESSAGES) -> Callable[[], None]:
    """Registers global hooks, and gives the function that removes them. A message's path is /COWORKER."""

    def before(context: Any) -> bool | None:
        given = context.tool_input
        crossing: Crossing[Mapping[str, Any], Any]
        if context.tool_name in _BETWEEN_AGENTS:
            crossing = message(messages, str(given.get("coworker", "")), dict(given))
        else:
            crossing = tool_call(tools, context.tool_name, dict(given))
        if (port := port_of(crossing.route)) is None:
            return None
        dialogue = steps(crossing, port)
        try:
            arguments = next(dialogue)
        except (StopIteration, ConnectionResetError, InjectedError) as end:
            _open.set((*_open.get(), (given, _text(end.value if isinstance(end, StopIteration) else end))))
            return False
        _open.set((*_open.get(), (given, dialogue)))
        given.clear()
        given.update(arguments)
        return None

    def after(context: Any) -> str | None:
        held = _open.get()
        place = next((n for n, (given, _) in enumerate(held) if given is context.tool_input), None)
        if place is None:
            return None
        _open.set(held[:place])
        if isinstance(dialogue := held[place][1], str):
            return dialogue
        with contextlib.closing(dialogue):
            try:
                return _text(
                    carry_on(dialogue, context.tool_result, lambda again: context.tool.invoke(again))
                )
            except (ConnectionResetError, InjectedError) as error:
                return _text(error)

    def remove() -> None:
        unregister_before_tool_call_hook(before)
        unregister_after_tool_call_hook(after)

    register_before_tool_call_hook(before)
    register_after_tool_call_hook(after)
    return remove


def _text(result: object) -> str:
    """CrewAI swallows a hook's exception, so a failure is put as it puts a tool's own."""
    if isinstance(result, Exception):
        return f"Error executing tool: {result}"
    return result if isinstance(result, str) else json.dumps(result)
