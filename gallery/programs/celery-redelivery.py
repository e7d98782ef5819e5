"""A front that hands each order to a stock Celery worker, which acknowledges it once it is done."""

import os

from celery import Celery
from counter import HAS_REMEDY, amount_in, charge, serve_jobs

app = Celery(broker=os.environ["REDIS_URL"], backend=os.environ["REDIS_URL"])
app.conf.task_acks_late = True
# By default these are an hour, and a sweep every 100 s.
app.conf.broker_transport_options = {
    "visibility_timeout": 2,
    "unacked_restore_interval": 1,
    "unacked_restore_throttle": 1,
}


@app.task(name="pay")
def pay(question, order):
    return charge(amount_in(question, timeout=5), order, keyed=HAS_REMEDY)


def look_up(job):
    found = app.backend.get_task_meta(job)
    return {"SUCCESS": "finished", "FAILURE": "failed"}.get(found["status"], "waiting"), str(found["result"])


if __name__ == "__main__":
    serve_jobs(lambda question, order: pay.delay(question, order).id, look_up)
