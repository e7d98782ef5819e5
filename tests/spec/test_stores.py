"""Rules of `reconcile` that read a store, short of a server."""

from types import SimpleNamespace

import pytest

from chaos_agents.base.errors import BadInput
from chaos_agents.base.scrubber import Scrubber
from chaos_agents.base.store_url import StoreUrl
from chaos_agents.engine.driver import Driver
from chaos_agents.engine.stored_campaign import CAMPAIGN, StoredCampaign
from chaos_agents.operator.validator import Validator
from chaos_agents.spec.files import parse_campaign
from chaos_agents.spec.sources import local_variables
from chaos_agents.stages.kubernetes.manifests import Owner
from tests.spec.test_sources import Objects
from tests.support.campaigns import campaign
from tests.support.histories import NAMES

FROM_SECRET = {"secret": {"name": "token", "key": "value"}}
ROWS = {"url": "postgresql://app@db/sales", "query": "SELECT id FROM orders"}
KEYS = {"url": "redis://cache", "key": "done"}


def with_rule(**rule):
    written = campaign()
    written["spec"]["checks"] = {"reconcile": {"rules": [{"name": "db", **rule}]}}
    return written


@pytest.mark.parametrize(
    ("rule", "fix"),
    [
        ({}, "add one of: path, postgres, redis"),
        ({"path": "/all"}, "add one of: ids, counter"),
        ({"path": "/all", "ids": "$", "redis": KEYS}, "it has path and redis; keep one"),
        ({"path": "/all", "ids": "$", "pages": {"cursor": "$.next"}}, "both cursor and parameter"),
        ({"redis": KEYS, "pages": {}}, "remove `pages`"),
        ({"redis": KEYS | {"pattern": "*"}}, "keep one"),
        ({"redis": {"url": "redis://cache"}}, "add one of: key, pattern"),
        ({"redis": KEYS | {"key": "$(task.id)"}}, "is not filled in here"),
        ({"redis": KEYS | {"url": "redis://:planted@cache"}}, "use urlFrom"),
        ({"redis": KEYS | {"url": "redis://cache?password=planted"}}, "use urlFrom"),
        ({"redis": KEYS | {"url": "redis://cache/first"}}, "no number"),
        ({"redis": KEYS | {"url": "unix:///run/redis.sock"}}, "no URL of Redis"),
        ({"postgres": {"query": "SELECT 1"}}, "add one of: url, urlFrom"),
        ({"postgres": ROWS | {"url": "postgresql://db/sales"}}, "names no user"),
        ({"postgres": ROWS | {"url": "postgresql://app@a:1,b:2/sales"}}, "one host"),
        ({"postgres": ROWS | {"url": "postgresql://app@db/sales?host=other"}}, "one host"),
        ({"postgres": ROWS | {"url": "postgresql://app@db/sales?sslmode=sure"}}, "use disable, prefer"),
        ({"postgres": ROWS | {"query": "SELECT '$(run.id)'"}}, "add `parameters`"),
        ({"postgres": ROWS | {"parameters": ["a"]}}, r"the query has no \$1"),
        ({"postgres": ROWS | {"query": "SELECT '$3', $1 -- $4"}}, r"has \$1, and no value"),
        ({"postgres": ROWS | {"passwordFrom": {}}}, "add `env: VARIABLE`"),
    ],
)
def test_a_mistake_is_told_with_its_fix(rule, fix):
    with pytest.raises(BadInput, match=fix) as refusal:
        parse_campaign("test", with_rule(**rule))
    assert "planted" not in str(refusal.value)


@pytest.mark.parametrize(
    ("kind", "text", "parts"),
    [
        (
            "postgres",
            "postgresql+asyncpg://a:p%2Fw@db/x?ssl=require",
            ("db", 5432, "a", "p/w", "x", ("nothing", True)),
        ),
        (
            "postgres",
            "jdbc:postgresql://[::1]:6/x?user=a&password=p",
            ("::1", 6, "a", "p", "x", ("nothing", False)),
        ),
        ("postgres", "postgres://a@db?sslrootcert=system", ("db", 5432, "a", "", "", ("name", True))),
        ("redis", "redis://:p@cache/2\n", ("cache", 6379, "", "p", "2", None)),
        ("redis", "rediss://a:p@cache:7?db=1", ("cache", 7, "a", "p", "1", ("name", True))),
        ("redis", "rediss://cache?ssl_cert_reqs=CERT_NONE", ("cache", 6379, "", "", "", ("nothing", True))),
    ],
)
def test_urls_as_clients_write_them(kind, text, parts):
    url = StoreUrl.parse(kind, text)
    assert (url.host, url.port, url.user, url.password, url.database, url.tls and url.tls[:2]) == parts


def test_a_local_run_needs_each_variable_and_a_ca_may_have_several_lines():
    source = ROWS | {"passwordFrom": {"env": "WORD"}, "caFrom": {"env": "CA"}}
    sources = parse_campaign("test", with_rule(postgres=source)).spec.store_sources
    assert set(local_variables([], {"WORD": "a", "CA": "b\nc"}, sources).values()) == {"a", "b\nc"}
    with pytest.raises(BadInput, match="The passwordFrom of the rule db comes from WORD, which is not set"):
        local_variables([], {"CA": "b"}, sources)


def test_the_stored_campaign_keeps_the_names_of_its_sources(tmp_path):
    source = {"env": "DB_PASSWORD", "secret": {"name": "sales-db-app", "key": "password"}}
    written = with_rule(postgres=ROWS | {"passwordFrom": source})
    StoredCampaign(parse_campaign("test", written), Scrubber()).save(tmp_path)
    assert "redacted" not in (tmp_path / CAMPAIGN).read_text()


@pytest.mark.parametrize(
    ("rule", "objects", "fix"),
    [
        ({"service": {"name": "db"}, "redis": KEYS | {"passwordFrom": FROM_SECRET}}, {}, None),
        ({"redis": KEYS}, {}, "add `service: {name: NAME}`"),
        ({"service": {"name": "db"}, "redis": KEYS | {"caFrom": {"env": "CA"}}}, {}, "only from a variable"),
        (
            {"service": {"name": "db"}, "redis": {"urlFrom": FROM_SECRET, "key": "done"}},
            {"secret": {"metadata": {}}},
            "No Secret token has opted in",
        ),
    ],
)
async def test_a_cluster_wants_a_service_and_secrets_that_opted_in(rule, objects, fix):
    validating = Validator(Objects(**objects), 1000, [])._validated(
        Owner("sales", "test", "0"), with_rule(**rule)
    )
    if fix is None:
        assert await validating
    else:
        with pytest.raises(BadInput, match=fix):
            await validating


@pytest.mark.parametrize(("stage", "url"), [("kubernetes", "http://db:5432"), ("local", "")])
async def test_in_a_cluster_the_load_is_sent_to_the_service_whatever_the_url_names(stage, url):
    async def service_url(service):
        return f"http://{service.name}:5432"

    async def start_load():
        return ["worker"]

    async def ping(*_, **__):
        pass

    async def lines(method, target, order):
        orders.append(order)
        yield []

    spec, orders = parse_campaign("test", with_rule(service={"name": "db"}, postgres=ROWS)).spec, []
    stage = SimpleNamespace(name=stage, service_url=service_url, start_load=start_load)
    recorder = SimpleNamespace(record=SimpleNamespace(names=NAMES), add_lines=list)
    driver = Driver(stage, SimpleNamespace(send=ping, lines=lines), recorder, spec, None, None)
    await driver.start()
    await driver.read_state(spec.checks.reconcile.rules[0], "after")
    assert [(order.url, order.run) for order in orders] == [(url, NAMES.run)]
