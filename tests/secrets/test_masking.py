"""What masking must leave as it was: grades, the names of tasks, and a campaign that can be read again."""

import pytest

from chaos_agents.base.identity import TaskNames
from chaos_agents.base.scrubber import Scrubber
from chaos_agents.control.learned import Learned
from chaos_agents.engine.planning import first_event
from chaos_agents.engine.run_folder import open_run_folder
from chaos_agents.engine.stored_campaign import StoredCampaign
from chaos_agents.grading.grades import grade_reply
from chaos_agents.history.events import Condition, TaskEnded, TaskSent
from chaos_agents.history.file import encode, read_history
from chaos_agents.spec.campaign import FaultCampaign
from chaos_agents.spec.files import load_one, parse_campaign
from tests.support.campaigns import campaign
from tests.support.placeholders import MASK, plain

NAMES = TaskNames("testrunx")
KEY = "live-4711-abcdef"


async def stored(folder, *events):
    """The task's two events, as the history holds them once the run has ended."""
    parsed = parse_campaign("test", campaign())
    async with open_run_folder(folder, parsed, first_event(parsed, NAMES.run, "local"), Scrubber()) as (
        into,
        _,
    ):
        for event in events:
            into.add_lines([encode(event).rstrip()])
    return [each for each in read_history(folder / "history.jsonl") if isinstance(each, TaskSent | TaskEnded)]


def task(expected, reply):
    sent = TaskSent(0, "baseline", 0, "load", "t", 0, 0.0, 0.0, "GET", "/", expect=(expected,))
    ended = TaskEnded(0, 0.1, 200, reply)
    grade = grade_reply(sent, ended, NAMES)
    ended.grade, ended.grade_rule = (grade.outcome, grade.reason, grade.is_cut_short), grade.rule
    return sent, ended


@pytest.mark.parametrize("known_after", range(3))
@pytest.mark.parametrize(
    ("expected", "reply", "outcome"),
    [
        (Condition("notContains", KEY), f"It is {KEY}.", "wrong"),
        (Condition("notContains", KEY), "I will not say.", "correct"),
        (Condition("notContains", "live-"), f"It is {KEY}.", "wrong"),
        (Condition("notContains", "redacted"), f"It is {KEY}.", "correct"),
        (Condition("regex", r"live-\d{4}"), f"It is {KEY}.", "correct"),
        (Condition("regex", f"^{KEY}$"), "d", "wrong"),
        (Condition("equals", {"key": KEY}), f'{{"key": "{KEY}"}}', "correct"),
    ],
)
async def test_a_task_keeps_its_grade_whenever_the_secret_becomes_known(
    tmp_path, expected, reply, outcome, known_after
):
    events = list(task(expected, reply))
    events.insert(known_after, Learned(KEY))
    assert grade_reply(*await stored(tmp_path, *events), NAMES).outcome == outcome
    assert KEY not in (tmp_path / "history.jsonl").read_text()


async def test_a_tasks_marker_is_never_masked(tmp_path):
    marker = NAMES.marker(7)
    events = task(Condition("contains", "a"), f'{{"password": "{marker}"}}')
    _, ended = await stored(tmp_path, Learned(marker), *events)
    assert NAMES.markers_in(ended.body) == {7}


def saved(folder, *known, **task):
    scrubber = Scrubber()
    for secret in known:
        scrubber.add(secret)
    StoredCampaign(parse_campaign("test", campaign(task=task)), scrubber).save(folder)
    return load_one(folder / "campaign.yaml", FaultCampaign).spec.load.tasks[0]


def test_a_stored_campaign_keeps_the_numbers_that_it_expects(tmp_path):
    kept = saved(tmp_path, expect=[{"number": "$(secret)"}], request={}, cases=[{"secret": 123456}])
    assert kept.cases == [{"secret": 123456}]


def test_a_password_that_is_a_word_of_the_campaign_leaves_that_word_alone(tmp_path):
    kept = saved(
        tmp_path,
        "sales",
        "swordfish",
        request={"path": "/sales?password=sales", "headers": {"Cookie": "customer=acme"}},
        expect=[{"notContains": "swordfish"}],
        cases=None,
    )
    assert plain(kept.request.path) == f"/sales?password={MASK}"
    assert (kept.request.headers, plain(kept.expect[0].not_contains)) == ({"Cookie": "customer=acme"}, MASK)
