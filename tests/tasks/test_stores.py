"""`reconcile` on a real Postgres and a real Redis, read by the real load."""

import contextlib
import json
import os
import socket
import threading
from dataclasses import replace

import psycopg
import pytest
import redis

from chaos_agents.base.value_source import ValueSource
from chaos_agents.control.certificates import new_authority
from tests.support.campaigns import campaign
from tests.support.cluster import eventually
from tests.support.histories import NAMES, History
from tests.support.servers import running_redis
from tests.tasks.conftest import LoadProcess
from tests.tasks.test_runs import SLOW_TOOL, run

pytestmark = pytest.mark.system

# Tasks 0 and 1 were a success.
STATES = [([0, 1], None), ([0], "reconcile.lost"), ([0, 1, 1], "reconcile.doubled")]
ORDERS = "SELECT request FROM orders"


def judged(load, kind, source, order=(), **rule):
    history = History(reconcile={"rules": [{"name": "db", kind: source, **rule}]}).step()
    history.task("correct")
    history.add(load.read(**{kind: source}, **dict(order)))
    return history


def code_of(history):
    (code,) = {finding.code for finding in history.findings("reconcile")} or {None}
    return code


def cause_of(history):
    finding = history.only("reconcile")
    assert finding.verdict == "inconclusive"
    return finding.message


@pytest.fixture
def database(postgres_url):
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute("CREATE TABLE orders (id serial, request text)")
        yield connection


def place(database, numbers):
    database.execute("INSERT INTO orders (request) SELECT unnest(%s::text[])", [list(map(NAMES.id, numbers))])


@pytest.mark.parametrize(
    ("held", "code"), [*STATES, ([], "reconcile.lost"), ([0, 1, 7], "reconcile.phantom")]
)
def test_rows(load, postgres_url, database, held, code):
    place(database, held)
    database.execute("INSERT INTO orders (request) VALUES ('earlier-0000001')")
    source = {"url": postgres_url, "query": f"{ORDERS} WHERE request LIKE $1;", "parameters": ["$(run.id)-%"]}
    assert code_of(judged(load, "postgres", source)) == code


def test_a_parameter_stays_a_value_and_takes_the_type_of_its_place(load, postgres_url):
    value, query = "'); DROP TABLE orders; --", "SELECT $1::text AS text, $2 + 1 AS number -- the end"
    read = load.read(postgres={"url": postgres_url, "query": query, "parameters": [value, "41"]})
    assert json.loads(read.body) == [{"text": value, "number": 42}]


def test_no_query_writes(load, postgres_url, database):
    place(database, [0, 1])
    database.execute("CREATE FUNCTION wipe() RETURNS int AS 'DELETE FROM orders RETURNING id' LANGUAGE sql")
    for query in (
        "DELETE FROM orders RETURNING request",
        "WITH gone AS (DELETE FROM orders RETURNING request) SELECT * FROM gone",
        "SELECT wipe()",
        "SELECT set_config('transaction_read_only', 'off', true), wipe()",
        "SELECT nextval('orders_id_seq')",
        "SELECT 1; COMMIT; DELETE FROM orders",
        "SELECT 1) AS state_row; COMMIT; DELETE FROM orders; SELECT * FROM (SELECT 1",
    ):
        assert "only reads" in cause_of(judged(load, "postgres", {"url": postgres_url, "query": query})), (
            query
        )
    assert database.execute("SELECT count(*), currval('orders_id_seq') FROM orders").fetchone() == (2, 2)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT * FROM nowhere", 'relation "nowhere" does not exist'),
        ("SELECT 1 +", "write one SELECT that only reads"),
        ("SELECT generate_series(1, 200000)", "more than 100,000 entries"),
        ("SELECT repeat('x', 70000)", "a row is larger than 64 KiB"),
        ("SELECT repeat('x', 60000) FROM generate_series(1, 200)", "larger than 8 MiB"),
        ("SELECT 'no id'", "nothing in the reply to the Postgres query names a task"),
    ],
)
def test_rows_that_cannot_be_judged(load, postgres_server, query, cause):
    assert cause in cause_of(judged(load, "postgres", {"url": postgres_server.url, "query": query}))


def test_a_slow_query_is_ended_on_the_server(load, postgres_url, database):
    source = {"url": postgres_url, "query": "SELECT pg_sleep(3600)"}
    cause = cause_of(judged(load, "postgres", source, {"seconds": 0.5}))
    assert "took too long" in cause or "no reply in time" in cause
    sleeping = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    eventually(lambda: not database.execute(sleeping).fetchone(), "the query has ended")


@pytest.mark.parametrize(("rise", "verdict"), [(2, "pass"), (1, "fail"), (3, "fail")])
@pytest.mark.parametrize("kind", ["postgres", "redis"])
def test_a_counter(load, postgres_url, database, redis_url, kind, rise, verdict):
    source, path = {
        "postgres": ({"url": postgres_url, "query": "SELECT count(*) FROM orders"}, "$[0].count"),
        "redis": ({"url": redis_url, "key": "booked"}, "$"),
    }[kind]
    history = History(reconcile={"rules": [{"name": "db", kind: source, "counter": path}]}).step()
    history.add(load.read(when="before", **{kind: source}))
    history.task("correct")
    place(database, range(rise))
    redis.Redis.from_url(redis_url).incr("booked", rise)
    history.add(load.read(**{kind: source}))
    assert history.verdict("reconcile") == verdict


WRITES = {
    "list": lambda client, place, name: client.rpush("done", name),
    "set": lambda client, place, name: client.sadd("done", f"{place}:{name}"),
    "sorted set": lambda client, place, name: client.zadd("done", {f"{place}:{name}": place}),
    "hash values": lambda client, place, name: client.hset("done", place, b"\xff" + name.encode()),
    "hash fields": lambda client, place, name: client.hset("done", f"{place}:{name}", "1"),
    "stream": lambda client, place, name: client.xadd("done", {"request": name, "again": name}),
    "pattern of names": lambda client, place, name: client.set(f"done:{place}:{name}", "1"),
    "pattern of hashes": lambda client, place, name: client.hset(f"done:{place}", "request", name),
}


@pytest.mark.parametrize(("held", "code"), STATES)
@pytest.mark.parametrize("shape", WRITES)
def test_redis_entries(load, redis_url, shape, held, code):
    url = redis_url.removesuffix("0") + "3"
    client = redis.Redis.from_url(url)
    for place, number in enumerate(held):
        WRITES[shape](client, place, NAMES.id(number))
    client.mset({f"other:{number}": NAMES.id(0) for number in range(2500 if "pattern" in shape else 1)})
    source = {"url": url, **({"pattern": "done:*"} if "pattern" in shape else {"key": "done"})}
    assert code_of(judged(load, "redis", source)) == code


def test_a_path_leads_into_json_in_redis(load, redis_url):
    entries = [json.dumps({"request": NAMES.id(number), "after": NAMES.id(0)}) for number in (0, 1)]
    redis.Redis.from_url(redis_url).rpush(f"done:{NAMES.run}", *entries)
    source = {"url": redis_url, "key": "done:$(run.id)"}
    assert code_of(judged(load, "redis", source, ids="$[*].request")) is None


def test_redis_keys_that_cannot_be_judged(load, redis_url):
    client = redis.Redis.from_url(redis_url)
    client.rpush("long", *range(100_001))
    client.setrange("large", 20 * 2**20, "x")
    for source, cause in [
        ({"key": "typo"}, "the Redis key typo gave nothing"),
        ({"pattern": "typo:*"}, "SCAN typo:* gave nothing"),
        ({"key": "long"}, "more than 100,000 entries"),
        ({"key": "large"}, "larger than 8 MiB"),
    ]:
        assert cause in cause_of(judged(load, "redis", {"url": redis_url, **source}))


def test_one_node_of_a_redis_cluster_is_not_taken_for_all(load, redis_url):
    with running_redis(options=["--cluster-enabled", "yes"]) as node:
        assert "Redis Cluster" in cause_of(judged(load, "redis", {"url": node.url, "pattern": "*"}))


SOURCES = {"postgres": {"query": "SELECT 1 AS one"}, "redis": {"key": "none"}}


@pytest.mark.parametrize("kind", SOURCES)
def test_a_server_that_is_silent_or_gone(load, kind):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        source = {"url": f"{kind}://user@127.0.0.1:{silent.getsockname()[1]}", **SOURCES[kind]}
        assert "no reply in time" in cause_of(judged(load, kind, source, {"seconds": 0.2}))
    assert "Connection refused" in cause_of(judged(load, kind, source))


@pytest.mark.parametrize("kind", SOURCES)
def test_a_server_of_another_protocol(load, kind):
    def answer(listener):
        with listener.accept()[0] as connection, contextlib.suppress(OSError):
            if connection.recv(1024):
                connection.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    with socket.create_server(("127.0.0.1", 0)) as other:
        threading.Thread(target=answer, args=[other], daemon=True).start()
        source = {"url": f"{kind}://user@127.0.0.1:{other.getsockname()[1]}", **SOURCES[kind]}
        assert "port" in cause_of(judged(load, kind, source))


@pytest.fixture(scope="module")
def secure(secure_postgres, secure_redis):
    return {"postgres": secure_postgres, "redis": secure_redis}


@pytest.fixture(scope="module")
def load_with_logins(secure):
    values = {"OTHER_CA": new_authority().certificate, "JUNK": "planted junk"}
    for kind, server in secure.items():
        verify = "?sslmode=verify-full" if kind == "postgres" else ""
        values |= {
            f"{kind}_URL": server.verified_url + "\n",
            f"{kind}_NO_FILE": server.url + verify,
            f"{kind}_LOST_FILE": server.verified_url + ".gone",
            f"{kind}_UNVERIFIED": server.url + ("?sslmode=require" if verify else "?ssl_cert_reqs=none"),
            f"{kind}_PLAIN": server.url + "?sslmode=disable"
            if verify
            else replace(server, scheme="redis").url,
            f"{kind}_WRONG": replace(server, password="planted-wrong").verified_url,
            f"{kind}_ELSEWHERE": replace(server, host="localhost", port=1).verified_url,
            f"{kind}_OTHER_NAME": replace(server, host="planted.invalid").verified_url,
            f"{kind}_PASSWORD": server.password,
            f"{kind}_CA": server.ca_file.read_text(),
        }
    process = LoadProcess({ValueSource(env=name).variable: value for name, value in values.items()})
    yield process
    process.stop()


@pytest.mark.parametrize(
    ("names", "is_by_service", "cause"),
    [
        ({"urlFrom": "{}_URL"}, False, ""),
        ({"urlFrom": "{}_UNVERIFIED"}, False, ""),
        ({"urlFrom": "{}_NO_FILE", "caFrom": "{}_CA"}, False, ""),
        ({"urlFrom": "{}_LOST_FILE", "caFrom": "{}_CA"}, False, ""),
        ({"passwordFrom": "{}_PASSWORD"}, False, ""),
        ({"urlFrom": "{}_ELSEWHERE"}, True, ""),
        ({"urlFrom": "{}_OTHER_NAME"}, True, "certificate is not for the URL's host"),
        ({"urlFrom": "{}_NO_FILE"}, False, "its CA is not known"),
        ({"urlFrom": "{}_URL", "caFrom": "OTHER_CA"}, False, "its CA is not known"),
        ({"urlFrom": "{}_URL", "caFrom": "JUNK"}, False, "caFrom holds no certificate"),
        ({"urlFrom": "{}_LOST_FILE"}, False, "cannot read the CA file"),
        ({"urlFrom": "{}_WRONG"}, False, "refused the login"),
        ({"urlFrom": "{}_PLAIN"}, False, "check the URL's"),
        ({"urlFrom": "JUNK"}, False, "urlFrom: it is no URL"),
        ({}, False, "password"),
    ],
)
@pytest.mark.parametrize("kind", SOURCES)
def test_logins_and_tls(load_with_logins, secure, kind, names, is_by_service, cause):
    server = secure[kind]
    source = {field: {"env": name.format(kind)} for field, name in names.items()} | SOURCES[kind]
    if "urlFrom" not in names:
        source["url"] = replace(server, password=None).verified_url
    service = f"http://127.0.0.1:{server.port}" if is_by_service else ""
    read = load_with_logins.read(url=service, **{kind: source})
    assert (read.status == 200) == (not cause) and cause in read.detail, read
    assert not [part for part in ("planted", "sesame", "127.0.0.1", "redacted") if part in repr(read)]


def test_tls_that_the_url_asks_for_is_not_given_up(load, postgres_server):
    source = {"url": f"{postgres_server.url}?sslmode=require", **SOURCES["postgres"]}
    assert "the server offers none" in load.read(postgres=source).detail


def test_a_whole_run_reads_both_stores_and_keeps_no_login(tmp_path, secure):
    with psycopg.connect(secure["postgres"].verified_url, autocommit=True) as database:
        database.execute("CREATE TABLE booked (request text)")
    query = {"query": "SELECT * FROM booked WHERE request LIKE $1", "parameters": ["$(run.id)%"]}
    cache = {"url": replace(secure["redis"], password=None).verified_url, "passwordFrom": {"env": "WORD"}}
    rules = [
        {"name": "rows", "service": {"name": "db"}, "postgres": {"urlFrom": {"env": "ROWS"}, **query}},
        {"name": "queue", "redis": {**cache, "key": "booked"}},
    ]
    written = campaign(
        task={"request": {"path": "/ask", "json": {"number": "$(given)", "id": "$(task.id)"}}},
        steps=[{"name": "slow", "tasks": 4, "faults": [SLOW_TOOL]}],
        limits={"extraTasks": 0},
    )
    written["spec"].setdefault("checks", {})["reconcile"] = {"rules": rules, "wait": "0s"}
    environment = os.environ | {"ROWS": secure["postgres"].verified_url, "WORD": secure["redis"].password}
    stores = {"ONCE_IN": "$(env.ROWS)", "TWICE_IN": secure["redis"].verified_url}
    done = run(tmp_path, written, stores, env=environment)
    assert [read["status"] for read in done.events("stateRead")] == [200, 200], done.output
    findings = [each for each in done.result["findings"] if each["check"] == "reconcile"]
    assert {each["code"] for each in findings} == {"reconcile.doubled"}
    assert all("queue" in each["message"] for each in findings), findings
    stored = {path.name: path.read_text() for path in done.folder.rglob("*") if path.is_file()}
    assert not [name for name, text in {**stored, "output": done.output}.items() if "sesame" in text]
    assert "env: WORD" in stored["campaign.yaml"]
