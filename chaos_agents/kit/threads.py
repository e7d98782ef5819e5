"""Keeps a task's steps in that task where they are reached through a thread pool or a new thread.

Unlike `asyncio.to_thread`, those drop context variables, so a write there would go unrecorded.
"""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context, ContextVar, copy_context
from typing import Any
from weakref import WeakKeyDictionary

from chaos_agents.kit.ledger import current_key, current_path
from chaos_agents.kit.task import current_task
from chaos_agents.kit.trace import current_trace

_Values = dict[ContextVar[Any], Any]

_CARRIED: tuple[ContextVar[Any], ...] = (current_task, current_path, current_key, current_trace)
_at_start: WeakKeyDictionary[threading.Thread, _Values] = WeakKeyDictionary()


@functools.cache
def follow_into_threads() -> None:
    """Wraps `ThreadPoolExecutor.submit` and `Thread.start`, once. Outside a task, nothing changes."""
    pools: Any = ThreadPoolExecutor
    threads: Any = threading.Thread
    submit, start = pools.submit, threads.start

    @functools.wraps(submit)
    def submit_in_task(
        pool: ThreadPoolExecutor, work: Callable[..., Any], /, *more: Any, **named: Any
    ) -> Any:
        if not (values := _carried()):
            return submit(pool, work, *more, **named)

        def work_in_task() -> Any:
            with _set(values):
                return work(*more, **named)

        # A worker that the pool starts now will serve other tasks too.
        return Context().run(submit, pool, work_in_task)

    @functools.wraps(start)
    def start_in_task(thread: threading.Thread) -> None:
        if values := _carried():
            _at_start[thread] = values
        start(thread)

    pools.submit, threads.start = submit_in_task, start_in_task


def task_of_thread() -> contextlib.AbstractContextManager[None]:
    """Enters the task that started this thread, unless it has ended: a worker may outlive it."""
    values = _at_start.get(threading.current_thread(), {})
    is_lent = values and current_task.get() is None and not values[current_task].has_ended
    return _set(values if is_lent else {})


def _carried() -> _Values:
    with task_of_thread():
        context = copy_context()
    return {each: context[each] for each in _CARRIED if each in context} if context.get(current_task) else {}


@contextlib.contextmanager
def _set(values: _Values) -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        for variable, value in values.items():
            undo.callback(variable.reset, variable.set(value))
        yield
