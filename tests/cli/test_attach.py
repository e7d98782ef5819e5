import contextlib
import json
import os
import socket
import subprocess
import sys
import time
import urllib.request

import pytest

from chaos_agents.base.errors import BadInput
from chaos_agents.cli.standalone import Options, plan_shim
from chaos_agents.spec.files import load_all
from chaos_agents.stages.local.attached import SECRET_VARIABLE, shared_secret
from chaos_agents.stages.local.ports import LOOPBACK, free_port, url_of
from tests.support.campaigns import COMMAND, ROOT, Run, campaign, write

SECRET = "a-secret-for-this-test"
DOUBLER = [sys.executable, ROOT / "tests/local/doubler.py"]
HEAD = {"apiVersion": "chaosagents.dev/v1alpha1", "kind": "LocalAgents"}


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


@contextlib.contextmanager
def started(command, port, **variables):
    with subprocess.Popen(list(map(str, command)), env=os.environ | variables) as process:
        try:
            while not listens(port):
                assert process.poll() is None
                time.sleep(0.02)
            yield
        finally:
            process.terminate()


def free_block():
    """A shim's ports lie side by side, so these are below all that are handed out one by one."""
    return next(port for port in range(9_200, 9_900, 20) if not any(map(listens, range(port, port + 11))))


@pytest.mark.system
def test_a_run_attaches_to_a_running_agent_and_leaves_it_running_and_whole(tmp_path):
    tool, agent, control = free_port(), free_port(), free_block()
    shim = [*COMMAND, "shim", "agent", "--route", f"tool={url_of(tool)}", "--agent-port", agent]
    running = {"name": "agent", "labels": {"app": "doubler"}, "url": url_of(control + 1)}
    agents = write(tmp_path / "l.yaml", HEAD | {"running": [running | {"shims": [url_of(control)]}]})
    fault = {"match": {"route": "tool"}, "inject": {"corrupt": {"replace": {"from": "42", "to": "24"}}}}
    plan = write(tmp_path / "c.yaml", campaign(steps=[{"name": "s", "tasks": 4, "faults": [fault]}]))

    def run(secret):
        environment = os.environ | {SECRET_VARIABLE: secret}
        return Run.of(tmp_path / "out", "run", plan, "--local", agents, env=environment)

    assert "nothing answers there" in run(SECRET).output
    with (
        started(DOUBLER, tool, PORT=str(tool)),
        started(DOUBLER, agent, PORT=str(agent), TOOL_URL=url_of(control + 10)),
        started([*shim, "--health", "/healthz", "--port", control], control, **{SECRET_VARIABLE: SECRET}),
    ):
        refused = run(SECRET.upper())
        assert refused.code == 3 and f"the same {SECRET_VARIABLE}" in refused.output
        attached = run(SECRET)
        assert attached.failures() == {("answers", "s")}
        assert attached.step("s")["tasks"] == {"correct": 2, "wrong": 2, "error": 0, "hang": 0}
        assert SECRET not in (attached.folder / "history.jsonl").read_text()
        with urllib.request.urlopen(f"{url_of(control + 1)}/ask", b'{"number": 21}') as reply:
            assert json.load(reply) == {"answer": 42}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"routes": ["https://user:password@host"]}, "number 1: write NAME=URL"),
        ({"routes": ["inbound=http://host"]}, "name is taken"),
        ({"routes": []}, "nothing to do"),
        ({"health": "/healthz"}, "add --agent-port"),
        ({"config": (ROOT / "docs", ROOT / "docs")}, "would replace its files"),
    ],
)
def test_a_shims_mistakes_are_explained(changes, cause):
    options = Options("agent", ["llm=http://host"], None, None, None, LOOPBACK, 21700)._replace(**changes)
    with pytest.raises(BadInput, match=cause) as raised:
        plan_shim(options, SECRET)
    assert "password" not in str(raised.value)


@pytest.mark.parametrize("environment", [{}, {SECRET_VARIABLE: "short"}])
def test_a_shim_has_no_default_secret(environment):
    with pytest.raises(BadInput, match=SECRET_VARIABLE):
        shared_secret(environment)


@pytest.mark.parametrize("url", ["localhost:8000", "http://localhost:8000/ask", "http://a:b@localhost"])
def test_a_running_service_is_only_an_origin(tmp_path, url):
    with pytest.raises(BadInput, match="only scheme, host and port"):
        load_all(write(tmp_path / "l.yaml", HEAD | {"running": [{"name": "a", "url": url}]}))
