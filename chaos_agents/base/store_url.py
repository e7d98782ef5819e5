"""Reads the URL of a Postgres or Redis server. No error repeats any part of it, since it may be a secret."""

from dataclasses import dataclass
from typing import Literal, Self
from urllib.parse import parse_qsl, unquote, urlsplit

Kind = Literal["postgres", "redis"]
Tls = Literal["disable", "prefer", "require", "verify-ca", "verify-full"]

_SCHEMES = {"postgres": ("postgresql", "postgres"), "redis": ("redis", "rediss")}
_USUAL_PORTS = {"postgres": 5432, "redis": 6379}
_SSL_MODES: dict[str, Tls] = {
    **dict.fromkeys(("disable", "false"), "disable"),
    **dict.fromkeys(("allow", "prefer"), "prefer"),
    **dict.fromkeys(("require", "no-verify", "true"), "require"),
    "verify-ca": "verify-ca",
    "verify-full": "verify-full",
}


@dataclass(frozen=True, repr=False)
class StoreUrl:
    host: str
    port: int
    user: str
    password: str
    database: str
    tls: Tls
    """In libpq's words, also for Redis."""
    ca_file: str
    options: str
    """For Postgres: settings for the session, such as `-c search_path=sales`."""

    @classmethod
    def parse(cls, kind: Kind, text: str) -> Self:
        """Raises `ValueError`. A driver in the scheme, as in postgresql+asyncpg, is passed over."""
        how = f"write one such as {_SCHEMES[kind][0]}://USER@HOST:{_USUAL_PORTS[kind]}/DATABASE"
        try:
            url = urlsplit(text.strip().removeprefix("jdbc:"))
            host, port = unquote(url.hostname or ""), url.port
        except ValueError:
            raise ValueError(f"it is no URL with one host and port; {how}") from None
        scheme, query = url.scheme.partition("+")[0], dict(parse_qsl(url.query))
        if scheme not in _SCHEMES[kind]:
            raise ValueError(f"it is no URL of {kind.title()}; {how}")
        if not host or port == 0 or {*",/"} & {*host} or query.keys() & {"host", "hostaddr", "port"}:
            raise ValueError(f"it does not name one host on the network; {how}")
        database = unquote(url.path.removeprefix("/")) or query.get("dbname") or query.get("db", "")
        user = unquote(url.username or "") or query.get("user") or query.get("username", "")
        if kind == "redis" and database and not (database.isascii() and database.isdigit()):
            raise ValueError("its database is no number; end it with one, such as /0")
        if kind == "postgres" and not user:
            raise ValueError(f"it names no user; {how}")
        return cls(
            host=host,
            port=port or _USUAL_PORTS[kind],
            user=user,
            password=unquote(url.password or "") or query.get("password", ""),
            database=database,
            tls=_postgres_tls(query) if kind == "postgres" else _redis_tls(scheme, query),
            ca_file=query.get("sslrootcert") or query.get("ssl_ca_certs", ""),
            options=query.get("options", ""),
        )


def _postgres_tls(query: dict[str, str]) -> Tls:
    usual = "verify-full" if query.get("sslrootcert") == "system" else "prefer"
    if mode := _SSL_MODES.get(query.get("sslmode") or query.get("ssl") or usual):
        return mode
    raise ValueError("its sslmode is not known; use disable, prefer, require, verify-ca or verify-full")


def _redis_tls(scheme: str, query: dict[str, str]) -> Tls:
    if scheme == "redis":
        return "disable"
    if query.get("ssl_cert_reqs", "").lower() in ("none", "cert_none"):
        return "require"
    return "verify-ca" if query.get("ssl_check_hostname", "").lower() in ("false", "0") else "verify-full"
