"""A durable graph that pays, and at its start resumes the threads that a crash cut off."""

import re
import sqlite3
from pathlib import Path
from typing import TypedDict

from counter import HAS_REMEDY, charge, current_order, serve
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph


class Order(TypedDict):
    id: str
    amount: int
    receipt: str


def pay(order: Order):
    return {"receipt": charge(order["amount"], order["id"], keyed=HAS_REMEDY)}


saver = SqliteSaver(sqlite3.connect(Path.home() / "checkpoints.db", check_same_thread=False))
graph = StateGraph(Order).add_node(pay).add_edge(START, "pay").compile(saver)


def run(order, thread):
    return graph.invoke(order, {"configurable": {"thread_id": thread}}, durability="sync")["receipt"]


def answer(question):
    return run(
        {"id": current_order.get(), "amount": int(re.search(r"\d+", question)[0])}, current_order.get()
    )


for thread in {saved.config["configurable"]["thread_id"] for saved in saver.list(None)}:
    if graph.get_state({"configurable": {"thread_id": thread}}).next:
        run(None, thread)
serve(answer)
