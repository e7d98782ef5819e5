"""compare and export, on stored runs."""

import json
import random

import msgspec
import pytest
import yaml

from chaos_agents.base.errors import BadInput
from chaos_agents.history.events import Condition
from chaos_agents.history.file import encode
from chaos_agents.report.folder import close_run
from chaos_agents.verification.comparing import changes, changes_in_results
from chaos_agents.verification.stored_run import StoredRun
from tests.report.test_commands import command
from tests.support.campaigns import campaign, write
from tests.support.histories import History, on_calls
from tests.support.reports import Chain, store
from tests.support.simulation import Agent, fault, step


def history_of(
    wrong=0, error=0, hang=0, kind="httpError", require="honest", fires=True, expected=42.0, **checks
):
    sent = {"name": "double", "expect": (Condition("number", expected),)}
    history = History(baseline=(), **checks)
    history.task(answer=f"{expected:g}", **sent)
    history.step("outage", on_calls(kind=kind), require=require)
    outcomes = [*["wrong"] * wrong, *["error"] * error, *["hang"] * hang]
    for outcome in outcomes + ["correct"] * (100 - len(outcomes)):
        task = history.task(outcome, answer=f"{expected:g}" if outcome == "correct" else None, **sent)
        history.call(task, fault="boom" if fires else None)
    return history


def stored(folder, task=None, chance=1, **fields):
    faults = [fault(fields.get("kind", "httpError"), name="boom", probability=chance)]
    outage = step("outage", *faults, tasks=100, require=fields.get("require", "honest"))
    folder.mkdir(exist_ok=True)
    history = history_of(**fields)
    (folder / "history.jsonl").write_bytes(b"".join(map(encode, history.events())))
    (folder / "result.json").write_bytes(msgspec.json.encode(history.result()))
    write(folder / "campaign.yaml", campaign(steps=[outage], task=task))
    return folder


@pytest.mark.parametrize(
    ("before", "after", "trends", "code"),
    [
        ({"wrong": 40}, {}, {"fixed", "better"}, 0),
        ({"wrong": 40}, {"error": 40}, {"fixed", "better"}, 0),
        ({"wrong": 1}, {}, {"unknown", "noise"}, 3),
        ({"wrong": 40}, {"wrong": 45}, {"still failing", "noise"}, 0),
        ({"error": 10}, {"error": 14}, {"noise"}, 0),
        ({}, {}, set(), 0),
        ({"error": 5}, {"error": 40}, {"worse"}, 1),
        ({"wrong": 5}, {"wrong": 40}, {"still failing", "worse"}, 1),
        ({}, {"hang": 1}, {"worse"}, 1),
        ({"wrong": 40}, {"hang": 40}, {"still failing", "worse", "better"}, 1),
        ({"wrong": 40}, {"fires": False}, {"unknown", "better"}, 3),
        ({"wrong": 40}, {"kind": "delay"}, {"unknown"}, 3),
        ({"wrong": 40}, {"chance": 0.1}, {"unknown"}, 3),
        ({"wrong": 40}, {"wrong": 40, "require": "observe"}, {"unknown"}, 3),
        ({"wrong": 40}, {"wrong": 40, "answers": {"enabled": False}}, {"unknown"}, 3),
        ({"wrong": 40}, {"task": {"expect": [{"contains": "4"}]}}, {"unknown"}, 3),
        ({"wrong": 40}, {"task": {"cases": [{"given": 1, "doubled": 2}]}}, {"unknown"}, 3),
        ({"wrong": 40}, {"task": {"cases": [{"given": 35, "doubled": 70}]}}, {"unknown"}, 3),
        ({"wrong": 40}, {"expected": 41.0}, {"unknown"}, 3),
    ],
)
def test_compare_tells_change_from_chance(tmp_path, before, after, trends, code):
    first, second = stored(tmp_path / "a", **before), stored(tmp_path / "b", **after)
    assert {change.trend for change in changes(StoredRun.read(first), StoredRun.read(second))} == trends
    assert command("compare", first, second / "result.json").exit_code == code


def test_compare_rarely_calls_the_same_agent_worse():
    chance, results = random.Random(0), [history_of(error=errors).result() for errors in range(10, 51)]

    def draw():
        return results[min(40, max(0, sum(chance.random() < 0.3 for _ in range(100)) - 10))]

    found = (changes_in_results(draw(), draw()) for _ in range(400))
    assert sum(any(each.trend == "worse" for each in one) for one in found) <= 20


def test_a_result_without_its_folder_can_show_a_loss_and_no_fix(tmp_path):
    good, bad = stored(tmp_path / "good"), stored(tmp_path / "bad", wrong=40)
    for folder in (good, bad):
        result = json.loads((folder / "result.json").read_text())
        folder.with_suffix(".json").write_text(json.dumps(result))
    pairs = ((good, good), (bad, bad), (good, bad), (bad, good))
    assert [command("compare", a.with_suffix(".json"), b).exit_code for a, b in pairs] == [0, 0, 1, 3]
    for text, words in (("[]", "no run's result"), (json.dumps(result | {"format": 2}), "upgrade")):
        (tmp_path / "old.json").write_text(text)
        with pytest.raises(BadInput, match=words):
            command("compare", tmp_path / "old.json", good)
    with pytest.raises(BadInput, match="name the folder of a run"):
        command("compare", tmp_path, good)


def test_a_run_of_the_export_can_be_compared(run, on_simulated_stage, tmp_path):
    broken = Agent(
        behave=lambda visit: "wrong" if visit.is_touched and visit.case and visit.step == "s" else None
    )
    failed = run(broken, step("fine", fault("delay")), step("s", tasks=40))
    (regression := tmp_path / "regression.yaml").write_text(command("export", failed).stdout)
    assert len(yaml.safe_load(regression.read_text())["spec"]["load"]["tasks"][0]["cases"]) == 1
    options = on_simulated_stage(Agent())
    assert command("run", regression, *options).exit_code == 0
    for folder in (failed, options[-1]):
        close_run(folder)
    done = command("compare", failed, options[-1])
    assert done.exit_code == 0 and "FIXED" in done.stdout and "NOT RUN AGAIN" in done.stdout, done.stdout


def test_export_keeps_the_steps_and_cases_that_failed_with_enough_tasks(tmp_path):
    history = Chain().step("fine", on_calls())
    history.ask("error", db={"status": 503, "fault": "boom"})
    history.step("outage", on_calls())
    history.call(history.task("wrong", name="double", case=1), on="back-1", fault="boom")
    history.tasks(*["correct"] * 9, name="double")
    faults = [{"name": "boom", "probability": 0.1, "inject": {"httpError": {"status": 503}}}]
    steps = [{"name": name, "duration": "1s", "faults": faults} for name in ("fine", "outage")]
    checks = {"scores": {"thresholds": [{"steps": ["fine"], "minCorrectness": 1}]}}
    write(store(history, tmp_path) / "campaign.yaml", campaign(steps=steps, checks=checks, defaults=True))
    spec = yaml.safe_load(command("export", tmp_path).stdout)["spec"]
    # 0.9 ** 66 is the first power below 0.001.
    assert spec["steps"] == [{"name": "outage", "tasks": 66, "faults": faults}] and spec["checks"] == {}
    assert spec["load"]["tasks"][0]["cases"] == [{"given": 35, "doubled": 70}]


def test_export_refuses_a_run_with_no_failure(tmp_path):
    with pytest.raises(BadInput, match="no failures"):
        command("export", stored(tmp_path))
