"""The operator's parts that need no cluster."""

import asyncio
import ssl

import pytest
from aiohttp.test_utils import TestClient, TestServer

from chaos_agents.checks.findings import Finding
from chaos_agents.checks.judge import Result
from chaos_agents.control.access import server_tls
from chaos_agents.control.certificates import namespace_authority, new_authority, operator_client_tls
from chaos_agents.engine.progress import Progress
from chaos_agents.operator import statuses
from chaos_agents.operator.server import application
from chaos_agents.operator.store import RunStore
from chaos_agents.runner.summary import summary_of
from chaos_agents.spec.status import RunAccess
from chaos_agents.stages.kubernetes.containers import Workload, control_setup
from chaos_agents.stages.kubernetes.names import RUN_TOKEN_HEADER
from tests.support.campaigns import campaign, chaos_agents, write

STARTED = statuses.started(statuses.queued(None, 5))


@pytest.fixture
def store(tmp_path):
    store = RunStore(tmp_path, "secret", 2**20)
    for uid in ("mine", "theirs"):
        store.folder(uid).mkdir()
        (store.folder(uid) / "history.jsonl").write_text(uid)
    return store


def conditions(status):
    return {each.type: each.status for each in status.conditions}


def test_a_running_status_shows_the_step_and_has_no_verdict():
    progress = Progress("outage", "load", 60, {"wrong": 2}, {"correct": 60, "wrong": 2}, 5)
    status = statuses.advanced(STARTED, progress)
    assert (status.message, status.step.tasks.wrong, status.tasks.correct) == ("outage: load", 2, 60)
    assert (status.verdict, conditions(status)) == (None, {"Finished": "False", "Passed": "Unknown"})


def test_a_final_status_stays_small_and_holds_no_evidence():
    findings = [Finding("fail", "outage", "x" * 5000, "answers", evidence=["a private answer"])] * 500
    result = Result(1, "fail", "sales", "run", "kubernetes", 0, {"answers": "fail"}, {}, [], findings, [])
    status = statuses.judged(STARTED, "Completed", summary_of(result), RunAccess(proxy="/", token="t"))
    assert conditions(status) == {"Finished": "True", "Passed": "False"}
    assert len(status.model_dump_json()) < 16_000
    assert "private" not in status.model_dump_json()


async def test_a_token_opens_its_own_run_and_no_other(store):
    app = application(Workload(image="chaos-agents:test"), str, store, lambda _: None)
    token = store.token("mine")
    async with TestClient(TestServer(app)) as client:

        async def get(path, token):
            reply = await client.get(path, headers={RUN_TOKEN_HEADER: token})
            return await reply.text() if reply.status == 200 else reply.status

        assert await get("/run", token) == '["history.jsonl"]'
        assert await get("/run/history.jsonl", token) == "mine"
        assert await get("/run/..%2Ftheirs%2Fhistory.jsonl", token) == 404
        for wrong in ("", "theirs", token.replace("mine", "theirs"), "é"):
            assert await get("/run/history.jsonl", wrong) == 404
        for given, reply in ((f"{token}\n", 200), ("theirs", 404), ("é", 404)):
            assert (await client.post("/run/history.jsonl", data=given)).status == reply
        assert (await client.post("/inject", data="{}")).status == 400


async def test_a_control_port_obeys_only_its_own_authority():
    ours = new_authority()

    async def greet(_, writer):
        writer.write(b"welcome")
        writer.close()

    async def heard_by(authority):
        try:
            reader, writer = await asyncio.open_connection(*address, ssl=operator_client_tls(authority))
            heard = await reader.read()
            writer.close()
        except (ssl.SSLError, ConnectionError):
            return b""
        return heard

    tls = server_tls(control_setup(ours.certificate))
    async with await asyncio.start_server(greet, "127.0.0.1", 0, ssl=tls) as server:
        address = server.sockets[0].getsockname()
        assert (await heard_by(ours), await heard_by(new_authority())) == (b"welcome", b"")


def test_a_restarted_operator_derives_the_same_authority_for_a_namespace():
    authority = new_authority()
    before = namespace_authority(authority, "team").certificate
    namespace_authority.cache_clear()
    assert namespace_authority(authority, "team").certificate == before


def test_a_kubeconfig_that_names_no_cluster_is_reported(tmp_path):
    file = write(tmp_path / "test.yaml", campaign())
    done = chaos_agents("run", file, "--out", tmp_path, env={"KUBECONFIG": str(tmp_path / "missing")})
    assert (done.returncode, "set KUBECONFIG, or run with --local" in done.stderr) == (3, True), done.stderr
