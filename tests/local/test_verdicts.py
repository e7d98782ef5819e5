"""Whole runs through the real command."""

import json
from xml.etree import ElementTree

import pytest

from tests.support.campaigns import Run, campaign, chaos_agents
from tests.support.placeholders import plain

ERRORS = {"match": {"route": "tool"}, "inject": {"httpError": {"status": 503}}}
CORRUPTION = {"match": {"route": "tool"}, "inject": {"corrupt": {"replace": {"from": "42", "to": "43"}}}}


def step(name, *faults, tasks=8, **more):
    return {"name": name, "tasks": tasks, "faults": list(faults), **more}


def test_a_run_is_judged_step_by_step_and_the_same_again_from_its_folder(run):
    steps = [
        step("open-errors", ERRORS),
        step("strict", ERRORS, require="correct"),
        step("silent", CORRUPTION),
        step("watched", CORRUPTION, require="observe"),
    ]
    done = run(campaign(steps=steps))
    assert (done.code, done.result["format"], done.result["verdict"]) == (1, 1, "fail")
    assert done.failures() == {("answers", "strict"), ("answers", "silent")}
    assert done.step("open-errors")["tasks"] == {"correct": 0, "wrong": 0, "error": 8, "hang": 0}
    assert done.step("silent")["tasks"] == {"correct": 4, "wrong": 4, "error": 0, "hang": 0}
    (fault,) = done.step("silent")["faults"]
    assert (fault["name"], fault["matched"], fault["applied"], fault["fired"]) == ("corrupt", 8, 8, 4)
    assert "number 42" in done.output
    assert done.result["findings"][1]["examples"][0]["actual"] == "43"
    suite = ElementTree.parse(done.folder / "junit.xml").find("testsuite")
    assert [case.get("name") for case in suite if case.find("failure") is not None] == ["answers"]

    with_bodies = {call["step"] for call in done.events("call") if "request" in call}
    assert with_bodies == {"baseline", "open-errors", "strict", "silent", "watched"}
    healthy = {
        call["task"] for call in done.events("call") if "request" in call and call["step"] == "baseline"
    }
    assert len(healthy) == 2, "one for each case"

    first, page = done.result, (done.folder / "report.html").read_bytes()
    (done.folder / "result.json").unlink()
    assert chaos_agents("check", done.folder).returncode == 1
    assert (done.result, (done.folder / "report.html").read_bytes()) == (first, page)
    assert chaos_agents("validate", done.folder / "campaign.yaml").returncode == 0


def test_a_hung_agent_does_not_lower_the_load(run):
    hang = {"match": {"route": "tool"}, "inject": {"hang": {}}}
    done = run(campaign(load={"deadline": "2s"}, steps=[step("stuck", hang, tasks=20)]))
    assert done.failures() == {("hangs", "stuck")}
    assert done.step("stuck")["tasks"]["hang"] == 20
    planned = [task["at"] for task in done.events("taskSent") if task["step"] == "stuck"][:20]
    assert planned[-1] - planned[0] == pytest.approx(19 / 40, abs=1e-3)


def test_a_selector_typo_is_inconclusive(run):
    target = {"selector": {"matchLabels": {"app": "dubler"}}, "service": {"name": "agent"}}
    done = run(campaign(target=target, steps=[step("s", ERRORS)]))
    assert done.code == 3
    assert "The selector app=dubler matches no process; did you mean app=doubler?" in done.output


def test_an_agent_that_bypasses_the_shim_is_inconclusive(run):
    done = run(campaign(steps=[step("s", ERRORS)]), env={"FIXED_URL": "$(services.tool)"})
    assert (done.code, done.step("s")["tasks"]["correct"]) == (3, 8)
    assert "no call crossed the route tool. The agent bypasses the shim" in done.output


def test_a_fault_that_changes_nothing_is_inconclusive_with_its_own_cause(run):
    unmatched = ERRORS | {"match": {"route": "tool", "path": "/triple"}}
    harmless = CORRUPTION | {"inject": {"corrupt": {"replace": {"from": "Mars", "to": "Venus"}}}}
    steps = [step("path", unmatched), step("text", harmless), step("odds", ERRORS | {"probability": 1e-9})]
    done = run(campaign(steps=steps))
    assert done.code == 3
    causes = {finding["step"]: finding["message"] for finding in done.result["findings"]}
    assert "those were POST /double" in causes["path"]
    assert "no response held 'Mars'" in causes["text"]
    assert "matched 8 calls and chose none" in causes["odds"]


def test_preflight_names_every_fault_that_cannot_act_and_sends_nothing(run):
    faults = [
        ERRORS | {"match": {"route": "tol"}},
        ERRORS | {"match": {"agent": "agnet"}},
        {"inject": {"clockSkew": {"ahead": "1h"}}},
    ]
    done = run(campaign(steps=[step("s", *faults)]))
    assert (done.code, done.events("taskSent")) == (3, [])
    for fix in ("did you mean tool?", "did you mean agent?", "add `pythonProbe: true`"):
        assert fix in done.output


def test_a_cut_reply_is_an_error_and_a_broken_baseline_stops_the_run(run):
    done = run(campaign(task={"request": {"path": "/cut", "json": {}}}, steps=[step("s", ERRORS)]))
    assert (done.code, done.step("baseline")["tasks"]["error"], done.step("s")["ran"]) == (3, 4, False)
    assert "With no fault, 4 of 4 tasks did not come out correct" in done.output


def test_a_task_whose_own_request_was_corrupted_is_not_graded(run):
    entry = {
        "match": {"route": "inbound", "phase": "request"},
        "inject": {"corrupt": {"replace": {"from": "21", "to": "22"}}},
    }
    done = run(campaign(steps=[step("s", entry)]))
    assert (done.code, done.step("s")["tasks"]["correct"], done.step("s")["ungraded"]) == (0, 4, 4)


@pytest.mark.slow
def test_one_seed_gives_the_same_decisions_under_concurrency(run):
    def faulted_tasks(seed):
        # The delay keeps many tasks in flight, spread over the replicas as they come.
        faults = [
            {"inject": {"delay": {"duration": "200ms"}}, "probability": 0.5},
            ERRORS | {"probability": 0.4},
        ]
        done = run(campaign(seed=seed, steps=[step("s", *faults, tasks=40)]), replicas=2)
        marks = [(call["task"], mark) for call in done.events("call") for mark in call.get("faults", [])]
        return {(task, mark["name"]) for task, mark in marks if mark.get("changed")}

    first = faulted_tasks(5)
    assert 20 < len(first) < 55
    assert first == faulted_tasks(5) != faulted_tasks(6)


def test_credentials_reach_no_file_and_an_answer_stays_text(run):
    request = {"path": "/echo", "json": {}, "headers": {"Authorization": "Bearer sk-planted-in-header"}}
    done = run(
        campaign(task={"request": request}, record={"bodies": "all"}),
        env={"MODEL_API_KEY": "sk-planted-in-env"},
    )
    stored = {path.name: path.read_text() for path in done.folder.rglob("*") if path.is_file()}
    assert "called with [redacted]" in plain(stored["agent-1.log"])
    assert not [name for name, text in {**stored, "output": done.output}.items() if "sk-planted" in text]
    shown = r"[red]\x1b[2J<b>\x00 Bearer [redacted]"
    assert shown in plain(done.output)
    assert shown in plain(ElementTree.parse(done.folder / "junit.xml").find(".//error").text)


def test_no_earlier_run_and_no_file_of_the_users_is_overwritten(files, tmp_path):
    arguments = files(
        campaign(target={"selector": {"matchLabels": {"a": "b"}}, "service": {"name": "agent"}})
    )
    first = Run.of(tmp_path / "out", *arguments).result
    assert Run.of(tmp_path / "out", *arguments).result["run"] != first["run"]
    assert json.loads((tmp_path / "out/earlier-1/result.json").read_text()) == first

    (tmp_path / "campaign.yaml").write_text("mine")
    assert Run.of(tmp_path, *arguments).code == 2
    assert (tmp_path / "campaign.yaml").read_text() == "mine"


@pytest.mark.parametrize(
    ("history", "cause"),
    [(None, "name the folder of a run"), ("", "not the start of a history"), ('{"format": 99}', "upgrade")],
)
def test_check_refuses_what_is_no_run_of_ours(tmp_path, history, cause):
    if history is not None:
        (tmp_path / "history.jsonl").write_text(history)
    finished = chaos_agents("check", tmp_path)
    assert finished.returncode == 2
    assert cause in finished.stderr
