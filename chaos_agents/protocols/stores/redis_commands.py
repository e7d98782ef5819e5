"""What each Redis command does, and which of its arguments are keys."""

from chaos_agents.history.events import Role
from chaos_agents.protocols.stores.payloads import names_credential
from chaos_agents.protocols.stores.session import Operation


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


SUBSCRIBING = _words("SUBSCRIBE PSUBSCRIBE SSUBSCRIBE UNSUBSCRIBE PUNSUBSCRIBE SUNSUBSCRIBE")
# They set a connection up, and some hold a password.
SETUP = _words("AUTH HELLO CLIENT SELECT COMMAND READONLY READWRITE RESET QUIT")
_SENDS = _words("LPUSH RPUSH LPUSHX RPUSHX XADD PUBLISH SPUBLISH")
_RECEIVES = _words(
    "LPOP RPOP BLPOP BRPOP LMOVE BLMOVE RPOPLPUSH BRPOPLPUSH LMPOP BLMPOP XREAD XREADGROUP XCLAIM XAUTOCLAIM"
    " ZPOPMIN ZPOPMAX BZPOPMIN BZPOPMAX"
)
_ACKS = _words("XACK XACKDEL LREM")
_SCRIPTS = _words("EVAL EVALSHA FCALL EVAL_RO EVALSHA_RO FCALL_RO")
_IDEMPOTENT = _words(
    "SET SETEX PSETEX MSET GETSET HSET HMSET LSET ZADD SETBIT SETRANGE EXPIRE PEXPIRE EXPIREAT PEXPIREAT"
    " PFADD GEOADD JSON.SET JSON.MSET JSON.MERGE LTRIM XTRIM"
)
# A reply of 0 says that nothing was changed.
COUNTING = _words(
    "SETNX MSETNX HSETNX SADD SREM SMOVE ZREM HDEL DEL UNLINK XDEL XACK LREM LPUSHX RPUSHX RENAMENX COPY"
    " PERSIST ZREMRANGEBYSCORE ZREMRANGEBYRANK JSON.DEL"
)
_WRITES = (
    _IDEMPOTENT
    | COUNTING
    | _words(
        "INCR INCRBY INCRBYFLOAT DECR DECRBY APPEND GETDEL HINCRBY HINCRBYFLOAT ZINCRBY LINSERT SPOP RENAME"
        " RESTORE FLUSHDB FLUSHALL XGROUP SINTERSTORE SUNIONSTORE ZINTERSTORE ZUNIONSTORE EVAL EVALSHA FCALL"
        " JSON.NUMINCRBY JSON.ARRAPPEND JSON.STRAPPEND"
    )
)
_KEYLESS = _words(
    "PING ECHO INFO TIME DBSIZE CONFIG ACL SCRIPT FUNCTION MODULE CLUSTER SENTINEL SCAN KEYS WAIT UNWATCH"
    " FLUSHDB FLUSHALL PUBSUB MEMORY ROLE MIGRATE EXEC DISCARD"
)
_ADMINISTRATION = _words("CONFIG ACL MIGRATE SENTINEL")
_ALL_KEYS = _words("MGET DEL UNLINK EXISTS WATCH TOUCH SINTER SUNION SDIFF")
_TWO_KEYS = _words("LMOVE BLMOVE RPOPLPUSH BRPOPLPUSH SMOVE RENAME RENAMENX COPY")
KEY_IN_REPLY = _words("BLPOP BRPOP BZPOPMIN BZPOPMAX LMPOP BLMPOP")
_MOST_KEYS = 16


def operation_of(name: str, arguments: list[bytes]) -> Operation:
    keys = tuple(key[:512].decode(errors="replace") for key in _keys(name, arguments)[:_MOST_KEYS])
    return Operation(
        name,
        _role(name, keys),
        keys,
        arguments=arguments,
        is_secret=name in _ADMINISTRATION or any(map(names_credential, keys)),
        is_idempotent=name in _IDEMPOTENT and not (name == "ZADD" and b"INCR" in map(bytes.upper, arguments)),
    )


def _role(name: str, keys: tuple[str, ...]) -> Role:
    if name in _SENDS:
        return "send"
    if name in _RECEIVES:
        return "receive"
    # Celery keeps the messages that it has not acknowledged in a hash and a sorted set.
    if name in _ACKS or (name in ("HDEL", "ZREM") and any("unacked" in key for key in keys)):
        return "ack"
    if name in _WRITES:
        return "write"
    return "other" if name in _KEYLESS or name == "WATCH" else "read"


def _keys(name: str, arguments: list[bytes]) -> list[bytes]:
    if name in _KEYLESS:
        return []
    if name in _ALL_KEYS:
        return arguments
    if name in _TWO_KEYS:
        return arguments[:2]
    if name in _SCRIPTS or name == "BLMPOP":
        return _counted(arguments[1:])
    if name == "LMPOP":
        return _counted(arguments)
    if name in KEY_IN_REPLY:
        return arguments[:-1]
    if name in ("MSET", "MSETNX"):
        return arguments[::2]
    if name in ("XREAD", "XREADGROUP"):
        words = [each.upper() for each in arguments]
        streams = arguments[words.index(b"STREAMS") + 1 :] if b"STREAMS" in words else []
        return streams[: len(streams) // 2]
    return arguments[1:2] if name in ("XGROUP", "XINFO", "OBJECT") else arguments[:1]


def _counted(arguments: list[bytes]) -> list[bytes]:
    return arguments[1 : 1 + int(arguments[0][:6])] if arguments and arguments[0].isdigit() else []
