"""What the agent and the shim each get of a database's URL."""

import pytest

from chaos_agents.base.store_tls import Tls, tls_of
from chaos_agents.spec.store_urls import for_the_agent, for_the_shim


@pytest.mark.parametrize(
    ("url", "agents", "tls"),
    [
        ("redis://:pw@cache/1?db=2", "redis://:pw@shim:1/1?db=2", None),
        ("rediss://:pw@cache/0?ssl_cert_reqs=required&db=2", "redis://:pw@shim:1/0?db=2", Tls("name")),
        ("rediss://cache?ssl_cert_reqs=CERT_NONE", "redis://shim:1", Tls("nothing")),
        ("postgres://db/app", "postgres://shim:1/app", None),
        ("postgres://db/app?sslmode=disable", "postgres://shim:1/app?sslmode=disable", None),
        (
            "postgres://db/a?sslmode=require&channel_binding=require",
            "postgres://shim:1/a?sslmode=disable",
            Tls("nothing", is_ambiguous=True),
        ),
        (
            "postgres://db/a?sslmode=require&uselibpqcompat=true",
            "postgres://shim:1/a?sslmode=disable",
            Tls("nothing"),
        ),
        (
            "postgres://db/a?sslmode=require&sslaccept=strict",
            "postgres://shim:1/a?sslmode=disable",
            Tls("name"),
        ),
        (
            "postgres://db/a?sslmode=require&sslrootcert=%2Fca",
            "postgres://shim:1/a?sslmode=disable",
            Tls("issuer", True, "/ca", is_ambiguous=True),
        ),
        (
            "postgresql+asyncpg://db/a?ssl=prefer",
            "postgresql+asyncpg://shim:1/a?ssl=disable",
            Tls("nothing", False, is_ambiguous=True),
        ),
        ("postgres://db/a?ssl=true", "postgres://shim:1/a?ssl=false", Tls("name")),
    ],
)
def test_the_shim_takes_tls_over(url, agents, tls):
    assert for_the_agent("postgres" if url.startswith("post") else "redis", url, "shim:1") == agents
    assert tls_of(url) == tls_of(for_the_shim(url)) == tls
    assert "pw" not in for_the_shim(url)


def test_a_tcp_route_keeps_the_agents_own_tls():
    assert (
        for_the_agent("tcp", "rediss://cache?ssl_cert_reqs=none", "shim:1")
        == "rediss://shim:1?ssl_cert_reqs=none"
    )
