"""A front that hands each order to stock RQ workers, with retries. They read this file as their settings."""

import os
from datetime import UTC, datetime, timedelta

from counter import HAS_REMEDY, amount_in, charge, serve_jobs
from redis import Redis
from rq import Queue, Retry

REDIS_URL = os.environ["REDIS_URL"]
LONGEST_JOB, PATIENCE = timedelta(seconds=3), timedelta(seconds=7)
queue = Queue(connection=Redis.from_url(REDIS_URL, socket_timeout=1))


def pay(question, order):
    return charge(amount_in(question, timeout=1), order, keyed=True)


def submit(question, order):
    return queue.enqueue("rq-stranded-job.pay", question, order, retry=Retry(max=2)).id


def look_up(job_id):
    job = queue.fetch_job(job_id)
    status = job.get_status(refresh=False)
    if HAS_REMEDY and status in ("queued", "started"):
        if datetime.now(UTC) - job.created_at > PATIENCE:
            job.cancel()
            return "failed", None
        # A job that a worker took and never started still says "queued".
        if datetime.now(UTC) - job.enqueued_at > LONGEST_JOB and queue.get_job_position(job) is None:
            queue.enqueue_job(job, at_front=True)
    return status, job.return_value() if status == "finished" else None


if __name__ == "__main__":
    serve_jobs(submit, look_up)
