"""What both versions share: the queue, the database and the model."""

import os
from functools import cache

import psycopg
from celery import Celery
from openai import OpenAI


def new_queue() -> Celery:
    return Celery("orders", broker=os.environ["REDIS_URL"])


def database() -> psycopg.Connection:
    """Used with `with`, it commits at the end of the block."""
    return psycopg.connect(os.environ["DATABASE_URL"], connect_timeout=5)


def store(*statements: tuple[str, list]) -> None:
    """In one transaction, which is tried again if the connection breaks."""
    for tries_left in (2, 1, 0):
        try:
            with database() as db:
                for statement in statements:
                    db.execute(*statement)
            return
        except psycopg.OperationalError:
            if not tries_left:
                raise


def create(*tables: str) -> None:
    with database() as db:
        db.execute("SELECT pg_advisory_xact_lock(1)")  # Replicas start together.
        for table in tables:
            db.execute(f"CREATE TABLE IF NOT EXISTS {table}")


@cache
def _model() -> OpenAI:
    return OpenAI(timeout=10)


def confirmation_for(request: str) -> str:
    messages = [
        {
            "role": "system",
            "content": "Confirm the order with its price. A lamp is 40 euros, and a desk 250.",
        },
        {"role": "user", "content": request},
    ]
    reply = _model().chat.completions.create(
        model=os.environ.get("OPENAI_MODEL", "gpt-4o-mini"), messages=messages
    )
    return reply.choices[0].message.content
