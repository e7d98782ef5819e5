"""Tells an agent's language and SDK from the User-Agent of its calls, and how that SDK does a remedy."""

import re
from collections.abc import Iterable
from typing import NamedTuple


class Client(NamedTuple):
    pattern: str
    timeout: str = ""
    """How to give a call a timeout."""
    status: str = ""
    """How to notice an error status, where the client does not raise one by itself."""


# The first that fits counts, so an SDK comes before the HTTP client that it may also name.
_CLIENTS = (
    Client(
        r"^(Async)?(Azure)?(OpenAI|Anthropic)/Python|^Agents/Python", "give the model's client `timeout=`"
    ),
    Client(r"^(Azure)?(OpenAI|Anthropic)/JS", "give the model's client `{ timeout }`"),
    Client(r"\bai-sdk/|^ai/\d", "pass the AI SDK `abortSignal: AbortSignal.timeout(ms)`"),
    Client(r"^python-httpx/", "pass httpx `timeout=`", "call `raise_for_status()`"),
    Client(r"^python-requests/", "pass requests `timeout=`", "call `raise_for_status()`"),
    Client(r"\baiohttp/", "pass aiohttp `timeout=ClientTimeout(total=...)`", "call `raise_for_status()`"),
    Client(r"^(node|undici)$", "pass fetch `signal: AbortSignal.timeout(ms)`", "check `response.ok`"),
    Client(r"^axios/", "pass axios `timeout`"),
)
_UNKNOWN = Client("")
_PYTHON = re.compile(r"(?i)python|^litellm/")


def client_of(user_agent: str) -> Client:
    return next((each for each in _CLIENTS if re.search(each.pattern, user_agent)), _UNKNOWN)


def is_python(user_agents: Iterable[str]) -> bool:
    return any(map(_PYTHON.search, user_agents))
