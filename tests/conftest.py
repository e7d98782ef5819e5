"""Real Redis and Postgres servers. Each starts when a test first asks for it, and later tests share it."""

import pytest

from tests.support import servers

_PASSWORD = "open/sesame@7Qx"


def _running_redis(**options):
    if not servers.REDIS:
        pytest.skip("needs redis-server")
    return servers.running_redis(**options)


def _running_postgres(**options):
    if not servers.POSTGRES:
        pytest.skip("needs Postgres")
    return servers.running_postgres(**options)


@pytest.fixture(scope="session")
def redis_server():
    with _running_redis() as server:
        yield server


@pytest.fixture(scope="session")
def secure_redis():
    """With a password and TLS."""
    with _running_redis(password=_PASSWORD, tls=True) as server:
        yield server


@pytest.fixture(scope="session")
def postgres_server():
    with _running_postgres() as server:
        yield server


@pytest.fixture(scope="session")
def secure_postgres():
    """With a SCRAM login and TLS."""
    with _running_postgres(password=_PASSWORD, tls=True) as server:
        yield server


@pytest.fixture
def redis_url(redis_server):
    """Of the shared Redis, emptied for this test."""
    import redis

    with redis.Redis.from_url(redis_server.url) as client:
        client.flushall()
    return redis_server.url


@pytest.fixture
def postgres_url(postgres_server):
    """Of an empty database on the shared Postgres."""
    return servers.new_database(postgres_server).url
