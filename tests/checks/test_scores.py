import pytest

from chaos_agents.base.errors import BadInput
from chaos_agents.checks.scores import Scorer, Scores
from chaos_agents.evidence.record import Record
from chaos_agents.spec.files import parse_campaign
from tests.support.campaigns import campaign
from tests.support.histories import History


def mixed(*thresholds):
    history = History(scores={"thresholds": list(thresholds)}).step("mixed")
    history.tasks(*["correct"] * 6, "wrong", "wrong", "error", "error", reply={"seconds": 0.4})
    history.step("sound").task()
    return history


def test_each_score_follows_its_formula():
    record = Record.of(mixed().events())
    assert Scorer(record).scores(record.steps["mixed"]) == Scores(0.8, 0.75, 0.6, 0.75)
    assert Scorer(record).scores(record.steps["sound"]) == Scores(1, 1, 1, 0)


@pytest.mark.parametrize(
    ("field", "met", "missed"),
    [
        ("minCompletion", 0.8, 0.81),
        ("minCorrectness", 0.75, 0.76),
        ("minRobustness", 0.6, 0.61),
        ("maxDegradation", 0.75, 0.74),
    ],
)
def test_a_threshold_binds_its_steps_at_its_value(field, met, missed):
    assert mixed({field: met}).verdict("scores") == "pass"
    assert mixed({field: missed, "steps": ["sound"]}).verdict("scores") == "pass"
    finding = mixed({field: missed}).only("scores")
    assert (finding.verdict, finding.step) == ("fail", "mixed") and finding.tasks


def test_a_score_that_does_not_exist_is_no_pass():
    history = History(scores={"thresholds": [{"minCorrectness": 0.5}]}).step()
    history.task("error")
    assert history.verdict("scores") == "inconclusive"


@pytest.mark.parametrize(
    ("threshold", "says"),
    [({"steps": ["outgae"], "minCompletion": 1}, "did you mean outage"), ({}, "add one of: minCompletion")],
)
def test_a_threshold_that_binds_nothing_is_refused(threshold, says):
    plan = campaign(steps=[{"name": "outage", "tasks": 1}], checks={"scores": {"thresholds": [threshold]}})
    with pytest.raises(BadInput, match=says):
        parse_campaign("c.yaml", plan)
