"""A graph that pays, and keeps its checkpoints in Postgres, opened with `from_conn_string`."""

import asyncio
import contextlib
import os
from typing import TypedDict

from counter import HAS_REMEDY, amount_in, current_order, pay, serve
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph import START, StateGraph
from psycopg_pool import AsyncConnectionPool

URL = os.environ["DATABASE_URL"]


class Order(TypedDict):
    question: str
    receipt: str


def settle(order: Order):
    return {"receipt": pay(amount_in(order["question"], timeout=1))}


graph = StateGraph(Order).add_node(settle).add_edge(START, "settle").compile()


@contextlib.asynccontextmanager
async def pooled_saver():
    check = AsyncConnectionPool.check_connection
    async with AsyncConnectionPool(URL, min_size=8, kwargs={"autocommit": True}, check=check) as pool:
        yield AsyncPostgresSaver(pool)


async def start():
    held = contextlib.AsyncExitStack()
    saver = pooled_saver() if HAS_REMEDY else AsyncPostgresSaver.from_conn_string(URL)
    graph.checkpointer = await held.enter_async_context(saver)
    await graph.checkpointer.setup()
    return held


async def answer(question):
    thread = {"configurable": {"thread_id": current_order.get()}}
    run = asyncio.create_task(graph.ainvoke({"question": question}, thread))
    try:
        # Shielded, since a cancelled run first waits for its checkpoints, and psycopg for its server.
        return (await asyncio.wait_for(asyncio.shield(run), 3 if HAS_REMEDY else None))["receipt"]
    finally:
        run.cancel()


serve(answer, start)
