"""What an author with few rights, or another pod, cannot do. Each is tried with a real account or pod."""

import json

import pytest

from tests.support import doublers
from tests.support.campaigns import write
from tests.support.cluster import eventually
from tests.support.doublers import answers, doubling, errors

pytestmark = pytest.mark.cluster

DRY_RUN = ("create", "--dry-run=server", "-f", "-")
ASK_A_SHIM = """
import http.client, ssl, sys
for method, path in (("PUT", "/orders"), ("GET", "/events")):
    connection = http.client.HTTPSConnection(sys.argv[1], 21700, context=ssl._create_unverified_context())
    connection.connect()
    try:
        connection.request(method, path, "{}")
        print(connection.getresponse().status)
    except OSError:
        print("refused")
"""


@pytest.fixture(scope="module")
def _editor(_doubler, tmp_path_factory):
    return _doubler.account("editor", tmp_path_factory.mktemp("editor"), "edit")


@pytest.fixture
def editor(doubler, _editor):
    return _editor


def test_an_author_needs_the_rights_that_the_operator_uses_for_them(doubler, tmp_path):
    def refusal(campaign):
        return author.call("kubectl", *DRY_RUN, given=campaign, check=False).stderr

    def allow(role, resource):
        doubler.kubectl("create", "role", role, "--verb=create", f"--resource={resource}")
        doubler.grant("author", role, "role")

    author, plain = doubler.account("author", tmp_path, "chaos-agents-user"), doubling("plain")
    eventually(lambda: "you may not evict pods" in refusal(plain), "the role is in force")

    doubler.apply(doubling("theirs", errors(approval={})))
    annotate = ("annotate", "faultcampaign/theirs")
    author.kubectl(*annotate, "chaosagents.dev/pause=true")
    for request in ("pause-", "approve=errors", "again=true"):
        assert "you may not evict pods" in author.refusal(*annotate, f"chaosagents.dev/{request}")
    author.steer("stop", "theirs")

    allow("evict", "pods/eviction")
    eventually(lambda: "you may not create Jobs" in refusal(plain), "only Jobs are lacking")
    allow("load", "jobs.batch")
    eventually(lambda: not refusal(plain), "the campaign is admitted")
    assert "you may not patch pods" in refusal(doubling("ghostly", ghostResponse={}))
    assert "forbidden" in author.within("default").refusal(*DRY_RUN, given=plain)


@pytest.mark.parametrize(
    "spec",
    [{"type": "ExternalName", "externalName": "elsewhere.invalid"}, {"ports": [{"port": 8080}]}],
    ids=["external-name", "selectorless"],
)
def test_load_is_not_aimed_through_a_service_that_selects_no_pod(editor, spec):
    editor.apply({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "elsewhere"}, "spec": spec})
    campaign = doubling("aimed")
    campaign["spec"]["target"]["service"]["name"] = "elsewhere"
    editor.apply(campaign)
    status = editor.finished("aimed")
    editor.kubectl("delete", "service/elsewhere")
    assert ("selects no pods of its namespace" in status["message"], sum(status["tasks"].values())) == (
        True,
        0,
    )


def test_load_is_not_aimed_by_a_path_or_a_redirect(editor, tmp_path):
    def aimed(name, path):
        return doubling(name, task={"request": {"path": path, "json": {"number": "$(given)"}}})

    for path in ("http://tool:8080/double", "@tool:8080/double"):
        assert "request.path" in editor.refusal(*DRY_RUN, given=aimed("absolute", path))
    # Either would be answered rightly, with no call through a shim, if it reached the tool.
    editor.apply(aimed("slashes", "//tool:8080/double"))
    editor.apply(aimed("redirect", "/away"))
    run = editor.command(tmp_path / "slashes", "fetch", "slashes")
    arrived = [call["path"] for call in run.events("call") if call["route"] == "inbound"]
    assert arrived == ["//tool:8080/double"] * len(run.events("taskSent")) != [], run.output
    run = editor.command(tmp_path / "redirect", "fetch", "redirect")
    assert {task["status"] for task in run.events("taskEnded")} == {307}


def test_a_runs_pods_have_no_token_and_another_pod_can_neither_command_nor_read_a_shim(doubler, editor):
    doublers.begin_outage(editor)
    load, runner = (doubler.pod_of_run("outage", component) for component in ("load", "runner"))
    for pod in (load, runner):
        assert editor.python(pod, "import os; print(os.path.exists('/var/run/secrets'))") == "False\n"
    assert "PRIVATE KEY" not in editor.kubectl("get", "jobs,pods", "-o", "json")
    address = doubler.pods("agent")[0]["status"]["podIP"]
    for where in ("deploy/tool", load):
        assert editor.python(where, ASK_A_SHIM, address).split() == ["refused", "refused"]
    assert answers(doubler) == {False}


def test_a_planted_key_shows_nowhere(doubler, editor, operator, tmp_path):
    key = "sk-planted0123456789planted"
    request = {
        "path": "/ask",
        "headers": {"Authorization": f"Bearer {key}"},
        "json": {"number": "$(given)", "api_key": key},
    }
    planted = doubling(
        "planted", errors(require="correct"), task={"request": request}, record={"bodies": "all"}
    )
    run = editor.command(tmp_path / "run", "run", write(tmp_path / "c.yaml", planted))
    assert (run.code, "api_key" in json.dumps(run.events("call"))) == (1, True), run.output
    kept = {path.name: path.read_text() for path in run.folder.iterdir()} | {
        "output": run.output,
        "status": json.dumps(editor.status("planted")),
        "events": editor.kubectl("get", "events", "-o", "json"),
        "operator's log": operator.kubectl("logs", "deployment/chaos-agents"),
        "shims' logs": editor.kubectl(
            "logs", "-l", "app.kubernetes.io/name=agent", "-c", "chaos-agents-shim", "--tail=-1"
        ),
    }
    assert not [name for name, text in kept.items() if "planted0123" in text]


def test_a_costly_regex_or_a_huge_campaign_is_refused_and_stalls_nothing(editor, operator):
    swelling = {"expect": [{"regex": "((a{9999}){9999}){9999}"}]}
    cases = [{"given": number, "doubled": 2 * number} for number in range(5000)]
    huge = doubling("huge", errors(duration="15m"), task={"cases": cases}, load={"rate": 1000})
    editor.apply(doubling("swelling", task=swelling))
    editor.kubectl("create", "-f", "-", given=huge)
    editor.apply(doubling("broken", task={"expect": [{"regex": "(42"}]}))
    editor.apply(doubling("plain", task={"expect": [{"regex": "^(42|70)$"}]}))
    assert editor.finished("plain")["verdict"] == "pass"
    causes = {
        "swelling": "longer than 50,000 characters",
        "huge": "the cluster allows 200,000",
        "broken": "no regular expression",
    }
    for name, cause in causes.items():
        status = editor.finished(name)
        assert (status["phase"], cause in status["message"]) == ("Invalid", True), status
    assert operator.pods("chaos-agents")[0]["status"]["phase"] == "Running"


@pytest.mark.slow
def test_a_regex_that_backtracks_without_end_holds_up_no_other_campaign(editor, empty):
    doublers.deploy(empty, replicas=1)
    # The tool doubles the text, and so answers with a long row of one letter.
    task = {"cases": [{"given": "a" * 40}], "expect": [{"regex": "^(a|aa|a?)+(?<!a)$"}]}
    editor.apply(doubling("endless", task=task, baseline={"tasks": 120}, load={"deadline": "200s"}))
    editor.status_when("endless", lambda status: status.get("step", {}).get("activity") == "load")
    empty.apply(doubling("plain", errors()))
    assert empty.finished("plain")["verdict"] == "pass"
    assert editor.status("endless")["phase"] == "Running"


@pytest.mark.slow
def test_an_eviction_holds_to_the_disruption_budget(doubler, editor):
    before = doublers.names_of(doubler)
    editor.kubectl("create", "pdb", "all", "--selector=app.kubernetes.io/name=agent", "--min-available=2")
    try:
        editor.apply(
            doubling("evict", {"name": "retire", "tasks": 10, "faults": [{"inject": {"retire": {}}}]})
        )
        status = editor.finished("evict")
    finally:
        editor.kubectl("delete", "pdb/all")
    assert (status["verdict"], "disruption budget" in status["message"]) == ("inconclusive", True), status
    assert doublers.names_of(doubler) == before
