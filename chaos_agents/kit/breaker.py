"""Stops calling a dependency that is down, and finds out when it is back."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import Literal

from chaos_agents.kit.deadlines import has_timed_out
from chaos_agents.kit.errors import Refused, StepFailed
from chaos_agents.kit.failures import is_transient


class Breaker:
    """Opens after `failures` in a row. Each `seconds` it lets one call through, and closes if that works.

    Only errors that `counts` accepts are failures: by default timeouts, broken connections, 429 and 5xx.
    """

    def __init__(
        self,
        failures: int = 5,
        seconds: float = 10.0,
        *,
        counts: Callable[[Exception], bool] = is_transient,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._limit, self._seconds, self._counts, self._clock = failures, seconds, counts, clock
        self._failures = 0
        self._next_trial: float | None = None
        self._lock = threading.Lock()

    @property
    def state(self) -> Literal["closed", "open"]:
        """Open while calls are refused."""
        return "closed" if self._next_trial is None else "open"

    @contextlib.contextmanager
    def call(self) -> Iterator[None]:
        """Around each call, inside a tool or outside it. Raises Refused while it is open.

        A call that a step's or a task's `seconds` ends is a timeout. Any other cancellation counts
        neither way, so put a timeout of your own inside this block.
        """
        with self._lock:
            is_trial = self._next_trial is not None
            if self._next_trial is not None:
                if (left := self._next_trial - self._clock()) > 0:
                    raise Refused("the dependency keeps failing, so it is left alone for now", left)
                # A trial that never ends must not keep the breaker open for good.
                self._next_trial = self._clock() + self._seconds
        try:
            yield
        except Exception as error:
            cause: BaseException | None = error
            while isinstance(cause, StepFailed) and cause.__cause__:
                cause = cause.__cause__
            self._note(isinstance(cause, Exception) and self._counts(cause), is_trial)
            raise
        except asyncio.CancelledError:
            if has_timed_out():
                self._note(self._counts(TimeoutError()), is_trial)
            raise
        self._note(False, is_trial)

    def _note(self, has_failed: bool, is_trial: bool) -> None:
        with self._lock:
            if self._next_trial is not None and not is_trial:
                return  # It began before the breaker opened, and is old news.
            self._failures = self._failures + 1 if has_failed else 0
            self._next_trial = self._clock() + self._seconds if self._failures >= self._limit else None
