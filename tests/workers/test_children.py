"""Which child a fault means, and a search on an agent whose child dies."""

import sys
from pathlib import Path

import pytest

from chaos_agents.faults.child import ChildProcess
from chaos_agents.shim.child_processes import Member, chosen, names
from tests.support.campaigns import ROOT, Run, campaign, write


def tree(*rows):
    """Each row has the parent's pid and the command line. Pids count from 1, and `@` marks a listener."""
    return [
        Member(pid, parent, line.lstrip("@").split(), line.startswith("@"))
        for pid, (parent, line) in enumerate(rows, start=1)
    ]


AGENT = tree(
    (0, "uv run server.py"),
    (1, "@python server.py"),
    (2, "@python server.py"),
    (2, "uv run chaos-agents mcp-stdio files -- npx files"),
    (4, "python /bin/chaos-agents mcp-stdio files -- npx files"),
    (5, "npm exec files"),
    (6, "node /cache/files"),
    (2, "python tools/server.py --token s3cret [x]"),
    (8, "sleep 5"),
    (2, "python -c from multiprocessing.resource_tracker import main"),
)


@pytest.mark.parametrize(
    ("child", "pids"),
    [
        ({"route": "files"}, [6, 7]),
        ({"route": "other"}, []),
        ({"command": "server.py"}, [8, 9]),
        ({"command": "python server.py"}, [3]),
        ({"command": "tools/*[x]"}, [8, 9]),
        ({"command": "uv run server"}, []),
    ],
)
def test_a_child_is_never_the_agent_and_goes_with_its_own_children(child, pids):
    assert chosen(AGENT, ChildProcess(**child)) == pids


def test_the_search_is_told_of_helpers_and_not_of_the_agents_own_copies():
    assert names(AGENT, range(1, 11)) == [{"route": "files"}, {"command": "server.py"}]
    assert names(AGENT, [1, 2, 9]) == []


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("/usr/bin/github-mcp stdio s3cret", "github-mcp"),
        ("python3.11 -u -m mcp_server_time", "mcp_server_time"),
        ("npx -y @scope/server-files /data", "server-files"),
        ("node --token s3cret index.js", "node"),
    ],
)
def test_a_childs_name_finds_it_again_and_holds_no_argument(line, name):
    members = tree((0, "node agent.js"), (1, line))
    assert names(members, [2]) == [{"command": name}]
    assert chosen(members, ChildProcess(command=name)) == [2]


@pytest.fixture
def run(tmp_path):
    def run(command, env, is_wrapped=False, **spec):
        agent = {"name": "agent", "labels": {"app": "doubler"}, "env": env, "shim": {"health": "/healthz"}}
        agent["command"] = ["$(python)", str(Path(__file__).with_name("parent.py"))]
        if is_wrapped:
            (tmp_path / "mcp-stdio").symlink_to(ROOT / "chaos_agents/shim/stdio_wrapper.py")
            env["WRAPPED"], agent["shim"]["routes"] = "./mcp-stdio", {"tools": {"protocol": "stdio"}}
        agents = {"apiVersion": "chaosagents.dev/v1alpha1", "kind": "LocalAgents", "processes": [agent]}
        written = campaign(load={"rate": 20, "deadline": "4s"}, recovery={"within": "2s"}, **spec)
        files = write(tmp_path / "c.yaml", written), "--local", write(tmp_path / "l.yaml", agents)
        return Run.of(tmp_path / "out", command, *files)

    return run


def kill_of(route):
    return [{"name": "dies", "tasks": 8, "faults": [{"inject": {"kill": {"child": {"route": route}}}}]}]


@pytest.mark.system
@pytest.mark.parametrize(("env", "failures"), [({}, {"ghosts", "recovery"}), ({"RESTARTS": "yes"}, set())])
def test_an_agent_must_outlive_its_mcp_server(run, env, failures):
    done = run("run", dict(env), is_wrapped=True, steps=kill_of("tools"))
    assert ({check for check, _ in done.failures()}, done.code) == (failures, bool(failures)), done.output
    assert len({sample["process"] for sample in done.events("sample")}) == 1


@pytest.mark.slow
def test_a_childs_route_that_is_not_wired_is_named_before_any_task(run):
    done = run("run", {}, is_wrapped=True, steps=kill_of("tool"))
    assert (done.code, done.events("taskSent")) == (3, []), done.output
    assert "child.route is tool" in done.result["findings"][0]["message"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("is_wrapped", "child"),
    [(True, "the MCP server of tools"), (False, f"the child {Path(sys.executable).name}")],
)
@pytest.mark.parametrize("env", [{}, {"RESTARTS": "yes"}], ids=["stays dead", "restarts"])
def test_the_search_kills_and_freezes_a_child_unaided(run, env, is_wrapped, child):
    done = run("explore", dict(env), is_wrapped, explore={"faults": ["kill", "freeze"]})
    explored = done.events("explored")[-1]
    states = {cell["fault"]: cell["alone"] for cell in explored["cells"]}
    assert states[f"{child} killed"] == ("held" if env else "failed"), done.output
    assert states[f"{child} frozen"] in ("held", "pruned")
    assert done.code == (0 if env else 1), done.output
