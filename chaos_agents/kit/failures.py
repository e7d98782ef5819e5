"""Reads the errors of HTTP clients and model SDKs, without importing any of them."""

import contextlib
import math
import re
import time
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from chaos_agents.kit.errors import Refused, Untrusted

Kind = Literal["format", "parameters", "untrusted", "transient", "context", "conduct", "permanent"]

_BROKEN = re.compile("Connect|Timeout|Transport|Network|ClientPayload|URLError|IncompleteRead")
_TOO_LONG = re.compile(r"context[ _](length|window)|prompt is too long|exceeds the maximum number of tokens")


def status_of(error: object) -> int:
    for holder in (error, getattr(error, "response", None)):
        for name in ("status_code", "status", "code"):
            if isinstance(status := getattr(holder, name, None), int) and 100 <= status < 600:
                return status
    return 0


def request_of(error: BaseException) -> Any:
    # httpx raises where an error has no request.
    with contextlib.suppress(RuntimeError):
        return getattr(error, "request", None) or getattr(error, "request_info", None)
    return None


def _header(holder: object, name: str) -> str:
    headers: Any = getattr(holder, "headers", None)
    pairs = headers.items() if hasattr(headers, "items") else ()
    return next((str(value) for key, value in pairs if str(key).lower() == name), "")


def _reply_header(error: BaseException, name: str) -> str:
    return _header(error, name) or _header(getattr(error, "response", None), name)


def retry_after_of(error: BaseException) -> float:
    if isinstance(seconds := getattr(error, "retry_after", None), int | float):
        return seconds
    for name, in_a_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with contextlib.suppress(ValueError):
            if 0 <= (number := float(_reply_header(error, name))) < math.inf:
                return number / in_a_second
    with contextlib.suppress(ValueError):
        return max(0.0, parsedate_to_datetime(_reply_header(error, "retry-after")).timestamp() - time.time())
    return 0.0


def calls_behind(error: BaseException | None) -> int:
    """How often the request was sent. The SDKs of OpenAI and Anthropic count their retries in a header."""
    retries = _header(request_of(error), "x-stainless-retry-count") if error else ""
    return 1 + int(retries) if retries.isdecimal() else 1


def is_transient(error: Exception) -> bool:
    if status := status_of(error):
        return status in (408, 429) or (status >= 500 and status != 501)
    return isinstance(error, Refused) or is_named(error, _BROKEN)


def kind_of(error: Exception) -> Kind:
    if isinstance(error, Untrusted):
        return "untrusted"
    if is_transient(error) and _reply_header(error, "x-should-retry") != "false":
        return "transient"
    return "context" if status_of(error) == 413 or _TOO_LONG.search(str(error).lower()) else "permanent"


def is_named(error: BaseException, names: re.Pattern[str]) -> bool:
    return any(names.search(kind.__name__) for kind in type(error).__mro__)
