"""Takes an order, and has a worker confirm and store it. It trusts the queue to deliver each job once."""

import uuid
from contextlib import asynccontextmanager

from common import confirmation_for, create, database, new_queue, store
from fastapi import Body, FastAPI

queue = new_queue()


@queue.task
def place(job: str, request: str) -> None:
    store(("INSERT INTO orders VALUES (%s, %s, %s)", [job, request, confirmation_for(request)]))


@asynccontextmanager
async def lifespan(_):
    create("orders (job uuid, request text, confirmation text)")
    yield


web = FastAPI(lifespan=lifespan)


@web.post("/orders", status_code=202)
def accept(request: str = Body(embed=True)):
    place.delay(job := str(uuid.uuid4()), request)
    return {"id": job}


@web.get("/orders/{job}")
def status(job: uuid.UUID):
    with database() as db:
        row = db.execute("SELECT confirmation FROM orders WHERE job = %s", [job]).fetchone()
    return {"status": "done", "confirmation": row[0]} if row else {"status": "pending"}


@web.get("/healthz")
def health():
    return "ok"
