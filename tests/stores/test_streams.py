"""The parsers, on conversations that arrive in any pieces, and on bytes that are no conversation."""

import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chaos_agents.protocols.stores import postgres, redis, resp
from chaos_agents.protocols.stores.postgres_wire import error, message
from chaos_agents.protocols.stores.resp import command
from chaos_agents.protocols.stores.session import Batch
from chaos_agents.protocols.stores.sql import statements_in

QUICK = settings(max_examples=150, derandomize=True, deadline=None, database=None)
STARTUP = struct.pack("!II", 19, 196608) + b"user\0app\0\0\0"


def done(tag):
    return message(b"C", tag + b"\0")


def extended(sql, value):
    bind = b"\0\0\0\0\0\x01" + struct.pack("!I", len(value)) + value + b"\0\0"
    return message(b"P", b"\0" + sql + b"\0\0\0") + message(b"B", bind) + message(b"E", b"\0" * 5)


def row(value):
    return message(b"D", b"\0\x01" + struct.pack("!I", len(value)) + value)


BOUND, SYNC = message(b"1") + message(b"2"), message(b"S")
COLUMN = message(b"T", b"\0\x01n\0" + struct.pack("!IhIhih", 0, 0, 23, 4, -1, 0))
# What the client sends and what the server sends next, in turn; then each operation as it must be read.
CONVERSATIONS = {
    redis.RedisSession: (
        [
            (command(b"HELLO", b"3", b"AUTH", b"u", b"pw"), b"%1\r\n+proto\r\n:3\r\n"),
            (
                command(b"set", b"k", b"\r\n$1\r\n", b"NX") + b"PING\r\n",
                b"_\r\n|1\r\n+a\r\n,1.5\r\n+PONG\r\n",
            ),
            (
                command(b"MULTI") + command(b"RPUSH", b"q", b"") + command(b"INCR", b"q") + command(b"EXEC"),
                b"+OK\r\n+QUEUED\r\n+QUEUED\r\n*2\r\n:1\r\n-WRONGTYPE no\r\n",
            ),
            (
                command(b"SUBSCRIBE", b"a", b"b"),
                b"".join(b">3\r\n$9\r\nsubscribe\r\n$1\r\n%b\r\n:1\r\n" % c for c in (b"a", b"b")),
            ),
            (
                command(b"BRPOP", b"p", b"q", b"0"),
                b">3\r\n$7\r\nmessage\r\n$1\r\na\r\n$2\r\nhi\r\n*2\r\n$1\r\nq\r\n$3\r\njob\r\n",
            ),
        ],
        [
            ("SET", ("k",), "none", "", [None]),
            ("PING", (), "made", "", ["a", "1.5", "PONG"]),
            ("RPUSH", ("q",), "made", "", ["1"]),
            ("INCR", ("q",), "none", "WRONGTYPE", ["WRONGTYPE no"]),
            ("EXEC", ("q",), "made", "", []),
            ("MESSAGE", ("a",), "made", "", ["hi"]),
            ("BRPOP", ("q",), "made", "", ["job"]),
        ],
    ),
    postgres.PostgresSession: (
        [
            (postgres.PostgresSession.tls_request, b"N"),
            (STARTUP, message(b"R", b"\0\0\0\x03")),
            (message(b"p", b"pw\0"), message(b"R", b"\0" * 4) + message(b"Z", b"I")),
            (
                message(b"Q", b"begin; select n from t where s = ';'\0"),
                done(b"BEGIN") + COLUMN + row(b"4") + done(b"SELECT 1") + message(b"Z", b"T"),
            ),
            (
                extended(b"insert into t values ($1)", b"x")
                + message(b"H")
                + extended(b"commit", b"")
                + SYNC,
                BOUND + done(b"INSERT 0 1") + BOUND + done(b"COMMIT") + message(b"Z", b"I"),
            ),
            (
                b"".join(extended(b"delete from u", b"%d" % number) for number in range(3)) + SYNC,
                BOUND + done(b"DELETE 1") + BOUND + error("ERROR", "40P01", "no") + message(b"Z", b"I"),
            ),
        ],
        [
            ("BEGIN", (), "made", "", []),
            ("SELECT", ("t",), "made", "", [{"n": 4}]),
            ("INSERT", ("t",), "made", "", []),
            ("COMMIT", ("t",), "made", "", []),
            ("DELETE", ("u",), "none", "", []),
            ("DELETE", ("u",), "none", "40P01", []),
            ("DELETE", ("u",), "none", "skipped", []),
        ],
    ),
}


def pieces_of(data, sizes):
    while data:
        size = next(sizes, len(data))
        yield data[:size]
        data = data[size:]


def follow(session, turns, sizes=()):
    """Gives the bytes that came out in each direction, and each operation as it was read."""
    sizes, up, down, batches = iter(sizes), b"", b"", {}
    for asked, answered in turns:
        for item in (item for data in pieces_of(asked, sizes) for item in session.from_client(data)):
            up += item.data if isinstance(item, Batch) else item
            if isinstance(item, Batch):
                session.sent(item)
        for piece in (piece for data in pieces_of(answered, sizes) for piece in session.from_server(data)):
            down += piece.data
            batches |= {piece.batch: None} if piece.batch else {}
    read = [
        (
            each.command,
            each.targets,
            each.effect,
            each.error,
            session.values(each, bytes(batch.reply[slice(*each.span or (0, 0))])),
        )
        for batch in batches
        for each in batch.operations
    ]
    return up, down, read


@pytest.mark.parametrize("kind", CONVERSATIONS)
@QUICK
@given(sizes=st.lists(st.integers(1, 40), max_size=200))
def test_a_conversation_reads_the_same_in_any_pieces(kind, sizes):
    turns, operations = CONVERSATIONS[kind]
    assert follow(kind(), turns, sizes) == (*map(b"".join, zip(*turns, strict=True)), operations)


@pytest.mark.parametrize("kind", CONVERSATIONS)
def test_a_conversation_reads_the_same_byte_by_byte(kind):
    turns, operations = CONVERSATIONS[kind]
    assert follow(kind(), turns, iter(lambda: 1, 0))[2] == operations


@pytest.mark.parametrize("kind", CONVERSATIONS)
@settings(QUICK, max_examples=500)
@given(data=st.data())
def test_damaged_bytes_raise_nothing_and_come_out_as_they_went_in(kind, data):
    turns = [list(turn) for turn in CONVERSATIONS[kind][0]]
    for _ in range(data.draw(st.integers(1, 3))):
        turn, side = data.draw(st.sampled_from(turns)), data.draw(st.integers(0, 1))
        at = data.draw(st.integers(0, len(turn[side])))
        noise = data.draw(st.binary(max_size=3) | st.sampled_from([b"-", b"9", b"*", b"\r\n", b"Z", b"E"]))
        turn[side] = turn[side][:at] + noise + turn[side][at + data.draw(st.integers(0, 3)) :]
    session = kind()
    up, down, _ = follow(session, turns)
    # What is left waits for the rest of its message.
    session.unread = "the test is over"
    rest_up, rest_down, _ = follow(session, [(b".", b".")])
    assert (up + rest_up, down + rest_down) == tuple(
        b"".join(side) + b"." for side in zip(*turns, strict=True)
    )


@pytest.mark.parametrize("kind", CONVERSATIONS)
def test_another_protocol_passes_unread(kind):
    session = kind()
    assert session.from_client(b"\x10\x16\0\x04MQTT") == [b"\x10\x16\0\x04MQTT"]
    assert "does not speak" in session.unread


def test_a_large_value_passes_as_it_comes():
    session, chunk = redis.RedisSession(), b"x" * 65536
    session.sent(*session.from_client(command(b"GET", b"k")))
    passed = [
        sum(len(piece.data) for piece in session.from_server(data))
        for data in (b"$99999999\r\n", *[chunk] * 64)
    ]
    assert passed[20:] == [len(chunk)] * 45


def test_values_are_found_in_a_reply_that_is_cut():
    assert [value.content for value in resp.leaves(b"*3\r\n$1\r\na\r\n$9\r\nbc")] == [b"a", b"bc"]


@pytest.mark.parametrize(
    ("sql", "read"),
    [
        (
            "/* insert */ SELECT extract(year FROM day) FROM Orders o JOIN b ON true",
            ("SELECT", "read", ("orders", "b")),
        ),
        ('INSERT INTO app."Orders" SELECT * FROM carts', ("INSERT", "write", ("Orders", "carts"))),
        ("WITH gone AS (DELETE FROM jobs RETURNING *) SELECT * FROM gone", ("DELETE", "write", ("jobs",))),
        ("WITH one AS (SELECT * FROM t) SELECT * FROM one", ("SELECT", "read", ("t",))),
        ("SELECT id FROM jobs FOR UPDATE SKIP LOCKED", ("SELECT", "receive", ("jobs",))),
        (r"UPDATE t SET a = E'\'; drop', b = $x$;$x$ -- ;", ("UPDATE", "write", ("t",))),
        ("INSERT INTO t VALUES " + "(1, 'a')," * 5000, ("INSERT", "write", ("t",))),
        ("SELECT " + "(" * 1500, ("SELECT", "read", ())),
        ("end work", ("COMMIT", "commit", ())),
        ("CREATE TABLE t (id int)", ("CREATE", "other", ())),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_a_statement_does(sql, read):
    assert [statement[:3] for statement in statements_in(sql)] == [read]


@pytest.mark.parametrize(
    ("sql", "is_idempotent"),
    [
        ("UPDATE t SET state = 'done' WHERE id = $1", True),
        ("UPDATE t SET n = n + 1", False),
        ("INSERT INTO t VALUES ($1) ON CONFLICT (id) DO UPDATE SET n = EXCLUDED.n", True),
        ("INSERT INTO t VALUES ($1) ON CONFLICT (id) DO UPDATE SET n = t.n + EXCLUDED.n", False),
        ("INSERT INTO t VALUES ($1)", False),
    ],
)
def test_which_writes_only_overwrite(sql, is_idempotent):
    assert statements_in(sql)[0].is_idempotent == is_idempotent
