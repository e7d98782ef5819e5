"""`init` on a real agent, with no YAML and no key."""

import sys
from pathlib import Path

import pytest
import yaml

from chaos_agents.stages.local.ports import free_port
from tests.support.campaigns import Run, chaos_agents

KEY = "tok-planted-0123456789"
DESK = Path(__file__).with_name("desk.py")


@pytest.fixture
def init(tmp_path, backend, keyless):
    """The agent ignores PORT, has its cache in .env, and its tool's URL in no variable."""
    port = free_port()
    (tmp_path / ".env").write_text(
        f"CACHE_URL=redis://127.0.0.1:{backend}\nDESK_KEY={KEY}\nOLD_URL=http://a.invalid\n"
    )

    def init(*curls, command="init", **variables):
        options = [word for curl in curls for word in ("--curl", f"curl localhost:{port}{curl}")]
        agent = [sys.executable, DESK, port, f"http://localhost:{backend}"]
        done = chaos_agents(command, *options, "--", *agent, cwd=tmp_path, env=keyless | variables)
        assert "Traceback" not in done.stderr or "Its last output" in done.stderr, done.stderr
        assert KEY not in done.stdout + done.stderr
        return done

    return init


def written(folder, kind):
    text = (folder / f"desk-{kind}.yaml").read_text()
    assert "EDIT" not in text and KEY not in text
    return yaml.safe_load(text)


@pytest.mark.system
def test_it_learns_cases_sessions_polls_routes_and_credentials(init, tmp_path, backend, keyless):
    ask = f"""/ask -H 'Authorization: Bearer {KEY}' --json '{{"question": "What is the price of a %s?"}}'"""
    done = init(
        ask % "lamp",
        ask % "desk",
        "/sessions -X POST",
        """/sessions/4f9a2c/messages --json '{"text": "Hello, how are you?"}'""",
        """/jobs --json '{"input": "What is the price of a lamp?"}'""",
        "/jobs/$JOB",
        """/orders --json '{"id": "A17"}'""",
    )
    assert done.returncode == 0, done.stderr
    spec, (process,) = written(tmp_path, "campaign")["spec"], written(tmp_path, "local")["processes"]
    asked, session, job, order = spec["load"]["tasks"]
    assert asked["request"]["json"] == {"question": "$(question) Reference $(task.marker)."}
    assert [case["number"] for case in asked["cases"]] == [42, 170]
    assert session["before"] == [
        {"request": {"method": "POST", "path": "/sessions"}, "save": {"session_id": {"at": "$.id"}}}
    ]
    assert (session["reply"]["stream"]["endsWith"], session["expect"]) == ("done", [{"number": 11}])
    assert (job["poll"]["request"], job["reply"]) == ({"path": "/jobs/$(job)"}, {"answerAt": "$.result"})
    assert order["request"]["json"] == {"id": "A17"}, "a fresh id there changes the answer"
    assert spec["load"]["headersFrom"] == [
        {"name": "Authorization", "prefix": "Bearer ", "env": "DESK_TOKEN"}
    ]
    routes = process["shim"]["routes"]
    assert (routes["cache"]["protocol"], routes[f"localhost-{backend}"]) == (
        "redis",
        {"host": f"localhost:{backend}"},
    )
    assert ("old" in routes, process["shim"]["health"]) == (False, "/health")
    assert "scripted, since no key is set" in done.stdout and "export that" in done.stdout

    files = "desk-campaign.yaml", "--local", "desk-local.yaml"
    smoke = Run.of(
        tmp_path / "out", "run", *files, "--smoke", cwd=tmp_path, env=keyless | {"DESK_TOKEN": KEY}
    )
    assert smoke.code == 0, smoke.output


CALLS_ITSELF = """
import json, os, urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class Agent(BaseHTTPRequestHandler):
    def do_GET(self):
        tool = f"http://localhost:{os.environ['PORT']}/price"
        price = json.load(urllib.request.urlopen(tool))["answer"] if self.path == "/ask" else 42
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"answer": price}).encode())

print("started", file=open("starts", "a"), flush=True)
ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Agent).serve_forever()
"""


@pytest.mark.system
def test_an_agent_that_calls_its_own_port_is_started_once(tmp_path, keyless):
    (tmp_path / "agent.py").write_text(CALLS_ITSELF)
    agent = [sys.executable, "agent.py"]
    done = chaos_agents("init", "--curl", "curl localhost/ask", "--", *agent, cwd=tmp_path, env=keyless)
    assert "calls that it makes to its own port" in done.stdout, done.stdout + done.stderr
    assert "around every route" not in done.stdout
    assert (tmp_path / "starts").read_text() == "started\n"


@pytest.mark.slow
def test_it_finds_the_poll_by_itself_and_gives_no_marker_to_a_remembered_user(init, tmp_path):
    done = init(
        """/jobs --json '{"input": "What is the price of a desk?"}'""",
        f"""/recall -b 'sid={KEY}' --json '{{"message": "Remember this for me."}}'""",
    )
    assert done.returncode == 0, done.stderr
    job, recall = written(tmp_path, "campaign")["spec"]["load"]["tasks"]
    assert (job["poll"]["request"], job["expect"]) == ({"path": "/jobs/$(id)"}, [{"number": 170}])
    assert recall["request"]["json"] == {"message": "Remember this for me."}


@pytest.mark.slow
def test_with_no_request_it_reads_the_openapi_document_and_replaces_a_model_that_is_down(init, tmp_path):
    done = init(OPENAI_BASE_URL=f"http://127.0.0.1:{free_port()}/v1")
    assert "made up from its OpenAPI document" in done.stdout, done.stderr
    assert "scripted, since its own did not answer" in done.stdout
    assert written(tmp_path, "campaign")["spec"]["load"]["tasks"][0]["expect"][0] == {"number": 42}


@pytest.mark.parametrize(
    ("curl", "code", "cause"),
    [
        pytest.param(
            "/ask -d '{}'",
            2,
            '401 ({"detail": "who are you?"}); add its credentials',
            marks=pytest.mark.system,
        ),
        pytest.param("/luck -d '{}'", 3, "nothing is stable", marks=pytest.mark.slow),
        pytest.param("/jobs/$JOB", 2, "JOB is not set", marks=pytest.mark.slow),
        pytest.param("/chat -d '{}'", 3, "KeyError: 'message'", marks=pytest.mark.slow),
    ],
)
def test_what_cannot_be_learned_is_explained_and_nothing_is_written(init, tmp_path, curl, code, cause):
    done = init(curl, command="explore")
    assert (done.returncode, cause in done.stderr) == (code, True), done.stderr
    assert [path.name for path in tmp_path.iterdir()] == [".env"]
