"""What the agent and the shim each get of a Redis or Postgres URL. TLS is left to the shim."""

import re

from chaos_agents.base.store_tls import is_about_tls, tls_of
from chaos_agents.protocols.stores.catalog import UNPARSED
from chaos_agents.spec.addresses import only_address, with_address

_SECURE_SCHEME = re.compile(r"(?i)^(redis|valkey)s(?=://)")


def _split(url: str) -> tuple[str, list[tuple[str, str]]]:
    """The options keep their escapes."""
    base, _, query = url.partition("?")
    return base, [
        (name, value) for name, _, value in (each.partition("=") for each in query.split("&") if each)
    ]


def _joined(base: str, options: list[tuple[str, str]]) -> str:
    return f"{base}?{'&'.join(map('='.join, options))}" if options else base


def files_named(url: str) -> list[str]:
    """Those that the shim needs for TLS."""
    tls = tls_of(url)
    return [path for path in (tls.ca_file, tls.certificate_file, tls.key_file) if path] if tls else []


def for_the_agent(protocol: str, url: str, address: str) -> str:
    """The URL with the shim's address, which takes no TLS where the shim parses the connection."""
    url = with_address(url, address)
    if protocol == UNPARSED or not tls_of(url):
        return url
    base, options = _split(_SECURE_SCHEME.sub(r"\1", url))
    off = [
        (name, {"true": "false", "1": "0"}.get(value.lower(), "disable"))
        for name, value in options
        if name in ("sslmode", "ssl") and not _SECURE_SCHEME.match(url)
    ]
    return _joined(base, [each for each in options if not is_about_tls(each[0])] + off)


def for_the_shim(url: str) -> str | None:
    """Its scheme, address and TLS options. The agent logs in by itself."""
    wanted = [each for each in _split(url)[1] if is_about_tls(each[0]) and "password" not in each[0]]
    return (address := only_address(url)) and _joined(address, wanted)
