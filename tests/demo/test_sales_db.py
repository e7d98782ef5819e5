import pytest
from aiohttp.test_utils import TestClient, TestServer

from chaos_agents.demo import sales_db


@pytest.fixture
async def db():
    async with TestClient(TestServer(sales_db.create_app())) as client:
        yield client


@pytest.mark.parametrize(
    ("product", "region", "quarter", "sales", "growth"),
    [
        ("Alpha", "North America", "2023 Q4", 1250, 13.6),
        ("Beta", "Europe", "2023 Q3", 860, -4.4),
        ("Alpha", "South America", "2023 Q4", 430, -7.5),
        ("Gamma", "Europe", "2023 Q1", 130, None),
    ],
)
async def test_gives_sales_and_growth(db, product, region, quarter, sales, growth):
    query = {"product": product, "region": region, "quarter": quarter}

    reply = await db.post("/query", json=query)

    assert await reply.json() == query | {"sales": sales, "growth": growth}


@pytest.mark.parametrize(
    ("query", "status"),
    [({"product": "Alpha", "region": "Atlantis", "quarter": "2023 Q4"}, 404), ({"product": "Alpha"}, 400)],
)
async def test_states_its_errors(db, query, status):
    reply = await db.post("/query", json=query)

    assert reply.status == status
    assert "error" in await reply.json()


@pytest.mark.parametrize(("headers", "count"), [({}, 2), ({"Idempotency-Key": "k"}, 1)])
async def test_a_repeated_write_is_doubled_unless_it_has_a_key(db, headers, count):
    for _ in range(2):
        assert (await db.post("/entries", json={"requestId": "r"}, headers=headers)).ok

    assert await (await db.get("/entries")).json() == {"entries": [{"requestId": "r"}] * count}
