"""The agent that filled the stored task tables. `python -m tests.kit.checkout` prints such a table as SQL."""

import asyncio
import multiprocessing
import os
import sqlite3
import tempfile
from decimal import Decimal
from pathlib import Path

from pydantic import BaseModel

from chaos_agents import kit


class Order(BaseModel):
    id: str
    price: Decimal


class Receipt(BaseModel):
    number: int


def checkout(made, troubles=None):
    """Notes each write in `made`. `troubles` gives, for an order, where its task dies or a reply is lost."""

    def passed(order, point):
        match (troubles or {}).get(order):
            case ("dies", where) if where == point:
                os._exit(0)
            case ("raises", where) if where == point:
                raise TimeoutError("no reply")

    @kit.tool()
    async def charge(order: str, amount: Decimal) -> Decimal:
        made.append((order, "charge"))
        passed(order, "in charge")
        return amount

    @kit.tool(effect="keyed")
    async def book(order: str) -> Receipt:
        made.append((order, "book", kit.idempotency_key()))
        passed(order, "in book")
        return Receipt(number=7)

    @kit.tool()
    async def mail(order):
        made.append((order, "mail"))
        return {"to": "the buyer"}

    async def shop(order: Order) -> Decimal:
        passed(order.id, "at first")
        paid = await charge(order.id, order.price)
        passed(order.id, "after charge")
        receipt = await book(order.id)
        sent = await mail(order.id)
        passed(order.id, "at last")
        assert (receipt.number, sent["to"]) == (7, "the buyer")
        return paid * 2

    return shop


TROUBLES = {
    "finished": None,
    "failed": ("raises", "at first"),
    "in-doubt": ("raises", "in charge"),
    "resolved": ("raises", "in charge"),
    "died-after-charge": ("dies", "after charge"),
    "died-in-charge": ("dies", "in charge"),
    "died-in-book": ("dies", "in book"),
    "died-at-last": ("dies", "at last"),
}


def order(id):
    return Order(id=id, price=Decimal("12.50"))


def _run(path, id):
    asyncio.run(kit.Hardened(checkout([], TROUBLES), table=kit.TaskTable(path))(order(id), id))


def _dump(path):
    for id in TROUBLES:
        (process := multiprocessing.Process(target=_run, args=(path, id))).start()
        process.join()
    with kit.TaskTable(path) as table, kit.Versions(path) as versions:
        table.resolve("resolved", "25.00")
        table.add("waiting", "shop", order("waiting"))
        versions.write("stock", {"lamp": 3}, 0)
    db = sqlite3.connect(path)
    yield from db.iterdump()
    for name in ("application_id", "user_version"):
        yield f"PRAGMA {name} = {db.execute(f'PRAGMA {name}').fetchone()[0]};"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print(*_dump(Path(folder, "tasks.db")), sep="\n")
