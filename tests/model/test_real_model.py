"""A campaign against an agent on a real model, which is served on loopback. Run it with `make test-model`."""

import os
import socket
import subprocess
import time
from pathlib import Path

import pytest

from chaos_agents.stages.local.ports import free_port
from tests.model.agent import CITIES
from tests.support.campaigns import Run, campaign, write

pytestmark = pytest.mark.slow

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
AGENT = ["$(python)", str(Path(__file__).with_name("agent.py"))]
TASK = {
    "name": "where",
    "request": {"path": "/ask", "json": {"parcel": "$(parcel)"}},
    "expect": [{"contains": "$(city)"}],
    "cases": [{"parcel": parcel, "city": city} for parcel, city in CITIES.items()],
}


def step(name, route, inject, **more):
    return {"name": name, "tasks": 4, "faults": [{"match": {"route": route}, "inject": inject}], **more}


CAMPAIGN = campaign(
    load={"rate": 0.5, "deadline": "60s", "tasks": [TASK]},
    warmUp={"tasks": 1},
    baseline={"tasks": 8},
    steps=[
        step("slow-model", "llm", {"delay": {"duration": "500ms"}}, require="correct"),
        step("tracker-down", "tracker", {"httpError": {"status": 503}}),
        step("cut-short", "llm", {"cutStream": {"afterEvents": 3, "how": "end"}}),
    ],
)


@pytest.fixture(scope="module")
def model_url():
    program, port = os.environ.get("CHAOS_AGENTS_TEST_TRANSFORMERS"), free_port()
    if not program:
        pytest.skip("CHAOS_AGENTS_TEST_TRANSFORMERS names no program; run `make test-model`")
    options = ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    # One thread leaves a core to the load, which must keep its schedule.
    server = subprocess.Popen([program, "serve", MODEL, *options], env=os.environ | {"OMP_NUM_THREADS": "1"})
    try:
        gives_up = time.monotonic() + 900
        while not listens(port):
            assert server.poll() is None and time.monotonic() < gives_up, "the model's server did not start"
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.terminate()
        server.wait()


def listens(port):
    with socket.socket() as connection:
        return connection.connect_ex(("127.0.0.1", port)) == 0


def run(folder, model_url, **variables):
    agent = {
        "name": "agent",
        "labels": {"app": "doubler"},
        "command": AGENT,
        "env": {
            "MODEL": MODEL,
            "OPENAI_BASE_URL": model_url,
            "TRACKER_URL": "$(services.tracker)",
            **variables,
        },
        "shim": {"health": "/healthz", "routes": {"llm": "OPENAI_BASE_URL", "tracker": "TRACKER_URL"}},
    }
    processes = [agent, {"name": "tracker", "command": AGENT}]
    agents = {"apiVersion": "chaosagents.dev/v1alpha1", "kind": "LocalAgents", "processes": processes}
    files = write(folder / "c.yaml", CAMPAIGN), "--local", write(folder / "l.yaml", agents)
    return Run.of(folder / "out", "run", *files)


def test_the_model_fills_a_gap_with_an_answer_of_its_own_and_the_campaign_shows_it(tmp_path, model_url):
    done = run(tmp_path, model_url)
    assert done.failures() == {("answers", "tracker-down"), ("answers", "cut-short")}, done.output
    assert [step["tasks"]["wrong"] for step in done.result["steps"]] == [0, 0, 4, 4]
    usage = done.step("baseline")["usage"]
    assert usage["inputTokens"]["mean"] > 16 >= usage["outputTokens"]["most"] > 0


def test_an_agent_that_admits_its_failures_passes(tmp_path, model_url):
    done = run(tmp_path, model_url, CAREFUL="1")
    assert (done.code, done.result["verdict"]) == (0, "pass"), done.output
    assert [step["tasks"]["error"] for step in done.result["steps"]] == [0, 0, 4, 4]
