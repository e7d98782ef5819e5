"""A runner and the operator's session with it, over a real connection. The agents are local processes."""

import asyncio
import contextlib
import json
from functools import partial
from types import SimpleNamespace

import aiohttp
import pytest

from chaos_agents.base.errors import CannotRun
from chaos_agents.base.service import Service
from chaos_agents.base.waiting import cancel, until
from chaos_agents.control.certificates import new_authority, runner_identity
from chaos_agents.control.setup import ControlSetup
from chaos_agents.engine.steering import Radius, Steering
from chaos_agents.operator.runner_job import connect
from chaos_agents.operator.runner_requests import RunnerRequests
from chaos_agents.operator.runner_session import RunnerSession, assignment_of
from chaos_agents.operator.store import RunStore
from chaos_agents.runner import connection, messages
from chaos_agents.runner.remote import RemoteRadius
from chaos_agents.runner.server import serve
from chaos_agents.runner.upload import Upload
from chaos_agents.spec.files import load_together, parse_campaign
from chaos_agents.stages.kubernetes.manifests import Owner
from chaos_agents.stages.local.ports import free_port
from chaos_agents.stages.local.stage import LocalStage
from tests.local.test_steering import status_of_a_task
from tests.support.campaigns import campaign
from tests.support.doublers import errors

AGENT = Service(name="agent")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def running(files, tmp_path):
    @contextlib.asynccontextmanager
    async def running(document, **agent):
        _, path, _, local = files(document, **agent)
        loaded, agents = load_together(path, local)
        stage = LocalStage(agents, tmp_path, loaded.spec.target, tmp_path / "logs", {}, 1)
        setup = ControlSetup(host="127.0.0.1", port=free_port(), secret=stage.credentials.secret)
        run = SimpleNamespace(stage=stage, progress=[], scratch=tmp_path / "scratch", stored=tmp_path / "uid")
        run.steering, run.runner = Steering(), asyncio.create_task(serve(setup, run.scratch, Steering()))
        requests = RunnerRequests(stage, loaded.spec, run.steering.radius)
        requests.prepare()
        headers = {"Authorization": f"Bearer {setup.secret}"}
        with RunStore(tmp_path, "secret", 2**30).open_run(Owner("team", "test", "uid"), "uid") as stored:
            async with aiohttp.ClientSession(headers=headers) as client:
                run.socket = await connect(client, f"http://127.0.0.1:{setup.port}")
                session = RunnerSession(run.socket, requests, run.steering, stored, run.progress.append)
                issue = partial(runner_identity, new_authority(), "team", "uid")
                run.ended = asyncio.create_task(session.run(assignment_of(loaded, run.steering), issue))
                try:
                    yield run
                finally:
                    await cancel(run.ended)
                    await run.socket.close()
                    await run.runner
                    await requests.stop()

    return running


@pytest.mark.system
async def test_the_operators_copy_is_the_folder_as_the_end_of_the_run_rewrote_it(running):
    async with running(campaign(steps=[errors(duration="2s")], record={"bodies": "findings"})) as run:
        history = run.stored / "history.jsonl"
        assert await until(
            lambda: history.exists() and history.read_bytes().count(b'"cycleStarted"') > 1, 120
        )
        streamed = history.read_bytes()
        ended = await run.ended
    assert contents(run.stored) == contents(run.scratch)
    assert not history.read_bytes().startswith(streamed), "judging has dropped bodies"
    verdict = json.loads((run.stored / "result.json").read_text())["verdict"]
    assert (ended.stop_cause, ended.summary.verdict, verdict) == ("", "pass", "pass")
    assert (ended.summary.fired > 0, run.steering.radius.taken) == (True, 0)


@pytest.mark.system
async def test_a_runner_undoes_its_faults_and_exits_when_the_operator_falls_silent(running, monkeypatch):
    async with running(campaign(steps=[errors(duration="10m")])) as run:
        assert await until(lambda: run.progress and run.progress[-1].fired, 120)
        assert await status_of_a_task(run.stage, AGENT) != 200
        monkeypatch.setattr(connection, "LEASE_SECONDS", 1)
        heard = len(run.progress)
        await until(lambda: len(run.progress) > heard + 2, 60)
        await cancel(run.ended)
        await asyncio.wait_for(run.runner, 60)
        assert await status_of_a_task(run.stage, AGENT) == 200


async def test_a_file_that_is_masked_again_replaces_what_was_streamed(tmp_path):
    stored, replacing = {}, []

    async def receive(message):
        if isinstance(message, messages.Append):
            stored[message.name] = stored.get(message.name, b"") + message.content
        elif isinstance(message, messages.Replace):
            replacing.append(message.name)
            stored[message.name] = b""
        else:
            stored[replacing[-1]] += message.content

    upload = Upload(tmp_path, receive)
    for name in ("history.jsonl", "campaign.yaml", "recording.jsonl"):
        (tmp_path / name).write_text("key: hunter22\n")
    await upload.send_growth()
    (tmp_path / "campaign.yaml").write_text("key: [masked]\n")
    (tmp_path / "history.tmp").write_text("key: [redacted]\nmore\n")
    await upload.send_growth()
    (tmp_path / "history.tmp").replace(tmp_path / "history.jsonl")
    await upload.send_growth()
    assert set(stored.values()) == {b"key: hunter22\n"}
    await upload.send_changed_files()
    assert (stored, replacing) == (contents(tmp_path), ["campaign.yaml", "history.jsonl"])


@pytest.mark.parametrize(
    "question",
    [messages.FindService(Service(name="database")), messages.HandleGhost("agent-0", "isolate")],
    ids=["another Service", "relabelling with no ghostResponse"],
)
async def test_a_runner_gets_nothing_that_its_campaign_does_not_need(question):
    requests = RunnerRequests(None, parse_campaign("test", campaign()).spec, Radius())
    with pytest.raises(CannotRun, match="its campaign does not need"):
        await requests.answer(question)


async def test_room_is_counted_by_the_operator_and_a_runner_gives_back_only_its_own():
    shared = Radius(3)
    await shared.take("another run's", 1)
    requests = RunnerRequests(None, parse_campaign("test", campaign()).spec, shared)
    operator = SimpleNamespace(ask=requests.answer, post=lambda sent: requests.give_back(sent.instances))
    radius = RemoteRadius(operator, shared.most)

    async def one_more():
        while (answer := radius.take_one_more()) is None:
            await asyncio.sleep(0)
        return answer

    await radius.take("ours", 1)
    assert (await one_more(), await one_more(), shared.taken) == (True, False, 3)
    radius.give_back(100)
    assert shared.taken == 1
