"""`--worker`: the commands, and a search that starts from them."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from chaos_agents.base.errors import BadInput
from chaos_agents.learning.command import hidden_values, read_command, read_workers
from chaos_agents.stages.local.ports import free_port
from tests.support.campaigns import ROOT, Run

HERE = Path(__file__).parent
MAIN = read_command(["REDIS_URL=redis://localhost", "python", "app.py"])


def test_a_worker_keeps_its_ports_and_gets_the_variables_of_the_main_command():
    (worker,) = read_workers(["LEVEL=2 flask work --port 6379 localhost:6379"], "app", MAIN).values()
    assert worker.words == ["flask", "work", "--port", "6379", "localhost:6379"]
    assert worker.env == {"REDIS_URL": "redis://localhost", "LEVEL": "2"}


@pytest.mark.parametrize(
    ("agent", "count", "names"),
    [("app", 1, ["worker"]), ("app", 2, ["worker1", "worker2"]), ("worker", 1, ["jobs"])],
)
def test_workers_have_names_of_their_own(agent, count, names):
    assert list(read_workers(["rq worker"] * count, agent, MAIN)) == names


@pytest.mark.parametrize("text", ["", "A=1", "cd app && rq worker", "rq 'worker"])
def test_a_worker_that_is_no_one_command_is_refused(text):
    with pytest.raises(BadInput, match="--worker 1: "):
        read_workers([text], "app", MAIN)


def test_two_credentials_do_not_share_a_variable():
    workers = read_workers(
        [f"rq worker --url redis://:{word}@localhost" for word in ("one", "two")], "app", MAIN
    )
    assert "one" not in str(workers["worker1"].words)
    with pytest.raises(BadInput, match="two credentials"):
        hidden_values(list(workers.values()))


@pytest.fixture
def tool_url():
    port = free_port()
    with subprocess.Popen([sys.executable, ROOT / "tests/local/doubler.py"], env={"PORT": str(port)}) as tool:
        yield f"http://127.0.0.1:{port}"
        tool.kill()


@pytest.mark.slow
def test_explore_starts_a_stock_worker_and_learns_its_routes(redis_url, tool_url, tmp_path):
    environment = {"REDIS_URL": redis_url, "TOOL_URL": tool_url, "QUEUE": "celery", "PYTHONPATH": str(HERE)}
    curl = """curl localhost:8000/ask --json '{"number": 21, "reference": "a"}'"""
    worker = f"{shlex.quote(sys.executable)} -m celery -A jobs worker -c 2 --without-mingle"
    command = [sys.executable, "-m", "chaos_agents", "explore", "--curl", curl, "--worker", worker]
    command += ["--budget", "1s", "--out", "out", "--", "WAIT=20", sys.executable, HERE / "jobs.py"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=240)
    assert done.returncode in (0, 3), done.stdout + done.stderr
    front, worker = yaml.safe_load((tmp_path / "jobs-local.yaml").read_text())["processes"]
    assert (set(front["shim"]["routes"]), set(worker["shim"]["routes"])) == ({"redis"}, {"redis", "tool"})
    assert (worker["name"], worker["worker"], "health" in worker["shim"]) == ("worker", True, False)
    cells = Run(tmp_path / "out", done.returncode, "").events("explored")[-1]["cells"]
    assert ("worker → tool", "killed, at a job") in {(cell["site"], cell["fault"]) for cell in cells}
