"""Reads the errors of HTTP clients and model SDKs, without importing any of them."""

import contextlib
import math
import re
import time
from email.utils import parsedate_to_datetime
from typing import Literal

from chaos_agents.kit.errors import Refused, Untrusted

Kind = Literal["format", "parameters", "untrusted", "transient", "context", "conduct", "permanent"]

_BROKEN = re.compile("Connect|Timeout|Transport|Network|ClientPayload|URLError|IncompleteRead")
_UNCONNECTED = re.compile("ConnectionRefusedError|ConnectError|ConnectTimeout|ClientConnectorError")
_TOO_LONG = re.compile(r"context[ _](length|window)|prompt is too long|exceeds the maximum number of tokens")


def status_of(error: BaseException) -> int:
    for holder in (error, getattr(error, "response", None)):
        for name in ("status_code", "status", "code"):
            if isinstance(status := getattr(holder, name, None), int) and 100 <= status < 600:
                return status
    return 0


def retry_after_of(error: BaseException) -> float:
    if isinstance(seconds := getattr(error, "retry_after", None), int | float):
        return seconds
    headers = getattr(error, "headers", None) or getattr(getattr(error, "response", None), "headers", None)
    text = str(headers.get("Retry-After", "")) if headers else ""
    with contextlib.suppress(ValueError):
        return max(0.0, float(text)) if math.isfinite(float(text)) else 0.0
    with contextlib.suppress(ValueError):
        return max(0.0, parsedate_to_datetime(text).timestamp() - time.time())
    return 0.0


def is_transient(error: Exception) -> bool:
    if status := status_of(error):
        return status in (408, 429) or (status >= 500 and status != 501)
    return isinstance(error, Refused) or _is_named(error, _BROKEN)


def had_no_effect(error: BaseException) -> bool:
    """Whether a write that ended so has surely not happened."""
    status = status_of(error)
    is_rejected = 400 <= status < 500 and status not in (408, 409, 499)
    return is_rejected or isinstance(error, Refused) or _is_named(error, _UNCONNECTED)


def kind_of(error: Exception) -> Kind:
    if isinstance(error, Untrusted):
        return "untrusted"
    if is_transient(error):
        return "transient"
    return "context" if status_of(error) == 413 or _TOO_LONG.search(str(error).lower()) else "permanent"


def _is_named(error: BaseException, names: re.Pattern[str]) -> bool:
    return any(names.search(kind.__name__) for kind in type(error).__mro__)
