"""The W3C trace of the task in hand, which the kit and the probes pass on."""

import contextlib
import re
from collections.abc import Iterator
from contextvars import ContextVar

_TRACEPARENT = re.compile("[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")
current_trace: ContextVar[str] = ContextVar("trace", default="")


@contextlib.contextmanager
def traced(traceparent: str | None) -> Iterator[None]:
    """Around a task, with its request's traceparent header. A missing or invalid one changes nothing."""
    is_valid = traceparent is not None and _TRACEPARENT.fullmatch(traceparent)
    token = current_trace.set(traceparent if traceparent and is_valid else current_trace.get())
    try:
        yield
    finally:
        current_trace.reset(token)


def trace_headers() -> dict[str, str]:
    """For the task's own HTTP calls."""
    return {"traceparent": trace} if (trace := current_trace.get()) else {}
