"""A search on calls that belong to no known task, and one task of a run again."""

import pytest

from tests.local.test_verdicts import CORRUPTION, step
from tests.support.campaigns import Run, campaign, chaos_agents


@pytest.mark.slow
def test_calls_that_cannot_be_tied_to_tasks_get_one_plan_at_a_time(run):
    anonymous = {"request": {"path": "/ask", "json": {"number": "$(given)"}}}
    done = run(campaign(task=anonymous, explore={"faults": ["httpError"]}))
    assert (done.code, "so they got one plan at a time" in done.output) == (0, True), done.output
    assert {len(added["plan"]["faults"]) for added in done.events("stepAdded")} == {1}


@pytest.mark.slow
def test_replay_runs_one_task_alone_with_the_faults_that_it_met(files, tmp_path):
    by_chance = CORRUPTION | {"probability": 0.5}
    arguments = files(campaign(task={"cases": [{"given": 21, "doubled": 42}]}, steps=[step("s", by_chance)]))
    first = Run.of(tmp_path / "first", *arguments)
    for code, outcome, answer in ((1, "wrong", "43"), (0, "correct", "42")):
        task = max(
            each["task"] for each in first.events("taskEnded") if answer in each["body"] and each["task"] < 12
        )
        again = Run.of(tmp_path / outcome, "replay", first.folder, task, *arguments[2:])
        assert (again.code, sum(again.step("again")["tasks"].values())) == (code, 1), again.output
        assert f"came out as {outcome}, and now as {outcome}" in again.output
    assert "name its agents with --local" in chaos_agents("replay", first.folder, 4).stderr


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"explore": {"faults": ["htpError"]}}, "did you mean httpError?"),
        ({"explore": {}, "steps": [step("s", CORRUPTION)]}, "explore"),
    ],
)
def test_a_search_with_a_mistake_is_refused(files, spec, cause):
    done = chaos_agents("validate", files(campaign(**spec))[1])
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
