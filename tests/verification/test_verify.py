"""verify, on the simulated stage: each way to earn "fixed", and each way not to."""

import json
import shutil

import pytest

from chaos_agents.base.errors import BadInput
from chaos_agents.report.folder import judge_folder
from tests.report.test_commands import command
from tests.report.test_stored import STORED
from tests.support.campaigns import campaign
from tests.support.simulation import Agent, fault, simulate, step

BROKEN = Agent(spoils=1)
SOUND = Agent()
LEAKY = Agent(holds=lambda _, touched: {"descriptors": 10 + touched})


@pytest.fixture
def verify(on_simulated_stage):
    def verify(folder, agent, *more):
        options = on_simulated_stage(agent)
        done = command("verify", folder, *options, *more)
        findings = json.loads((options[-1] / "verify.json").read_text())["findings"]
        return (
            done.exit_code,
            {(each["finding"], each["code"]): each["status"] for each in findings},
            done.stdout,
        )

    return verify


@pytest.fixture(scope="module")
def failed(tmp_path_factory):
    spec = {"load": {"rate": 50}, "baseline": {"tasks": 60}, "recovery": {"within": "5s"}}
    folder = tmp_path_factory.mktemp("failed")
    simulate(campaign(steps=[step("down")], defaults=True, **spec), BROKEN, folder)
    return folder


def fails_openly_when(condition):
    return Agent(behave=lambda visit: "error" if condition(visit) else None)


@pytest.mark.parametrize(
    ("agent", "code", "status", "words"),
    [
        (SOUND, 0, "fixed", "correct"),
        (Agent(spoils=1, harm="error"), 0, "fixed", "failed openly"),
        (BROKEN, 1, "still failing", "got a wrong answer"),
        (Agent(spoils=0.3), 1, "still failing", "got a wrong answer"),
        (Agent(spoils=1, harm="hang"), 1, "still failing", "in another way, as hangs.noOutcome"),
        (Agent(lasting=1, harm="error"), 1, "still failing", "in another way"),
        (Agent(calls=lambda _: 0), 3, "undecided", "changed nothing"),
        (Agent(spoils=1, harm="ungraded"), 3, "undecided", "cannot be graded"),
        (fails_openly_when(lambda _: True), 3, "undecided", "ith no fault"),
        (fails_openly_when(lambda visit: visit.task % 6 == 0), 3, "undecided", "ith no fault"),
    ],
)
def test_a_fix_must_be_earned(failed, verify, agent, code, status, words):
    exited, rulings, shown = verify(failed, agent)
    assert (exited, rulings) == (code, {("down", "answers.wrong"): status}) and words in shown, shown


def test_only_what_failed_is_rerun_and_each_finding_has_its_own_ruling(run, verify, tmp_path):
    harmful = Agent(behave=lambda visit: "wrong" if visit.is_touched and visit.step != "fine" else None)
    failed = run(harmful, step("one"), step("fine", fault("delay")), step("two", fault("drop")))
    half_fixed = Agent(spoils=1, only_in="two")
    rulings = {("one", "answers.wrong"): "fixed", ("two", "answers.wrong"): "still failing"}
    assert verify(failed, half_fixed)[:2] == (1, rulings)
    steps = judge_folder(tmp_path / "out-0")[1].steps
    assert [each.name for each in steps] == ["baseline", "one", "two"]
    assert verify(failed, half_fixed, "--only", "one")[:2] == (0, {("one", "answers.wrong"): "fixed"})
    with pytest.raises(BadInput, match="--only fine names nothing that failed; use one of: one, two"):
        verify(failed, half_fixed, "--only", "fine")


def test_a_rare_failure_gets_enough_tasks_to_show_again(run, verify):
    rare = Agent(behave=lambda visit: "wrong" if visit.is_touched and visit.task % 50 == 25 else None)
    exact = {"answers": {"compare": "exact"}}
    assert verify(run(rare, step(tasks=50), checks=exact), SOUND)[0] == 0
    capped = run(rare, step(tasks=50), checks=exact, limits={"tasks": 150})
    code, _, shown = verify(capped, SOUND)
    assert code == 3 and "0 of 50 may be luck" in shown


def test_a_noisy_agent_can_be_fixed(run, verify):
    failed = run(Agent(noise=0.05, spoils=0.5), step())
    assert [verify(failed, Agent(noise=0.05, spoils=spoils))[0] for spoils in (0.5, 0)] == [1, 0]


def test_a_leak_is_fixed_only_once_it_is_measured_and_gone(run, verify):
    failed = run(LEAKY, step())
    tight = Agent(holds=lambda *_: {"descriptors": 10})
    assert [verify(failed, agent)[0] for agent in (LEAKY, SOUND, tight)] == [1, 3, 0]


def test_a_leak_that_was_there_with_no_fault_does_not_spoil_another_fix(run, verify):
    def leaky(**more):
        return Agent(holds=lambda served, _: {"descriptors": 10 + served}, **more)

    failed = run(leaky(spoils=1, only_in="down"), step("slow", fault("delay")), step("down"))
    _, rulings, shown = verify(failed, leaky())
    assert rulings.pop(("down", "answers.wrong")) == "fixed", shown
    assert set(rulings.values()) == {"still failing"}


@pytest.mark.parametrize(
    ("old", "new"),
    [("deadline: 10s", "deadline: 1m"), ("spec:", "spec:\n  checks: {hangs: {enabled: false}}")],
)
def test_an_edit_of_the_stored_campaign_shows_no_fix(run, verify, old, new):
    stored = run(BROKEN, step()) / "campaign.yaml"
    stored.write_text(stored.read_text().replace(old, new))
    code, _, shown = verify(stored.parent, SOUND)
    assert code == 3 and "The runs differ in" in shown


def test_it_says_what_is_missing(run, verify, tmp_path):
    with pytest.raises(BadInput, match="verdict is pass, so it has no failure"):
        verify(run(SOUND, step()), SOUND)
    with pytest.raises(BadInput, match="name the folder of a run"):
        verify(tmp_path, SOUND)
    with pytest.raises(BadInput, match="name its agents with --local"):
        command("verify", shutil.copytree(STORED / "format-2", tmp_path / "search"))
