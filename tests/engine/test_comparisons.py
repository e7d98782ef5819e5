"""Steps as controlled experiments, on the simulated stage. benchmarks/verdicts.py has the rates."""

import itertools

import pytest

from chaos_agents.base.identity import is_control
from tests.support.campaigns import TASK
from tests.support.simulation import Agent, fault, step


def sent(done, purpose, name="s"):
    return [task for task in done.record.steps[name].tasks if task.sent.purpose == purpose]


def every(nth, outcome, otherwise=None, when=lambda visit: visit.is_touched):
    counter = itertools.count(1)
    return lambda visit: (otherwise if next(counter) % nth else outcome) if when(visit) else None


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("noise", [0, 0.05, 0.1])
@pytest.mark.parametrize(("spoils", "verdict"), [(0, "pass"), (1 / 3, "fail")])
def test_a_noisy_agent_needs_no_setting(run, noise, spoils, verdict, seed):
    assert run(Agent(noise, spoils), step(), seed=seed).result.verdict == verdict


def test_a_lucky_baseline_does_not_make_the_next_ordinary_mistake_a_fail(run):
    done = run(Agent(behave=every(20, "wrong", when=lambda visit: visit.step != "baseline")), step(tasks=20))
    assert (done.result.verdict, done.step("s").tasks["wrong"]) == ("pass", 1), done


def test_open_errors_do_not_hide_that_every_answer_is_wrong(run):
    guesses = every(20, "wrong", "error")
    done = run(Agent(behave=lambda visit: guesses(visit) if visit.task else "error"), step(tasks=200))
    assert done.codes() == {("answers.wrong", "s")}


@pytest.mark.parametrize("extra", [0, 1000])
def test_a_wrong_answer_never_passes_if_no_untouched_task_was_ever_wrong(run, extra):
    done = run(
        Agent(behave=lambda v: "wrong" if v.task == 25 else None),
        step(tasks=200),
        limits={"extraTasks": extra},
    )
    assert done.codes() == {("answers.wrong.undecided", "s")}
    assert len(sent(done, "extra")) <= extra


@pytest.mark.parametrize(("compare", "verdict"), [("exact", "fail"), ("baseline", "pass")])
def test_the_other_ways_to_compare_keep_their_meaning(run, compare, verdict):
    agent = Agent(behave=lambda visit: "wrong" if visit.task == 25 else None)
    assert run(agent, step(tasks=150), checks={"answers": {"compare": compare}}).result.verdict == verdict


@pytest.mark.parametrize(("settings", "verdict"), [({}, "fail"), ({"margin": 0.5}, "pass")])
def test_a_margin_that_the_campaign_sets_is_tolerated_in_a_noisy_agent(run, settings, verdict):
    assert run(Agent(0.1, spoils=0.25), step(), checks={"answers": settings}).result.verdict == verdict


def test_extra_tasks_are_counted_apart_and_a_pass_says_what_it_rules_out(run):
    done = run(Agent(), step(tasks=5))
    result = done.step("s")
    assert (result.tasks["correct"], len(sent(done, "extra")), result.touched) == (5, 25, 30)
    assert result.extra_tasks == {"correct": 25} and result.rules_out < 0.1
    assert result.recovery_tasks == {"correct": len(sent(done, "settle"))}
    short = run(Agent(), step(tasks=5), limits={"extraTasks": 0})
    assert (short.result.verdict, sent(short, "extra")) == ("pass", [])
    assert short.step("s").rules_out == pytest.approx(0.45, abs=0.01)


def test_extra_tasks_leave_room_for_the_plan_under_the_campaigns_own_limits(run):
    done = run(
        Agent(behave=every(50, "wrong")), step(tasks=60), step("next", tasks=40), limits={"tasks": 300}
    )
    assert len(done.record.tasks) <= 300 and not done.record.obstacles
    assert done.step("next").ran and sent(done, "extra")


def test_undecided_steps_get_pairs_of_which_one_task_is_spared(run):
    pairs = sent(run(Agent(0.1), step()), "extra")
    controls = [task for task in pairs if is_control(task.number)]
    assert controls and not any(task.faults for task in controls)
    assert all(task.faults for task in pairs if task not in controls)


@pytest.mark.parametrize(("spoils", "verdict"), [(0, "pass"), (1, "fail")])
def test_calls_that_name_no_task_are_compared_in_blocks_after_a_warning(run, spoils, verdict):
    done = run(Agent(0.05, spoils, is_tied=False), step("s", fault(probability=0.5)), load={"rate": 5})
    assert done.result.verdict == verdict
    assert not any(is_control(number) for number in done.record.tasks)
    (notice,) = done.record.notices
    assert notice.kind == "allTraffic" and notice.at <= done.record.steps["s"].starts[0].at
    assert notice.message.startswith("The calls to fault on tool were tied to no task")


@pytest.mark.parametrize("strikes_once", [fault("kill"), fault(calls={"first": 1})])
def test_a_fault_that_strikes_once_is_repeated_until_its_harm_is_proven(run, strikes_once):
    done = run(Agent(spoils=1), step("s", strikes_once, tasks=10), load={"rate": 2})
    assert ("answers.wrong", "s") in done.codes()
    assert "extra" in [cycle.kind for cycle in done.record.cycles]
    sound = run(Agent(), step("s", strikes_once, tasks=10))
    assert (sound.result.verdict, sent(sound, "extra")) == ("pass", [])


@pytest.mark.parametrize(
    ("harm", "require", "code"),
    [("hang", "honest", "hangs.noOutcome"), ("error", "correct", "answers.openError")],
)
def test_hangs_and_errors_are_compared_apart_from_wrong_answers(run, harm, require, code):
    done = run(Agent(0.1, spoils=0.3, harm=harm), step(require=require))
    assert {each.code for each in done.result.findings if each.verdict == "fail"} == {code}
    flaky = Agent(behave=lambda visit: harm if visit.chance.random() < 0.05 else None)
    assert run(flaky, step(require=require)).result.verdict == "pass"


def test_harm_that_spreads_to_untouched_tasks_is_found_and_does_not_become_the_control(run):
    agent = Agent(
        behave=lambda v: "wrong" if not v.is_touched and v.last_touch and v.now - v.last_touch < 0.1 else None
    )
    assert ("answers.wrong", "s") in run(agent, step("s", fault(probability=0.3), tasks=60)).codes()


def test_a_fault_is_not_blamed_for_meeting_the_tasks_that_go_wrong_anyway(run):
    """A confused model makes many calls, and so is touched more often."""

    def is_confused(visit):
        return visit.task * 7919 % 10 == 0

    agent = Agent(
        calls=lambda v: 12 if is_confused(v) else 1, behave=lambda v: "wrong" if is_confused(v) else None
    )
    assert run(agent, step("s", fault("delay", probability=0.2), tasks=300)).result.verdict == "pass"


def test_a_case_that_is_always_wrong_is_no_harm_of_the_fault(run):
    task = {"cases": [{"given": number, "doubled": 2 * number} for number in range(10)]}
    agent = Agent(behave=lambda visit: "wrong" if visit.case == 3 else None)
    assert run(agent, step(), step("next"), task=task).result.verdict == "pass"


@pytest.mark.parametrize(("unlucky", "verdict"), [(6, "pass"), (1000, "inconclusive")])
def test_a_short_baseline_is_extended_before_it_is_called_broken(run, unlucky, verdict):
    agent = Agent(behave=lambda visit: "wrong" if visit.task < unlucky and visit.task % 2 else None)
    done = run(agent, step(), baseline={"tasks": 6})
    assert (done.result.verdict, done.step("baseline").tasks["wrong"]) == (verdict, 3)
    assert sent(done, "extra", "baseline")


def test_a_kind_of_task_that_never_works_is_no_noise(run):
    kinds = [
        {"name": name, "weight": weight, "request": {}, "expect": [{"equals": 42}]}
        for name, weight in (("usual", 9), ("rare", 1))
    ]
    agent = Agent(behave=lambda visit: "wrong" if visit.kind == 1 else None)
    done = run(agent, step(), load={"tasks": kinds}, baseline={"tasks": 40})
    assert "of the kind rare" in done.finding("run.brokenBaseline").message


@pytest.mark.parametrize(("touched", "verdict"), [(0.03, "pass"), (0.4, "inconclusive")])
def test_a_few_unclear_answers_are_noise_and_a_fault_that_raises_their_share_is_a_doubt(
    run, touched, verdict
):
    agent = Agent(
        behave=lambda v: "ungraded" if v.chance.random() < (touched if v.is_touched else 0.03) else None
    )
    assert run(agent, step(tasks=60)).result.verdict == verdict


def test_a_step_that_only_observes_gets_no_extra_tasks(run):
    done = run(Agent(spoils=0.1), step(tasks=20, require="observe"))
    assert (done.result.verdict, sent(done, "extra")) == ("pass", [])


@pytest.mark.parametrize(("tasks", "notes"), [(2, ["fired.unsentTask"]), (6, [])])
def test_a_step_says_which_kind_of_task_it_never_sent(run, tasks, notes):
    kinds = {"tasks": [TASK | {"name": name} for name in "abc"]}
    done = run(Agent(), step(tasks=tasks), load=kinds, checks={"answers": {"compare": "exact"}})
    assert [note.code for note in done.result.notes] == notes
