"""Routes to a real Postgres, used by psycopg and asyncpg."""

import asyncio
import contextlib
import io
import uuid
from types import SimpleNamespace

import asyncpg
import certifi
import psycopg
import pytest

from chaos_agents.evidence.calls import outcome_of
from chaos_agents.evidence.writes import count_writes
from chaos_agents.history.events import Call
from tests.clients import on_node
from tests.support.servers import new_database
from tests.support.shims import NAMES, eventually
from tests.support.stores import MARK, OTHER, calls_of, counting, fault, fired, once, writes

SCHEMA = (
    "CREATE TABLE orders (id text UNIQUE, amount int, note jsonb, ref uuid, day date DEFAULT '2020-01-02')"
)
BROKEN = (psycopg.OperationalError, asyncpg.PostgresConnectionError, asyncpg.InterfaceError, OSError)
ERRORS = (psycopg.Error, asyncpg.PostgresError)


class Psycopg:
    """Both clients behind one face. `$1` stands for a parameter."""

    cursor, is_binary = psycopg.AsyncCursor, False

    async def open(self, url):
        self.raw = await psycopg.AsyncConnection.connect(url, autocommit=True, cursor_factory=self.cursor)
        return self

    async def rows(self, sql, *values):
        sql = sql.replace("$1", "%s").replace("$2", "%s")
        cursor = await self.raw.execute(sql, values or None, binary=self.is_binary)
        return await cursor.fetchall() if cursor.description else []


class SimpleQueries(Psycopg):
    cursor = psycopg.AsyncClientCursor


class BinaryPsycopg(Psycopg):
    is_binary = True


class Asyncpg:
    async def open(self, url):
        self.raw = await asyncpg.connect(url)
        return self

    async def rows(self, sql, *values):
        return [tuple(row) for row in await self.raw.fetch(sql, *values)]


CLIENTS = [Psycopg, SimpleQueries, BinaryPsycopg, Asyncpg]


@pytest.fixture(scope="module")
def database(postgres_server):
    url = new_database(postgres_server).url
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(SCHEMA)
        yield url, connection


@pytest.fixture(params=CLIENTS)
async def route(request, through, database):
    """Gives a shim, a client that goes through it, and one that does not."""
    url, connection = database
    connection.execute("TRUNCATE orders")
    async with contextlib.AsyncExitStack() as stack:

        async def start(**options):
            shim = await through("postgres", url, **options)
            clients = [await request.param().open(each) for each in (shim.db_url, url)]
            for each in clients:
                stack.push_async_callback(each.raw.close)
            return shim, *clients

        yield start


async def insert(db, name=MARK, amount=50, more=""):
    await db.rows(f"INSERT INTO orders (id, amount) VALUES ($1, $2) {more}", name, amount)


async def count(db):
    return (await db.rows("SELECT count(*) FROM orders"))[0][0]


async def everything(db):
    await db.rows("TRUNCATE orders")
    seen = []
    for number in range(8):  # psycopg prepares a statement at its sixth use.
        await insert(db, f"it's; {number}", number)
    with pytest.raises(ERRORS) as caught:
        await insert(db, "it's; 0")
    seen += [caught.value.sqlstate, await db.rows("SELECT * FROM orders ORDER BY id")]
    seen += [await db.rows("SELECT length($1), length(repeat('x', 9))", "y" * 3_000_000)]
    seen += [len((await db.rows("SELECT repeat('x', 3000000)"))[0][0])]
    seen += [len(await db.rows("SELECT repeat('x', 99) FROM generate_series(1, 15000)"))]
    seen += [await db.rows("DO $$ BEGIN RAISE NOTICE 'a; b'; END $$"), await db.rows("NOTIFY news")]
    async with db.raw.transaction():
        with pytest.raises(ERRORS):
            async with db.raw.transaction():
                await db.rows("SELECT 1 / 0")
        seen += await (with_asyncpg if isinstance(db, Asyncpg) else with_psycopg)(db.raw)
    return [*seen, await count(db)]


async def with_psycopg(connection):
    async with connection.cursor().copy("COPY orders (id) FROM STDIN") as copy:
        await copy.write_row(["copied"])
    async with connection.cursor().copy("COPY orders (id) TO STDOUT") as copy:
        seen = [bytes(data) async for data in copy]
    with pytest.raises(psycopg.Error):
        async with connection.transaction(), connection.pipeline():
            await connection.cursor().executemany(
                "INSERT INTO orders (id) VALUES (%s)", [["a"], ["a"], ["b"]]
            )
    async with connection.pipeline():
        await connection.cursor().executemany("INSERT INTO orders (id) VALUES (%s)", [["a"], ["b"]])
        seen += await (await connection.execute("SELECT count(*) FROM orders")).fetchall()
    return seen


async def with_asyncpg(connection):
    await connection.copy_records_to_table("orders", records=[["copied"]], columns=["id"])
    await connection.copy_from_table("orders", columns=["id"], output=(copied := io.BytesIO()))
    await connection.executemany("INSERT INTO orders (id) VALUES ($1)", [["a"], ["b"]])
    await connection.execute("SELECT 1; SELECT 2")
    rows = [row[0] async for row in connection.cursor("SELECT id FROM orders ORDER BY id", prefetch=3)]
    return [copied.getvalue(), rows]


@pytest.mark.parametrize("state", ["idle", "recording", "armed"])
async def test_a_shim_whose_faults_choose_nothing_changes_nothing(route, state):
    shim, db, direct = await route(join=state != "idle")
    if state == "armed":
        never = {"probability": 1e-12}
        await shim.arm(*(fault({kind: {}}) | never for kind in ("drop", "dropReply", "reorder", "corrupt")))
    assert await everything(db) == await everything(direct)
    if state != "idle":
        calls = await calls_of(shim)
        assert not [call for call in calls if call.unread or call.detail]
        assert {c.error for c in calls if outcome_of(c) != "succeeded"} - {"skipped"} == {"23505", "22012"}


async def test_a_call_is_a_statement_with_its_table_and_the_task_of_its_transaction(route):
    shim, db, direct = await route()
    await insert(direct, "earlier")
    async with db.raw.transaction():
        await db.rows("UPDATE public.ORDERS SET amount = amount + 1")
        await insert(db)
    await db.rows("SELECT id FROM orders WHERE ref = $1", uuid.UUID(NAMES.uuid(8)))
    await count(db)
    assert [(call.method, call.path, call.task) for call in await calls_of(shim)][1:] == [
        ("UPDATE", "orders", 7),
        ("INSERT", "orders", 7),
        ("COMMIT", "orders", 7),
        ("SELECT", "orders", 8),
        ("SELECT", "orders", None),
    ]


async def test_only_committed_writes_count(route):
    shim, db, direct = await route(checks=counting(table="orders"))
    await insert(db)
    await insert(db, more="ON CONFLICT DO NOTHING")
    with pytest.raises(ERRORS):
        async with db.raw.transaction():
            await insert(db, "rolled back")
            await insert(db)
    async with db.raw.transaction():
        await insert(db, "kept")
        with pytest.raises(KeyError):
            async with db.raw.transaction():
                await insert(db, "undone to a savepoint")
                raise KeyError
    assert await count(db) == 2
    await db.rows("BEGIN")
    await insert(db, "never committed")
    await db.raw.close()
    await eventually(lambda: sum(bool(call.effects) for call in shim.seen(Call)) == 7)
    assert await writes(shim) == [True, False, False, False, True, False, False]
    assert await count(direct) == 2


@pytest.mark.parametrize(("deleted", "effects"), [(MARK, 1), ("another row", 2)])
async def test_to_delete_a_row_and_insert_it_twice_is_one_effect(route, deleted, effects):
    shim, db, _ = await route(checks=counting(table="orders"))
    for _ in range(2):
        async with db.raw.transaction():
            await db.rows("DELETE FROM orders WHERE id = $1", deleted)
            await db.rows("INSERT INTO orders (note) VALUES (to_jsonb($1::text))", MARK)
    task = SimpleNamespace(calls=await calls_of(shim))
    assert count_writes(task, "rule").certain == effects


@pytest.mark.parametrize(("kind", "rows"), [("drop", 0), ("dropReply", 1)])
async def test_a_commit_is_cut_before_or_after_it_took_effect(route, kind, rows):
    shim, db, direct = await route(checks=counting(table="orders"))
    await shim.arm(fault({kind: {}}, command="COMMIT", table="orders", traffic="campaign"))
    with pytest.raises(BROKEN):
        async with db.raw.transaction():
            await insert(db)
    assert await count(direct) == rows
    await eventually(lambda: any(call.effects for call in shim.seen(Call)))
    assert await writes(shim) == [bool(rows)]


@pytest.mark.parametrize(
    ("cause", "command", "code"),
    [("readOnly", "INSERT", "25006"), ("conflict", "INSERT", "40001"), ("conflict", "COMMIT", "40001")],
)
async def test_an_error_ends_the_transaction_on_both_sides_and_a_retry_works(route, cause, command, code):
    shim, db, direct = await route(checks=counting(table="orders"))
    await shim.arm(
        fault({"serverError": {"cause": cause}}, {"only": [2 if command == "INSERT" else 1]}, command=command)
    )

    async def order():
        async with db.raw.transaction():
            await insert(db)
            await insert(db, OTHER)

    with pytest.raises(ERRORS) as caught:
        await order()
    assert (caught.value.sqlstate, await count(db)) == (code, 0)
    await order()
    assert await count(direct) == 2
    assert await writes(shim) == [False, False, True, True]
    assert [
        (call.method, outcome_of(call)) for call in shim.events if getattr(call, "error", "") == code
    ] == [(command, "failed")]


@pytest.mark.parametrize("cause", ["shutdown", "loading"])
async def test_a_server_that_restarts_says_so_and_closes(route, cause):
    shim, db, direct = await route()
    await shim.arm(once({"serverError": {"cause": cause}}, table="orders"))
    with pytest.raises(ERRORS) as caught:
        await insert(db)
    # asyncpg reports the closed connection in place of the server's last words.
    assert caught.value.sqlstate in ("57P01", "57P03", "08003")
    assert not await count(direct) and await fired(shim) == [("INSERT", "serverError")]


async def test_a_stale_read_gives_the_first_rows(route):
    shim, db, _ = await route()
    await shim.arm(fault({"staleResult": {}}, table="orders"))
    query = "SELECT amount FROM orders WHERE id = $1"
    await insert(db, "a", 1)
    assert (await db.rows(query, "a"), await db.rows(query, "b")) == ([(1,)], [])
    await db.rows("UPDATE orders SET amount = 2")
    await insert(db, "b", 3)
    for _ in range(6):
        assert (await db.rows(query, "a"), await db.rows(query, "b")) == ([(1,)], [])
    await shim.undo()
    assert await db.rows(query, "a") == [(2,)]


@pytest.mark.parametrize(
    ("how", "row"),
    [
        ({"numbers": {"factor": 2}}, ("order 14", 100, "6")),
        ({"replace": {"from": "order", "to": "Ö"}}, ("Ö 7", 50, "3")),
        ({"set": {"at": "$.amount"}}, ("order 7", None, "3")),
        ({"set": {"at": "$.amount", "value": "many"}}, ("order 7", 50, "3")),
    ],
)
async def test_corrupt_keeps_each_columns_type(route, how, row):
    shim, db, direct = await route()
    await direct.rows("""INSERT INTO orders (id, amount, note) VALUES ('order 7', 50, '{"items": 3}')""")
    await shim.arm(fault({"corrupt": how}, table="orders"))
    ((name, amount, note, day),) = await db.rows("SELECT id, amount, note, day FROM orders")
    assert (name, amount, str(note)[-2], str(day)) == (*row, "2020-01-02")
    assert len(await fired(shim)) == (row != ("order 7", 50, "3"))


async def test_a_delay_holds_a_statement_until_the_undo(route):
    shim, db, direct = await route()
    await shim.arm(fault({"delay": {"duration": "1h"}}, table="orders"))
    inserting = asyncio.create_task(insert(db))
    assert "INSERT orders on db for task 7" in await shim.holding("delay")
    assert not await count(direct)
    await shim.undo()
    await inserting
    assert await count(direct) == 1


async def test_a_hang_ends_in_a_reset(route):
    shim, db, direct = await route()
    await shim.arm(fault({"hang": {}}, command="INSERT"))
    inserting = asyncio.create_task(insert(db))
    await shim.holding("hang")
    await shim.undo()
    with pytest.raises(BROKEN):
        await inserting
    assert not await count(direct)


async def test_reorder_swaps_the_writes_of_two_connections(route):
    shim, db, direct = await route()
    other = await type(db)().open(shim.db_url)
    await shim.arm(fault({"reorder": {"within": "1h"}}))
    first = asyncio.create_task(insert(db, "first"))
    await shim.holding("reorder")
    await insert(other, "second")
    await asyncio.gather(first, other.raw.close())
    assert await direct.rows("SELECT id FROM orders ORDER BY ctid") == [("second",), ("first",)]


async def test_late_delivery_writes_after_the_client_has_gone(through, database):
    url, direct = database
    direct.execute("TRUNCATE orders")
    shim = await through("postgres", url, checks=counting(table="orders"))
    db = await Asyncpg().open(shim.db_url)
    await shim.arm(fault({"lateDelivery": {"after": "0s"}}, command="INSERT"))
    inserting = asyncio.create_task(insert(db))
    await shim.holding("lateDelivery")
    db.raw.terminate()
    await asyncio.gather(inserting, shim.calls(), return_exceptions=True)
    assert direct.execute("SELECT id FROM orders").fetchall() == [(MARK,)]
    assert await writes(shim) == [True]


@pytest.mark.parametrize("client", [Psycopg, Asyncpg])
@pytest.mark.parametrize("options", ["sslmode=require", "sslmode=prefer", "verified"])
async def test_the_shim_speaks_tls_and_records_no_login(through, secure_postgres, client, options):
    url = secure_postgres.verified_url if options == "verified" else f"{secure_postgres.url}?{options}"
    shim = await through("postgres", url)
    db = await client().open(shim.db_url)
    assert await db.rows("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()") == [(True,)]
    await db.rows(f"CREATE ROLE r{uuid.uuid4().hex} PASSWORD 'plainword'")
    await db.rows("SELECT $1::text AS password", "otherword")
    await db.raw.close()
    assert [call.method for call in await calls_of(shim)] == ["SELECT", "CREATE", "SELECT"]
    assert not [
        word for word in (b"sesame", b"plainword", b"otherword", b"SCRAM") if word in b"".join(shim.lines)
    ]


async def test_a_url_that_demands_tls_is_never_served_without(through, postgres_server):
    shim = await through("postgres", f"{postgres_server.url}?sslmode=require")
    with pytest.raises(BROKEN):
        await Psycopg().open(shim.db_url)
    assert "does not agree to TLS" in (await shim.calls())[0].detail


@pytest.mark.system
@pytest.mark.parametrize(
    "mode", ["prefer", "require", "verify-ca", "no-verify", "require&uselibpqcompat=true"]
)
async def test_the_shim_trusts_a_server_only_where_node_postgres_would(through, secure_postgres, mode):
    on_node.require_node(needs_packages=True)

    async def connects(url):
        return not await (
            await asyncio.create_subprocess_exec("node", on_node.FOLDER / "postgres.js", url)
        ).wait()

    unknown, outcomes = f"{secure_postgres.url}?sslmode={mode}", []
    for url in (unknown, f"{unknown}&sslrootcert={secure_postgres.ca_file}"):
        outcomes.append(await connects((await through("postgres", url)).db_url))
        assert outcomes[-1] == await connects(url)
    assert outcomes == [mode in ("no-verify", "require&uselibpqcompat=true"), True]


@pytest.mark.parametrize("mode", ["require", "verify-full"])
async def test_the_ca_in_pgsslrootcert_decides(through, secure_postgres, mode):
    url = f"{secure_postgres.url}?sslmode={mode}"
    shim = await through("postgres", url, trust={"PGSSLROOTCERT": str(secure_postgres.ca_file)})
    await (await Psycopg().open(shim.db_url)).raw.close()
    shim = await through("postgres", url, trust={"PGSSLROOTCERT": certifi.where()})
    with pytest.raises(BROKEN):
        await Psycopg().open(shim.db_url)
    assert "certificate verify failed" in (await shim.calls())[0].detail


async def test_a_refused_login_is_a_failed_call(through, secure_postgres):
    shim = await through("postgres", secure_postgres.verified_url.replace("sesame", "barley"))
    with pytest.raises(psycopg.OperationalError, match="authentication failed"):
        await Psycopg().open(shim.db_url)
    assert [(call.method, call.error) for call in await shim.calls()] == [("CONNECT", "28P01")]


async def test_a_clients_own_tls_passes_unread_and_is_reported(through, secure_postgres):
    shim = await through("postgres", secure_postgres.url)
    db = await Psycopg().open(shim.db_url)
    assert await db.rows("SELECT 1") == [(1,)]
    await db.raw.close()
    assert "put sslmode in the route's URL" in (await calls_of(shim))[0].unread


async def test_a_cancel_reaches_the_server(through, postgres_server):
    shim = await through("postgres", postgres_server.url)
    db = await Asyncpg().open(shim.db_url)
    with pytest.raises(TimeoutError):
        await db.raw.execute("SELECT pg_sleep(3600)", timeout=0.05)
    assert await db.rows("SELECT 1") == [(1,)]
    await db.raw.close()


async def test_a_write_that_is_cut_off_inside_a_transaction_took_no_effect(through, database):
    url, direct = database
    direct.execute("TRUNCATE orders")
    shim = await through("postgres", url, checks=counting(table="orders"))
    db = await Asyncpg().open(shim.db_url)
    await db.rows("BEGIN")
    inserting = asyncio.create_task(db.rows("INSERT INTO orders (id) SELECT pg_sleep(3600)::text"))
    sleepers = "FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND query LIKE 'INSERT%'"
    await eventually(lambda: direct.execute(f"SELECT 1 {sleepers}").fetchall())
    direct.execute(f"SELECT pg_terminate_backend(pid) {sleepers}")
    await asyncio.gather(inserting, return_exceptions=True)
    await eventually(lambda: any(call.effects for call in shim.seen(Call)))
    assert await writes(shim) == [False]
