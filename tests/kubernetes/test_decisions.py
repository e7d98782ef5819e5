"""What the operator decides, apart from any cluster: what is due, whose turn it is, and what is kept."""

from datetime import UTC, datetime, timedelta

import pytest
from pydantic import ValidationError

from chaos_agents.operator import statuses
from chaos_agents.operator.actions import next_action, why_not_approvable
from chaos_agents.spec.repetition import Repetition
from chaos_agents.spec.safety import count_of

NOW = datetime(2030, 3, 1, 12, tzinfo=UTC)
WAITING = statuses.queued(None, 5)
ENDED = statuses.unjudged(statuses.started(WAITING), "Interrupted", "stopped", None)


def due_in(seconds):
    return ENDED.model_copy(update={"next_run_at": statuses.timestamp(NOW + timedelta(seconds=seconds))})


@pytest.mark.parametrize(
    ("status", "holds", "action"),
    [
        (None, "", "run"),
        (None, "is_scheduled", "plan"),
        (WAITING, "", "run"),
        (statuses.started(WAITING), "is_asked", "close"),
        (ENDED, "", "rest"),
        (ENDED, "is_asked", "run"),
        (due_in(1), "is_scheduled", "wait"),
        (due_in(-1), "is_scheduled", "run"),
        (due_in(-1), "is_scheduled is_held", "plan"),
        (due_in(-3600), "is_scheduled", "plan"),
    ],
)
def test_what_is_due(status, holds, action):
    facts = {name: name in holds for name in ("is_scheduled", "is_asked", "is_held")}
    assert next_action(status, NOW, **facts) == action


def test_a_new_run_keeps_only_the_latest_earlier_ones():
    status = ENDED
    for _ in range(4):
        status = statuses.unjudged(statuses.queued(status, 2), "Interrupted", "stopped", None)
    assert (status.number, [run.number for run in status.history]) == (5, [4, 3])


def test_a_schedule_keeps_to_its_time_zone():
    nightly = Repetition.model_validate({"cron": "0 3 * * *", "timeZone": "Europe/Berlin"})
    assert statuses.timestamp(nightly.next_after(NOW)) == "2030-03-02T02:00:00Z"


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ({"cron": "@daily"}, "five fields"),
        ({"cron": "0 25 * * *"}, "bad hour"),
        ({"cron": "0 0 * * *", "timeZone": "../CET"}, "time zone database"),
    ],
)
def test_a_schedule_with_a_mistake_is_refused(written, cause):
    with pytest.raises(ValidationError, match=cause):
        Repetition.model_validate(written)


def test_a_share_never_hits_more_than_was_asked_but_hits_one():
    assert [count_of("50%", among) for among in (1, 3, 4)] == [1, 1, 2]


@pytest.mark.parametrize(
    ("step", "status", "cause"),
    [
        ("down", WAITING, ""),
        ("dwon", WAITING, "No step dwon of day waits for a go-ahead; did you mean down?"),
        ("down", ENDED, "No run of day is under way; start one with `chaos-agents again`"),
    ],
)
def test_a_go_ahead_that_would_have_no_effect_is_explained(step, status, cause):
    spec = {"steps": [{"name": "down", "approval": {}}, {"name": "dwon"}]}
    campaign = {"metadata": {"name": "day"}, "spec": spec, "status": status.written()}
    assert why_not_approvable(campaign, step) == cause


def test_only_a_dry_run_that_came_to_its_plan_has_no_verdict():
    completed = statuses.unjudged(statuses.started(WAITING), "Completed", "an obstacle", None)
    assert statuses.with_plan(completed, []).verdict == "inconclusive"
    assert statuses.with_plan(ENDED, ["it would hit"]).verdict == "inconclusive"
    planned = statuses.with_plan(completed, ["it would hit"])
    assert (planned.verdict, [each.status for each in planned.conditions]) == (None, ["True", "Unknown"])
