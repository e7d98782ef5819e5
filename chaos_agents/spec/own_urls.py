"""Decides which routes by variable leave the agent its own URL.

A loopback URL reaches the shim from any client, and the forward proxy only from those that follow the proxy
variables. So the URL is kept only for clients that cannot work with another: AWS's sign its host, Azure's
send a token only over HTTPS, and MCP's OAuth binds a token to it.
"""

import re
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import urlsplit

from chaos_agents.spec.wiring import Route, Wiring, is_http_url

W = TypeVar("W", bound=Wiring)

AWS_KEY_VARIABLES = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")

_CLOUD_VARIABLE = re.compile(r"AWS_|.*BEDROCK|(?!AZURE_OPENAI_ENDPOINT$).*AZURE")
_AWS_HOST = re.compile(r"\.(amazonaws\.com(\.cn)?|(api|on)\.aws)$")
_AZURE_HOST = re.compile(r"\.(azure\.(com|net|us|cn)|windows\.net|azconfig\.io|cognitive\.microsoft\.com)$")


def with_urls_kept(wiring: W, url_of: Callable[[str], str | None], is_python: bool = False) -> W:
    """Fills in `keep_url`. `url_of` gives a variable's value: empty where unset, and None where unseen."""
    routes = dict(wiring.routes)
    for name, route in routes.items():
        if route.env and route.protocol == "http" and route.keep_url is None:
            url = url_of(route.env)
            is_kept = _needs_own_url(route, "" if url is None else url or route.fallback or "", is_python)
            routes[name] = route.model_copy(update={"keep_url": is_kept})
    return wiring.model_copy(update={"routes": routes})


def _needs_own_url(route: Route, url: str, is_python: bool) -> bool:
    variable, parts = (route.env or "").upper(), urlsplit(url if is_http_url(url) else "")
    host = parts.hostname or ""
    # OpenAI's SDKs, which read this one, work with any URL, and on Node 20 follow no proxy.
    is_azure = _AZURE_HOST.search(host) and "OPENAI" not in variable
    if _CLOUD_VARIABLE.match(variable) or _AWS_HOST.search(host) or is_azure:
        return True
    is_mcp = "MCP" in variable.split("_") or parts.path.rstrip("/").endswith(("/mcp", "/sse"))
    # OAuth needs HTTPS, but for a trial on loopback. Python's MCP client follows the proxy variables.
    return is_mcp and (parts.scheme == "https" or is_python)
