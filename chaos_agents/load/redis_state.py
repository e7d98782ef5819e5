"""Reads a rule's keys with redis-py. It sends only commands that read, and follows no redirect."""

from typing import Any

from redis import AuthenticationError, Connection, RedisError, ResponseError

from chaos_agents.base.lookup import parse_json
from chaos_agents.checks.state_sources import RedisRead, with_run_id
from chaos_agents.load.stores import MOST_ENTRIES, TOO_LARGE, TOO_MANY, Server, Unread, connection_failure
from chaos_agents.protocols.messages import BODY_LIMIT

_KEYS_AT_ONCE = 1000
# For each type: the command that counts its entries, and the one that reads them all at one moment.
_COMMANDS: dict[bytes, tuple[str | None, tuple[str, ...]]] = {
    b"string": (None, ("GET",)),
    b"list": ("LLEN", ("LRANGE", "0", "-1")),
    b"set": ("SCARD", ("SMEMBERS",)),
    b"zset": ("ZCARD", ("ZRANGE", "0", "-1")),
    b"hash": ("HLEN", ("HGETALL",)),
    b"stream": ("XLEN", ("XRANGE", "-", "+")),
}


class _Metered:
    """A socket that stops at the size limit, since a client reads a reply whole."""

    def __init__(self, inner: Any) -> None:
        self._inner = inner
        # The protocol's own bytes come on top of the state's.
        self._left = 2 * BODY_LIMIT

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def recv(self, *args: Any) -> bytes:
        chunk: bytes = self._inner.recv(*args)
        self._count(len(chunk))
        return chunk

    def recv_into(self, *args: Any) -> int:
        self._count(size := int(self._inner.recv_into(*args)))
        return size

    def _count(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise Unread(TOO_LARGE)


class _Client(Connection):
    """Speaks over a socket that is already connected, so it can reach no other address."""

    def __init__(self, server: Server) -> None:
        url = server.url
        super().__init__(  # type: ignore[no-untyped-call]
            db=int(url.database or 0),
            username=url.user if url.password else None,
            password=url.password or None,
            protocol=2,
            socket_timeout=None,
        )
        tls = server.tls
        self._metered = _Metered(
            tls.wrap_socket(server.socket, server_hostname=url.host) if tls else server.socket
        )

    def _connect(self) -> Any:
        return self._metered

    def ask(self, *commands: tuple[object, ...]) -> list[Any]:
        if commands:
            self.send_packed_command(self.pack_commands(commands))  # type: ignore[no-untyped-call]
        return [self.read_response() for _ in commands]


def read_keys(server: Server, read: RedisRead, run: str) -> Any:
    """None where there is no such key."""
    client = _Client(server)
    try:
        if read.key:
            key = with_run_id(read.key, run).encode()
            return _values(client, [key]).get(key)
        keys, entries = _scan(client, with_run_id(read.pattern or "", run)), []
        for start in range(0, len(keys), _KEYS_AT_ONCE):
            values = _values(client, keys[start : start + _KEYS_AT_ONCE])
            entries += [{"key": _text(key), "value": value} for key, value in values.items()]
        return entries or None
    except AuthenticationError:
        raise Unread("the server refused the login; check the URL's user and password") from None
    except ResponseError as error:
        raise Unread(f"the server answered: {error}") from None
    except RedisError as error:
        raise Unread(connection_failure(error)) from None
    finally:
        client.disconnect()  # type: ignore[no-untyped-call]


def _scan(client: _Client, pattern: str) -> list[bytes]:
    if _is_cluster(client):
        raise Unread("SCAN sees only one node of a Redis Cluster; name one `key`")
    # SCAN may give a key twice.
    keys: set[bytes] = set()
    cursor = None
    while cursor != b"0":
        ((cursor, found),) = client.ask(("SCAN", cursor or 0, "MATCH", pattern, "COUNT", _KEYS_AT_ONCE))
        keys.update(found)
        if len(keys) > MOST_ENTRIES:
            raise Unread(TOO_MANY)
    return sorted(keys)


def _is_cluster(client: _Client) -> bool:
    try:
        return b"cluster_enabled:1" in client.ask(("INFO", "cluster"))[0]
    except ResponseError:
        return False  # This user may not ask.


def _values(client: _Client, keys: list[bytes]) -> dict[bytes, Any]:
    types = dict(zip(keys, client.ask(*(("TYPE", key) for key in keys)), strict=True))
    types = {key: kind for key, kind in types.items() if kind != b"none"}
    if unknown := set(types.values()) - _COMMANDS.keys():
        raise Unread(f"a key is of the type {_text(min(unknown))}, which cannot be read; name other keys")
    counts = ((count, key) for key, kind in types.items() if (count := _COMMANDS[kind][0]) is not None)
    if sum(client.ask(*counts)) > MOST_ENTRIES:
        raise Unread(TOO_MANY)
    reads = ((_COMMANDS[kind][1], key) for key, kind in types.items())
    replies = client.ask(*((words[0], key, *words[1:]) for words, key in reads))
    found = zip(types.items(), replies, strict=True)
    return {key: _as_json(kind, reply) for (key, kind), reply in found if reply is not None}


def _as_json(kind: bytes, reply: Any) -> Any:
    match kind:
        case b"string":
            return _value(reply)
        case b"hash":
            return {_text(name): _value(value) for name, value in zip(reply[::2], reply[1::2], strict=True)}
        case b"stream":
            return [{"id": _text(name), "fields": _as_json(b"hash", fields)} for name, fields in reply]
    return list(map(_value, reply))


def _value(content: bytes) -> Any:
    """A JSON object is parsed, so that a path can lead into it."""
    return (content.startswith(b"{") and parse_json(content)) or _text(content)


def _text(content: bytes) -> str:
    return content.decode(errors="replace")
