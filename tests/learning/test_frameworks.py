"""From one curl command to a proven fix, with no key, on agents on Google's ADK and on Node."""

import json
import os
from pathlib import Path

import pytest

from tests.clients import on_node
from tests.support.campaigns import Run, chaos_agents
from tests.support.searches import weaknesses

pytestmark = pytest.mark.slow
ADK = os.environ.get("CHAOS_AGENTS_TEST_ADK", "")
QUESTION = "What is the price of the lamp?"


def on_adk():
    if not ADK:
        pytest.skip("needs the environment that make test-slow builds")
    message = {"role": "user", "parts": [{"text": QUESTION}]}
    body = {"appName": "quotes", "userId": "u", "sessionId": "s1", "newMessage": message}
    # Sessions in memory would be a second defect: a leak.
    stores = "--session_service_uri", "sqlite:///sessions.db", "--artifact_service_uri", "memory://"
    options = "--port", "8000", *stores
    return "/run", body, [Path(ADK).absolute(), "api_server", *options, Path(__file__).with_name("adk")]


def on_vercels_sdk():
    on_node.require_node(needs_packages=True)
    message = {"id": "1", "role": "user", "parts": [{"type": "text", "text": QUESTION}]}
    return "/api/chat", {"messages": [message]}, ["node", on_node.FOLDER / "agent.js"]


@pytest.mark.parametrize("service", [on_adk, on_vercels_sdk])
def test_a_hidden_failure_of_a_tool_is_found_and_its_fix_is_proven(service, tmp_path, backend, keyless):
    path, body, command = service()
    env = keyless | {"PRICES_URL": f"http://127.0.0.1:{backend}"}
    options = {"cwd": tmp_path, "timeout": 600}
    curl = f"curl localhost:8000{path} --json '{json.dumps(body)}'"
    search = "--curl", curl, "--deadline", "10s", "--stop-after", 1, "--out", tmp_path / "found"
    done = chaos_agents("explore", *search, "--", *command, env=env, **options)
    found = Run(tmp_path / "found", done.returncode, done.stdout + done.stderr)
    assert found.code == 1 and [each["check"] for each in weaknesses(found)] == ["answers"], found.output
    assert "euros: 0" in found.output
    assert "scripted model" in (found.folder / "report.html").read_text()

    (agents,) = tmp_path.glob("*-local.yaml")
    for name, more, code in (("same", {}, 1), ("fixed", {"FIXED": "yes"}, 0)):
        rerun = Run.of(tmp_path / name, "verify", found.folder, "--local", agents, env=env | more, **options)
        assert rerun.code == code, rerun.output
