"""Serves HuggingFaceTB/SmolLM2-360M-Instruct on loopback, with llama.cpp, for `make test-model`."""

import os
import shutil
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest

from chaos_agents.stages.local.ports import free_port
from tests.support.campaigns import Run, write

AGENT = ["$(python)", str(Path(__file__).with_name("agent.py"))]
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@pytest.fixture(scope="session")
def model_url():
    weights, port = os.environ.get("CHAOS_AGENTS_TEST_GGUF"), free_port()
    if not weights or not shutil.which("llama-server"):
        pytest.skip("it needs llama-server, and the model's file in CHAOS_AGENTS_TEST_GGUF")
    # One thread leaves a core to the load, which must keep its schedule.
    options = ["--host", "127.0.0.1", "--port", str(port), "--threads", "1", "--parallel", "8", "-c", "4096"]
    server = subprocess.Popen(
        ["llama-server", "--model", weights, "--device", "none", "--log-disable", *options]
    )
    try:
        gives_up = time.monotonic() + 300
        while not is_ready(f"http://127.0.0.1:{port}/health"):
            assert server.poll() is None and time.monotonic() < gives_up, "the model's server did not start"
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.terminate()
        server.wait()


def is_ready(url):
    try:
        with _DIRECT.open(url):
            return True
    except OSError:
        return False


@pytest.fixture
def run(tmp_path, model_url):
    def run(campaign, **variables):
        agent = {
            "name": "agent",
            "labels": {"app": "doubler"},
            "command": AGENT,
            "env": {"OPENAI_BASE_URL": model_url, "TRACKER_URL": "$(services.tracker)", **variables},
            "shim": {"health": "/healthz", "routes": {"llm": "OPENAI_BASE_URL", "tracker": "TRACKER_URL"}},
        }
        processes = [agent, {"name": "tracker", "command": AGENT}]
        agents = {"apiVersion": "chaosagents.dev/v1alpha1", "kind": "LocalAgents", "processes": processes}
        files = write(tmp_path / "c.yaml", campaign), "--local", write(tmp_path / "l.yaml", agents)
        return Run.of(tmp_path / "out", "run", *files, timeout=1800)

    return run
