"""What the URL of a Redis or Postgres route says of TLS. The shim speaks it in the agent's place."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple
from urllib.parse import unquote

from chaos_agents.protocols.stores.catalog import UNPARSED
from chaos_agents.spec.addresses import only_address, scheme_of, with_address

Checks = Literal["nothing", "issuer", "name"]
_FILE_OPTIONS = ("sslrootcert", "sslcert", "sslkey", "ssl_ca_certs", "ssl_certfile", "ssl_keyfile")

_SECURE_SCHEME = re.compile(r"(?i)^(redis|valkey)s(?=://)")
_MODES: dict[str, Checks] = {
    **dict.fromkeys(("prefer", "allow", "require", "no-verify"), "nothing"),
    "verify-ca": "issuer",
    **dict.fromkeys(("verify-full", "true", "1"), "name"),
}


class Tls(NamedTuple):
    checks: Checks
    is_required: bool = True
    ca_file: str | None = None
    certificate_file: str | None = None
    key_file: str | None = None


def _split(url: str) -> tuple[str, list[tuple[str, str]]]:
    """The options keep their escapes."""
    base, _, query = url.partition("?")
    return base, [
        (name, value) for name, _, value in (each.partition("=") for each in query.split("&") if each)
    ]


def _joined(base: str, options: list[tuple[str, str]]) -> str:
    return f"{base}?{'&'.join(map('='.join, options))}" if options else base


def _is_about_tls(name: str) -> bool:
    return name.startswith("ssl") or name == "channel_binding"


def tls_of(url: str, moved: Mapping[str, str] | None = None) -> Tls | None:
    """Postgres's options mean what they do to libpq, and Redis's what they do to redis-py.

    `moved` holds the paths at which the shim finds the agent's files.
    """
    options = {name: unquote(value) for name, value in _split(url)[1]}
    files = [(moved or {}).get(path := options.get(name, ""), path) or None for name in _FILE_OPTIONS]
    if _SECURE_SCHEME.match(url):
        checks: Checks = (
            "issuer" if options.get("ssl_check_hostname", "").lower() in ("0", "false") else "name"
        )
        is_unchecked = options.get("ssl_cert_reqs", "").lower() in ("none", "cert_none")
        return Tls("nothing" if is_unchecked else checks, True, *files[3:])
    mode = options.get("sslmode", options.get("ssl", "")).lower()
    if mode not in _MODES or not scheme_of(url).startswith("postgres"):
        return None
    if files[0] == "system":
        return Tls("name", True, None, *files[1:3])
    checks = "issuer" if files[0] and mode == "require" else _MODES[mode]
    return Tls(checks, mode not in ("prefer", "allow"), *files[:3])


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
    return _joined(base, [each for each in options if not _is_about_tls(each[0])] + off)


def for_the_shim(url: str) -> str | None:
    """Its scheme, address and TLS options. The agent logs in by itself."""
    wanted = [each for each in _split(url)[1] if _is_about_tls(each[0]) and "password" not in each[0]]
    return (address := only_address(url)) and _joined(address, wanted)
