"""Plain GETs to the agent: for its health path, and for what it says of itself."""

import aiohttp

from chaos_agents.base.lookup import parse_json

_HEALTH_PATHS = ("/readyz", "/ready", "/health/ready", "/healthz", "/health", "/api/health", "/ping", "/ok")
_LARGEST_DOCUMENT = 8 * 2**20
_TIMEOUT = aiohttp.ClientTimeout(total=10)


async def health_path(url: str) -> str | None:
    """A server that answers every path says nothing of its health by that."""
    if await _get(f"{url}/no-such-path") is not None:
        return None
    for path in _HEALTH_PATHS:
        if await _get(url + path) is not None:
            return path
    return None


async def document_at(url: str, path: str) -> object:
    return parse_json(await _get(url + path) or b"")


async def _get(url: str) -> bytes | None:
    try:
        async with (
            aiohttp.ClientSession(timeout=_TIMEOUT) as http,
            http.get(url, allow_redirects=False) as reply,
        ):
            body = bytearray()
            while len(body) < _LARGEST_DOCUMENT and (chunk := await reply.content.readany()):
                body += chunk
            return bytes(body) if 200 <= reply.status < 300 else None
    except (aiohttp.ClientError, TimeoutError):
        return None
