"""Keeps a task's steps in that task where they are reached through `loop.run_in_executor`.

Unlike `asyncio.to_thread`, it drops context variables, so a write there would go unrecorded.
"""

import asyncio
import contextlib
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextvars import Context, ContextVar
from typing import Any

from chaos_agents.kit.ledger import current_key, current_path
from chaos_agents.kit.task import current_task
from chaos_agents.kit.trace import current_trace

_CARRIED: tuple[ContextVar[Any], ...] = (current_task, current_path, current_key, current_trace)


class _Carrying:
    def __init__(self, run_in_executor: Callable[..., Any]) -> None:
        self._run_in_executor = run_in_executor

    def __call__(self, executor: Executor | None, func: Callable[..., Any], *arguments: Any) -> Any:
        if current_task.get() is None or not isinstance(executor, ThreadPoolExecutor | None):
            return self._run_in_executor(executor, func, *arguments)
        context = Context()
        for variable in _CARRIED:
            with contextlib.suppress(LookupError):
                context.run(variable.set, variable.get())
        return self._run_in_executor(executor, context.run, func, *arguments)


def follow_into_threads() -> None:
    """Wraps the running loop's method, once. Calls from outside a task pass unchanged."""
    loop: Any = asyncio.get_running_loop()
    if not isinstance(loop.run_in_executor, _Carrying):
        loop.run_in_executor = _Carrying(loop.run_in_executor)
