"""The example with a stock Celery worker, on local processes and real servers."""

import os

import pytest

from tests.support.campaigns import Run
from tests.support.celery_orders import EXAMPLE, FAILURES, check


@pytest.mark.system
@pytest.mark.parametrize("version", FAILURES)
def test_fragile_fails_and_hardened_passes(tmp_path, redis_url, postgres_url, version):
    env = os.environ | {"VERSION": version, "REDIS_URL": redis_url, "DATABASE_URL": postgres_url}
    files = EXAMPLE / "campaign.yaml", "--local", EXAMPLE / "local.yaml"
    run = Run.of(tmp_path, "run", *files, env=env, timeout=600)
    check(run, version)
    if version == "fragile":
        assert "queue → worker, BRPOP celery" in run.output
        assert run.output.count("worker: Key the write by the job's id") == 2
