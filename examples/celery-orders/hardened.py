"""The same service, for a queue that may deliver a job twice or never.

The database is the record of what is to be done, and the queue only says when. A job that is overdue is
sent again, and storing an order a second time changes nothing.
"""

import logging
import threading
import uuid
from contextlib import asynccontextmanager

from common import confirmation_for, create, database, new_queue, store
from fastapi import Body, FastAPI

# Each wait is twice the last, so that a backlog does not feed itself.
OVERDUE = """
    UPDATE jobs SET wait = 2 * wait, sent_at = now() WHERE sent_at + wait < now() RETURNING job::text, request
"""

queue = new_queue()


@queue.task
def place(job: str, request: str) -> None:
    order = [job, request, confirmation_for(request)]
    store(
        ("INSERT INTO orders VALUES (%s, %s, %s) ON CONFLICT DO NOTHING", order),
        ("DELETE FROM jobs WHERE job = %s", [job]),
    )


def send_overdue_jobs(stopping: threading.Event) -> None:
    while not stopping.wait(1):
        try:
            with database() as db:
                for job, request in db.execute(OVERDUE).fetchall():
                    place.delay(job, request)
        except Exception:
            logging.exception("Overdue jobs wait for the next round.")


@asynccontextmanager
async def lifespan(_):
    create(
        "jobs (job uuid PRIMARY KEY, request text,"
        " sent_at timestamptz DEFAULT now(), wait interval DEFAULT '5s')",
        "orders (job uuid PRIMARY KEY, request text, confirmation text)",
    )
    threading.Thread(target=send_overdue_jobs, args=[stopping := threading.Event()]).start()
    yield
    stopping.set()


web = FastAPI(lifespan=lifespan)


@web.post("/orders", status_code=202)
def accept(request: str = Body(embed=True)):
    with database() as db:
        db.execute("INSERT INTO jobs VALUES (%s, %s)", [job := str(uuid.uuid4()), request])
    place.delay(job, request)
    return {"id": job}


@web.get("/orders/{job}")
def status(job: uuid.UUID):
    with database() as db:
        row = db.execute("SELECT confirmation FROM orders WHERE job = %s", [job]).fetchone()
    return {"status": "done", "confirmation": row[0]} if row else {"status": "pending"}


@web.get("/healthz")
def health():
    return "ok"
