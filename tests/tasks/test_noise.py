import random
import re
from collections import Counter

import pytest

from chaos_agents.checks.noise import Noise
from chaos_agents.evidence.intervals import Share, at_least, bounds, excess
from chaos_agents.evidence.record import Record
from tests.support.campaigns import ROOT
from tests.support.histories import History, on_calls, on_instance

ADVISED = 150
NOISY = ("wrong",) * 7 + ("correct",) * 143


def simulated(chance, spoils, runs=100):
    """Verdicts on a 95% accurate agent under a fault that touches half of a step's tasks."""

    def outcome(spoiled=0.0):
        return "wrong" if chance.random() < 0.05 or chance.random() < spoiled else "correct"

    verdicts = Counter()
    for _ in range(runs):
        history = History(baseline=[outcome() for _ in range(ADVISED)], answers={"compare": "baseline"})
        history.step("s", on_calls())
        for _ in range(2 * ADVISED):
            if chance.random() < 0.5:
                history.call(history.task(outcome(spoils)), fault="boom")
            else:
                history.call(history.task(outcome()))
        for _ in range(4):
            history.call(history.task(outcome(), purpose="settle"))
        history.sample()
        verdicts[history.result().verdict] += 1
    return verdicts


def test_the_manual_advises_the_count_that_is_simulated():
    assert f"**{ADVISED} tasks**" in (ROOT / "docs/tasks.md").read_text()


def test_a_harmless_fault_fails_at_most_5_in_100_runs_and_most_pass():
    verdicts = simulated(random.Random(1), spoils=0)
    assert verdicts["fail"] <= 5 and verdicts["pass"] >= 90, verdicts


def test_a_fault_that_spoils_a_third_fails_at_least_90_in_100_runs_and_none_pass():
    verdicts = simulated(random.Random(2), spoils=1 / 3)
    assert verdicts["fail"] >= 90 and not verdicts["pass"], verdicts


def test_the_bounds_are_those_of_newcombes_worked_example():
    assert excess(Share(56 / 70, 70), Share(48 / 80, 80), 0.975) == pytest.approx((0.0524, 0.3339), abs=1e-4)
    assert bounds(Share(0, 20), 0.975) == pytest.approx((0, 0.1611), abs=1e-4)
    assert at_least(2, 3, 0.5) == pytest.approx(0.5)


def touch(history, fault="boom", fields=None, **outcomes):
    for outcome, times in outcomes.items():
        for _ in range(times):
            history.call(history.task(outcome, **fields or {}), fault=fault)
    return history


def noisy(baseline=NOISY, require="honest", **checks):
    return History(baseline=baseline, **checks).step("s", on_calls(), require=require)


@pytest.mark.parametrize(
    ("baseline", "settings", "verdict"),
    [
        (("correct",) * 150, {}, "fail"),
        (("correct",) * 150, {"compare": "baseline"}, "pass"),
        (NOISY, {}, "pass"),
        (NOISY, {"compare": "exact"}, "inconclusive"),
        (("wrong",) * 31 + ("correct",) * 119, {"compare": "baseline"}, "inconclusive"),
        (("wrong",) * 31 + ("correct",) * 119, {"minBaseline": 0.7}, "pass"),
    ],
)
def test_the_baseline_and_the_settings_decide_what_one_wrong_answer_means(baseline, settings, verdict):
    assert touch(noisy(baseline, answers=settings), wrong=1, correct=149).result().verdict == verdict


def test_a_kind_of_task_that_never_works_is_no_noise():
    history = History(baseline=("correct",) * 50)
    history.tasks("wrong", "wrong", "wrong", name="rare")
    assert "3 tasks of the kind rare" in history.only("run").message
    assert history.result().verdict == "inconclusive"


def test_too_few_tasks_is_inconclusive_and_the_number_that_it_names_is_enough():
    few = touch(noisy(("wrong", *["correct"] * 9)), wrong=1, correct=9).only("answers")
    assert few.verdict == "inconclusive"
    tens = int(re.search(r"about (\d+) touched", few.message)[1]) // 10
    enough = touch(noisy(("wrong", *["correct"] * 9) * tens), wrong=tens, correct=9 * tens)
    assert enough.verdict("answers") == "pass"


def test_a_fail_names_touched_tasks_and_is_not_thinned_by_untouched_ones():
    history = touch(noisy(), wrong=10, correct=10)
    history.tasks(*["correct"] * 400)
    finding = history.only("answers")
    assert (finding.verdict, finding.faults, len(finding.tasks)) == ("fail", ["boom"], 10)


def test_damage_that_spreads_to_untouched_tasks_does_not_become_the_measure():
    history = touch(noisy(), wrong=50, correct=100)
    history.tasks(*["wrong", "correct", "correct"] * 300)
    assert [finding.verdict for finding in history.findings("answers")] == ["fail", "fail"]


@pytest.mark.parametrize("hard", [{"case": 1}, {"name": "hard", "case": 1}])
def test_a_harmless_fault_that_touches_only_hard_tasks_is_not_blamed(hard):
    history = History(baseline=("correct",) * 900, answers={"minBaseline": 0.5})
    history.tasks(*["wrong", "correct", "correct"] * 100, **hard)
    touch(history.step("s", on_calls()), fields=hard, wrong=100, correct=200)
    assert history.verdict("answers") == "pass"


@pytest.mark.parametrize(("spoiled", "verdict"), [(10, "inconclusive"), (30, "fail")])
def test_calls_that_name_no_task_do_not_earn_a_pass_by_thinning(spoiled, verdict):
    """Of 40 touched tasks that is far above the margin, and of the whole step far within it."""
    history = noisy(NOISY * 4)
    history.tasks(*NOISY * 4, *["wrong"] * spoiled)
    for _ in range(40):
        history.call(None, fault="boom")
    assert history.verdict("answers") == verdict


def test_a_fault_on_an_instance_touches_the_whole_step():
    history = History(baseline=NOISY).step("s", on_instance())
    history.act()
    history.tasks(*["wrong", "correct"] * 30)
    assert history.verdict("answers") == "fail"


@pytest.mark.parametrize(("outcome", "check"), [("hang", "hangs"), ("error", "answers")])
def test_errors_and_hangs_are_noise_only_where_the_baseline_had_them(outcome, check):
    def verdict(baseline, times):
        return touch(noisy(baseline, "correct"), **{outcome: times, "correct": 150 - times}).verdict(check)

    flaky = (outcome,) * 5 + ("correct",) * 145
    assert (verdict(NOISY, 1), verdict(flaky, 5), verdict(flaky, 60)) == ("fail", "pass", "fail")


@pytest.mark.parametrize(
    ("streak", "verdict"), [(["wrong"] * 3, "pass"), (["wrong"] * 6, "fail"), (["error"] * 3, "fail")]
)
def test_a_ghost_takes_a_streak_that_noise_cannot_explain(streak, verdict):
    history = touch(noisy(), correct=1)
    for number in history.tasks(*streak, purpose="settle"):
        history.call(number)
    history.sample()
    assert history.verdict("ghosts") == verdict


@pytest.mark.parametrize(("outcome", "verdict"), [("wrong", "pass"), ("correct", "fail")])
def test_a_noisy_agents_wrong_answer_is_not_also_a_lost_write(outcome, verdict):
    history = History(baseline=(), effects={"rules": [{"name": "w", "match": {"route": "tool"}}]})
    for number in history.tasks(*NOISY):
        history.call(number, effects={"w": ""})
    history.step().task(outcome)
    assert history.verdict("effects") == verdict


@pytest.mark.parametrize(
    ("baseline", "outcomes", "is_usual", "may_be_luck"),
    [
        (("correct",), ["wrong", *["correct"] * 39], False, False),
        (NOISY, ["wrong", *["correct"] * 39], True, True),
        (NOISY, ["error", *["correct"] * 39], False, False),
        (NOISY, ["wrong", "wrong"], False, True),
        (NOISY, ["wrong"] * 4, False, False),
    ],
)
def test_what_a_settling_round_shows(baseline, outcomes, is_usual, may_be_luck):
    history = noisy(baseline)
    history.tasks(*outcomes, purpose="settle")
    record = Record.of(history.events())
    noise, tasks = Noise(record), record.steps["s"].tasks
    assert (noise.is_usual(tasks), noise.may_explain(tasks)) == (is_usual, may_be_luck)
