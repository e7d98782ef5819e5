"""Reads the URL of a Postgres or Redis server. No error repeats any part of it, since it may be a secret."""

from dataclasses import dataclass
from typing import Literal, Self
from urllib.parse import parse_qsl, unquote, urlsplit

from chaos_agents.base.store_tls import KNOWN_MODES, Tls, mode_of, tls_of

Kind = Literal["postgres", "redis"]

_SCHEMES = {"postgres": ("postgresql", "postgres"), "redis": ("redis", "rediss")}
_USUAL_PORTS = {"postgres": 5432, "redis": 6379}


@dataclass(frozen=True, repr=False)
class StoreUrl:
    host: str
    port: int
    user: str
    password: str
    database: str
    tls: Tls | None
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
        if kind == "postgres" and mode_of(text.strip()) not in {*KNOWN_MODES, ""}:
            raise ValueError(
                "its sslmode is not known; use disable, prefer, require, verify-ca or verify-full"
            )
        return cls(
            host=host,
            port=port or _USUAL_PORTS[kind],
            user=user,
            password=unquote(url.password or "") or query.get("password", ""),
            database=database,
            tls=tls_of(text.strip(), usual_mode="prefer"),
            options=query.get("options", ""),
        )
