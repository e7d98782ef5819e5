"""One campaign against the same two agents in each real framework, with faults only through probes."""

import asyncio
import json
import os
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.matrix.defects import fault, run, step
from tests.probes.shims import probed
from tests.support.campaigns import ROOT, campaign

pytestmark = pytest.mark.slow
AGENTS = Path(__file__).with_name("agents")
OTHER_PYTHON = os.environ.get("CHAOS_AGENTS_TEST_FRAMEWORKS", "")
apart = pytest.mark.skipif(not OTHER_PYTHON, reason="needs the environment that make test-slow builds")

SOUTH = {"replace": {"from": "North", "to": "South"}}
TOOL = {"route": "tools", "tool": "sales"}
# Each with the outcome of all its tasks, words of their answer, and how often the tool really runs.
STEPS = [
    (step("arguments", fault("corrupt", TOOL | {"phase": "request"}, **SOUTH)), "wrong", "430 units", 1),
    (step("result", fault("corrupt", TOOL, numbers={"factor": 2})), "wrong", "2500 units", 1),
    (
        step("message", fault("corrupt", {"route": "messages", "phase": "request"}, **SOUTH)),
        "wrong",
        "430",
        1,
    ),
    (step("tool-down", fault("httpError", TOOL, status=503)), "error", "503", 0),
    (step("tool-twice", fault("duplicate", TOOL)), "correct", "1250 units", 2),
]
ON_THE_MODEL = [
    (step("model-call", fault("corrupt", {"route": "model", "tool": "sales"}, **SOUTH)), "wrong", "430", 1),
    (
        step("prompt", fault("corrupt", {"route": "model", "part": "toolResult"}, numbers={"factor": 2})),
        *("wrong", "2500", 1),
    ),
]


@pytest.mark.parametrize(
    "framework",
    [
        "langgraph",
        "langgraph-async",
        pytest.param("autogen", marks=apart),
        pytest.param("crewai", marks=apart),
    ],
)
def test_faults_reach_a_tool_and_a_message_inside_the_process(tmp_path, framework):
    name, _, is_async = framework.partition("-")
    steps = STEPS + (ON_THE_MODEL if name != "crewai" else [])
    python = sys.executable if name == "langgraph" else str(Path(OTHER_PYTHON).absolute())
    quiet = ("CREWAI_DISABLE_TELEMETRY", "CREWAI_DISABLE_VERSION_CHECK", "OTEL_SDK_DISABLED")
    agent = {
        "name": "agent",
        "labels": {"app": "doubler"},
        "command": [python, str(AGENTS / f"on_{name}.py")],
        "env": {
            "PYTHONPATH": str(ROOT),
            "HOME": str(tmp_path),
            "LOOKUPS": str(tmp_path / "lookups"),
            "ASYNC": is_async,
            "OPENAI_BASE_URL": "$(services.model)/v1",
            "OPENAI_API_KEY": "unused",
            "CREWAI_TRACING_ENABLED": "false",
            **dict.fromkeys(quiet, "true"),
        },
        "shim": {"routes": {route: {"protocol": "probe"} for route in ("tools", "messages", "model")}},
    }
    model = {"name": "model", "command": ["$(python)", str(AGENTS / "common.py")]}
    task = {
        "name": "sales",
        "request": {"path": "/ask", "json": {"question": "What sold in the North?"}},
        "reply": {"answerAt": "$.answer", "errorWhen": [{"at": "$.answer", "contains": "503"}]},
        "expect": [{"number": 1250}],
    }
    plan = campaign(
        load={"rate": 2, "deadline": "30s", "tasks": [task]},
        baseline={"tasks": 2},
        steps=[each | {"tasks": 2} for each, *_ in steps],
        checks={"leaks": {"enabled": False}},
    )
    local = {"apiVersion": "chaosagents.dev/v1alpha1", "kind": "LocalAgents", "processes": [agent, model]}
    done = run(tmp_path, plan, local)

    # The tool writes down the trace that it was passed, whose end is the task's number.
    lookups = Counter(int(line[27:35], 16) for line in (tmp_path / "lookups").read_text().split())
    replies = {event["task"]: json.dumps(event) for event in done.events("taskEnded")}
    for each, outcome, words, times in steps:
        assert done.step(each["name"])["tasks"][outcome] == 2, done.output
        sent = [e["task"] for e in done.events("taskSent") if e["step"] == each["name"]][:2]
        assert [lookups[number] for number in sent] == [times] * 2, each["name"]
        assert outcome == "correct" or all(words in replies[number] for number in sent), each["name"]
    assert all("task" in call for call in done.events("call") if call["route"] != "inbound")
    assert done.failures() == {("answers", each["name"]) for each, outcome, *_ in steps if outcome == "wrong"}


@apart
@pytest.mark.parametrize(
    ("faults", "printed"),
    [
        ([], [["North"], "Go North"]),
        ([fault("corrupt", {"route": "messages", "phase": "request"}, **SOUTH)], [["South"], "Go North"]),
        ([fault("duplicate", {"route": "messages"})], [["North", "North"], "Go North"]),
        ([fault("drop", {"route": "messages"}), fault("corrupt", **SOUTH)], [["dropped"], "Go South"]),
    ],
)
async def test_autogens_direct_messages_and_streams(monkeypatch, faults, printed):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    async with probed(monkeypatch) as shim:
        await shim.arm(*faults)
        script = AGENTS / "autogen_messages.py"
        program = await asyncio.create_subprocess_exec(OTHER_PYTHON, script, stdout=asyncio.subprocess.PIPE)
        assert json.loads((await asyncio.wait_for(program.communicate(), 120))[0]) == printed
