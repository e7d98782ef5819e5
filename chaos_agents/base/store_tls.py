"""What the options in a Redis or Postgres URL say of TLS."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, Self
from urllib.parse import unquote

Checks = Literal["nothing", "issuer", "name"]

POSTGRES_CA = "PGSSLROOTCERT"
_FILE_OPTIONS = ("sslrootcert", "sslcert", "sslkey", "ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_MODES: dict[str, Checks] = {
    **dict.fromkeys(("prefer", "allow", "require", "no-verify"), "nothing"),
    "verify-ca": "issuer",
    **dict.fromkeys(("verify-full", "true", "1"), "name"),
}
KNOWN_MODES = {*_MODES, "disable", "false", "0"}


class Tls(NamedTuple):
    checks: Checks
    is_required: bool = True
    ca_file: str | None = None
    certificate_file: str | None = None
    key_file: str | None = None
    is_ambiguous: bool = False
    """Some clients take its mode for `verify-full`."""

    @property
    def strictest(self) -> Self:
        return self._replace(checks="name", is_required=True) if self.is_ambiguous else self


def is_about_tls(option: str) -> bool:
    return option.startswith("ssl") or option in ("channel_binding", "uselibpqcompat")


def mode_of(url: str) -> str:
    """A Postgres URL's `sslmode`, or "" where it leaves that to the client."""
    options = _options(url)
    usual = "verify-full" if options.get("sslrootcert") == "system" else ""
    return (options.get("sslmode") or options.get("ssl") or usual).lower()


def tls_of(url: str, moved: Mapping[str, str] | None = None, usual_mode: str = "disable") -> Tls | None:
    """Postgres's options mean what they do to libpq, and Redis's what they do to redis-py.

    `moved` holds the paths at which the files that the URL names are found.
    """
    options, scheme = _options(url), url.partition("://")[0].lower().removeprefix("jdbc:")
    files = [(moved or {}).get(path := options.get(name, ""), path) or None for name in _FILE_OPTIONS]
    if scheme.partition("+")[0] in ("rediss", "valkeys"):
        return Tls(_redis_checks(options), True, files[3], files[4], files[5])
    mode = mode_of(url) or usual_mode
    if mode not in _MODES or not scheme.startswith("postgres"):
        return None
    if files[0] == "system":
        return Tls("name", True, None, files[1], files[2])
    if options.get("sslaccept") == "strict":  # Prisma's.
        mode = "verify-full"
    return Tls(
        "issuer" if files[0] and mode in ("prefer", "allow", "require") else _MODES[mode],
        mode not in ("prefer", "allow"),
        files[0],
        files[1],
        files[2],
        is_ambiguous=mode in ("prefer", "allow", "require", "verify-ca")
        and options.get("uselibpqcompat") != "true",
    )


def _redis_checks(options: Mapping[str, str]) -> Checks:
    if options.get("ssl_cert_reqs", "").lower() in ("none", "cert_none"):
        return "nothing"
    return "issuer" if options.get("ssl_check_hostname", "").lower() in ("0", "false") else "name"


def _options(url: str) -> dict[str, str]:
    pairs = (each.partition("=") for each in url.partition("?")[2].split("&"))
    return {name: unquote(value) for name, _, value in pairs}
