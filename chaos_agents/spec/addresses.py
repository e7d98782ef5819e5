"""The addresses that the variables of routes to databases and queues hold."""

import re

HOW_TO_WRITE = "write HOST:PORT, or a URL with one host and its port"

_ADDRESS = re.compile(
    r"(?:(?P<scheme>[A-Za-z][\w+.:-]*://)(?:[^/?#]*@)?)?"
    r"(?P<address>(?P<host>\[[0-9A-Fa-f:]+\]|[^\s:/?#@,=;\[\]]+)(?::(?P<port>[^\s:/?#@,]+))?)"
    r"(?:[/?].*)?"
)
_USUAL_PORTS = {
    "amqp": 5672,
    "amqps": 5671,
    "mongodb": 27017,
    "mysql": 3306,
    "nats": 4222,
    "postgres": 5432,
    "postgresql": 5432,
    "redis": 6379,
    "rediss": 6379,
    "valkey": 6379,
    "valkeys": 6379,
}


def tcp_address(text: str, port: str = "") -> tuple[str, int] | None:
    """The host and port in a URL or in HOST:PORT. `port` is for a text that has none."""
    found = _ADDRESS.fullmatch(text)
    # The host of mongodb+srv is only the name of a DNS record.
    if not found or "+srv" in (found["scheme"] or ""):
        return None
    usual = _USUAL_PORTS.get(scheme_of(text))
    port = found["port"] or port or str(usual)
    if not re.fullmatch("[0-9]{1,5}", port) or not 0 < int(port) < 65536:
        return None
    return found["host"].strip("[]"), int(port)


def scheme_of(url: str) -> str:
    """With no driver: `postgresql` for postgresql+asyncpg:// and for jdbc:postgresql://."""
    return re.split("[+:]", url.lower().removeprefix("jdbc:"))[0] if "://" in url else ""


def only_address(text: str) -> str | None:
    """The text without its login, path and query."""
    found = _ADDRESS.fullmatch(text)
    return (found["scheme"] or "") + found["address"] if found else None


def with_address(text: str, address: str) -> str:
    found = _ADDRESS.fullmatch(text)
    assert found is not None
    return text[: found.start("address")] + address + text[found.end("address") :]
