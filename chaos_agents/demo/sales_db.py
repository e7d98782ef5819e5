"""The sales database and the audit log, on SQLite in memory."""

import json
import sqlite3
from contextlib import suppress

from aiohttp import web

from chaos_agents.demo.calls import Json
from chaos_agents.demo.serving import application, serve

QUARTERS = ("2023 Q1", "2023 Q2", "2023 Q3", "2023 Q4")
UNITS = {
    ("Alpha", "North America"): (980, 1040, 1100, 1250),
    ("Alpha", "South America"): (390, 420, 465, 430),
    ("Alpha", "Europe"): (700, 745, 720, 790),
    ("Alpha", "Asia Pacific"): (510, 560, 640, 675),
    ("Beta", "North America"): (1320, 1290, 1410, 1480),
    ("Beta", "South America"): (240, 275, 310, 335),
    ("Beta", "Europe"): (870, 900, 860, 915),
    ("Beta", "Asia Pacific"): (605, 590, 655, 710),
    ("Gamma", "North America"): (150, 210, 290, 380),
    ("Gamma", "South America"): (45, 60, 85, 120),
    ("Gamma", "Europe"): (130, 165, 180, 255),
    ("Gamma", "Asia Pacific"): (95, 140, 225, 345),
}

SCHEMA = """
    CREATE TABLE sales (product TEXT COLLATE NOCASE, region TEXT COLLATE NOCASE, quarter TEXT, units INTEGER);
    CREATE TABLE audit (idempotency_key TEXT UNIQUE, entry TEXT);
"""
SALES_AND_GROWTH = """
    SELECT product, region, quarter, units AS sales, round(100.0 * (units - previous) / previous, 1) AS growth
    FROM (
        SELECT *, lag(units) OVER (ORDER BY quarter) AS previous
        FROM sales WHERE product = :product AND region = :region
    )
    WHERE quarter = :quarter
"""
DB = web.AppKey("db", sqlite3.Connection)


async def read_body(request: web.Request, *required: str) -> Json:
    with suppress(ValueError):
        body = await request.json()
        if isinstance(body, dict) and all(isinstance(body.get(name), str) for name in required):
            return body
    problem = {"error": f"expected a JSON object with text for {', '.join(required)}"}
    raise web.HTTPBadRequest(text=json.dumps(problem), content_type="application/json")


async def query(request: web.Request) -> web.Response:
    asked = await read_body(request, "product", "region", "quarter")
    row = request.app[DB].execute(SALES_AND_GROWTH, asked).fetchone()
    if row is None:
        return web.json_response({"error": "no sales for that product, region and quarter"}, status=404)
    return web.json_response(dict(row))


async def add_entry(request: web.Request) -> web.Response:
    entry = await read_body(request, "requestId")
    # NULLs never collide, so a write without a key is always a new entry.
    row = (request.headers.get("Idempotency-Key"), json.dumps(entry))
    created = request.app[DB].execute("INSERT OR IGNORE INTO audit VALUES (?, ?)", row).rowcount == 1
    return web.json_response({"requestId": entry["requestId"]}, status=201 if created else 200)


async def list_entries(request: web.Request) -> web.Response:
    rows = request.app[DB].execute("SELECT entry FROM audit ORDER BY rowid")
    return web.json_response({"entries": [json.loads(row["entry"]) for row in rows]})


def create_app() -> web.Application:
    db = sqlite3.connect(":memory:", isolation_level=None)
    db.row_factory = sqlite3.Row
    db.executescript(SCHEMA)
    for (product, region), year in UNITS.items():
        for quarter, units in zip(QUARTERS, year, strict=True):
            db.execute("INSERT INTO sales VALUES (?, ?, ?, ?)", (product, region, quarter, units))

    async def close(_: web.Application) -> None:
        db.close()

    app = application(
        web.post("/query", query), web.post("/entries", add_entry), web.get("/entries", list_entries)
    )
    app[DB] = db
    app.on_cleanup.append(close)
    return app


if __name__ == "__main__":
    serve(create_app())
