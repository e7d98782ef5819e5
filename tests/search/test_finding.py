"""Whole searches, on agents with a defect and on agents without."""

import pytest

from tests.matrix.defects import DEFECTS, sound_campaign
from tests.support.campaigns import Run, write
from tests.support.searches import (
    DEMO,
    ON_CALLS,
    assert_each_reproduces,
    explore,
    findings_until,
    search_for,
    search_of_demo,
    weaknesses,
)

BY_NAME = {defect.name: defect for defect in reversed(DEFECTS)}
SOME_TASKS = {"tasks": 900}


def demo_search(tmp_path, version, seed, **explore):
    file = write(tmp_path / "campaign.yaml", search_of_demo(seed, **explore))
    return Run.of(tmp_path / "out", "run", file, "--local", DEMO / f"{version}.yaml")


@pytest.mark.slow
@pytest.mark.parametrize("defect", ON_CALLS, ids=lambda defect: f"{defect.name}-{defect.check}")
def test_it_finds_each_defect_on_calls_and_its_campaign_reproduces_it(tmp_path, defect):
    plan = search_for(defect, stopAfter=findings_until(defect), requireRetry=defect.name == "no-retry")
    done, agents = explore(tmp_path, plan, defect.name, defect.replicas)
    assert done.code == 1, done.output
    assert {each["check"] for each in weaknesses(done)} <= {defect.check, *defect.also}, done.output
    assert_each_reproduces(done, agents)


@pytest.mark.system
def test_a_defect_that_needs_two_faults_is_shrunk_to_exactly_those(tmp_path):
    defect = BY_NAME["trusts-the-fallback"]
    spare = [{"route": "store"}, {"route": "model"}, {"agent": "agent", "route": "inbound"}]
    plan = search_for(defect, stopAfter=1, faults=["httpError", "corrupt"], spare=spare)
    done, agents = explore(tmp_path, plan, defect.name)
    ((outage, swap),) = (weakness["faults"] for weakness in weaknesses(done))
    assert (done.code, "POST /price: " in outage) == (1, True), done.output
    assert "POST /price-list: desk and lamp change places" in swap
    assert not [call for call in done.events("call") if call["route"] == "store" and call.get("faults")]
    assert "finding-1.yaml" in (done.folder / "report.html").read_text()
    assert_each_reproduces(done, agents)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("resource", "settings"),
    [
        pytest.param("descriptors", {}, id="in-the-control"),
        pytest.param("threads", {"faults": ["httpError"]}, id="in-a-control-of-several-cycles"),
        pytest.param("threads", {"spare": [{"agent": "agent"}]}, id="with-no-fault-to-try"),
    ],
)
def test_a_leak_that_needs_no_fault_fails_and_no_fault_is_blamed(tmp_path, resource, settings):
    plan = search_for(BY_NAME["leaks-threads"], stopAfter=1, depth=1, **settings)
    done, agents = explore(tmp_path, plan, f"always-leaks-{resource}")
    found = [(each["symptom"], each["faults"]) for each in weaknesses(done)]
    assert (done.code, found) == (1, [(f"it leaks {resource}", [])]), done.output
    assert "none: plain load shows it" in done.output
    assert_each_reproduces(done, agents)


@pytest.mark.slow
@pytest.mark.parametrize("defect", ["doubles-once-denied", "leaks-once-denied"])
def test_harm_that_outlasts_its_fault_is_traced_to_that_fault(tmp_path, defect):
    plan = search_for(BY_NAME["no-key"], faults=["httpError"], depth=1)
    done, agents = explore(tmp_path, plan, defect)
    ((fault,),) = (weakness["faults"] for weakness in weaknesses(done))
    assert (done.code, "POST /count" in fault, "401" in fault) == (1, True, True), done.output
    assert "until the agents restart" in done.output
    assert_each_reproduces(done, agents)


@pytest.mark.slow
def test_lasting_harm_that_no_plan_brings_about_fails_and_gets_no_campaign(tmp_path):
    plan = search_for(BY_NAME["no-key"], faults=["httpError"], depth=1)
    done, _ = explore(tmp_path, plan, "doubles-once-denied-by-two")
    campaigns = {each["check"]: each["campaign"] for each in weaknesses(done)}
    assert (done.code, campaigns["effects"], any(campaigns.values())) == (1, "", False), done.output
    assert "was not seen on fresh agents" in done.output


@pytest.mark.slow
def test_what_only_the_baseline_showed_fails_and_gets_no_campaign(tmp_path):
    plan = search_for(BY_NAME["no-key"], faults=["corrupt"], depth=1)
    done, _ = explore(tmp_path, plan, "doubles-its-first-order")
    found = {(each["check"], each["step"], each["campaign"]) for each in weaknesses(done)}
    assert (done.code, found) == (1, {("effects", "baseline", ""), ("reconcile", "baseline", "")}), (
        done.output
    )
    assert done.result["explored"]["plans"]["held"] and not list(done.folder.glob("finding-*"))


@pytest.mark.slow
def test_it_finds_the_fragile_demos_defects(tmp_path):
    done = demo_search(tmp_path, "fragile", 7, budget={"duration": "200s"})
    found = "\n".join(f"{each['symptom']} / {' + '.join(each['faults'])}" for each in weaknesses(done))
    for words in (
        "presented as a success / specialist → sales-db",
        "change places",
        "wrote more often than 1 / specialist → audit",
        "no outcome by its deadline",
        "it leaks descriptors",
    ):
        assert words in found, done.output
    titles = [each.get("title", each["symptom"]) for each in weaknesses(done)]
    assert len(set(titles)) == len(titles)
    assert_each_reproduces(done, DEMO / "fragile.yaml")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 6))
def test_it_confirms_nothing_on_the_sound_agent(tmp_path, seed):
    plan = sound_campaign(seed, steps=[])
    plan["spec"]["explore"] = {"budget": SOME_TASKS}
    done, _ = explore(tmp_path, plan, replicas=2)
    assert (done.code, weaknesses(done)) == (0, []), done.output
    assert done.result["explored"]["plans"]["held"] > 100


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 6))
def test_it_confirms_nothing_on_the_hardened_demo(tmp_path, seed):
    done = demo_search(tmp_path, "hardened", seed, budget=SOME_TASKS)
    assert (done.code, weaknesses(done)) == (0, []), done.output
    assert done.result["explored"]["plans"]["held"] > 100


@pytest.mark.system
def test_failing_openly_is_a_note_and_a_spent_budget_states_its_coverage(tmp_path):
    plan = search_for(BY_NAME["no-retry"], budget={"tasks": 200}, faults=["httpError"])
    done, _ = explore(tmp_path, plan, "no-retry")
    assert (done.code, "Its budget of 200 tasks is spent" in done.output) == (0, True), done.output
    assert "search.noRetry" in {note["code"] for note in done.result["notes"]}
    assert len(done.events("taskSent")) <= 200 and done.result["explored"]["plans"]["left"] > 0


@pytest.mark.system
def test_a_symptom_that_the_budget_could_not_confirm_is_inconclusive(tmp_path):
    plan = search_for(BY_NAME["no-timeout"], budget={"tasks": 75}, faults=["hang"])
    done, _ = explore(tmp_path, plan, "no-timeout")
    assert (done.code, done.result["checks"]["hangs"]) == (3, "inconclusive"), done.output


@pytest.mark.system
def test_a_write_that_is_doubled_after_its_batch_was_judged_is_found(tmp_path):
    spare = [{"route": route} for route in ("tool", "model", "inbound")]
    plan = search_for(BY_NAME["no-key"], faults=["dropReply"], spare=spare, stopAfter=1, depth=1)
    plan["spec"]["checks"] = {"effects": plan["spec"]["checks"]["effects"] | {"quiet": "3s"}}
    done, _ = explore(tmp_path, plan, "books-again-later")
    assert (done.code, "reply lost" in weaknesses(done)[0]["faults"][0]) == (1, True), done.output


@pytest.mark.system
def test_it_sends_a_request_twice_to_the_agent_itself(tmp_path):
    spare = [{"route": route} for route in ("tool", "model", "store")]
    plan = search_for(BY_NAME["no-key"], faults=["duplicate"], spare=spare, stopAfter=1)
    done, _ = explore(tmp_path, plan, "no-key")
    assert (done.code, "inbound" in weaknesses(done)[0]["faults"][0]) == (1, True), done.output
    assert {check for check, _ in done.failures()} == {"effects", "reconcile"}, "every check of the trial"


@pytest.mark.slow
def test_what_no_agent_could_survive_is_exposure_and_fails_nothing(tmp_path):
    done, _ = explore(tmp_path, search_for(BY_NAME["no-retry"], faults=["corrupt"], exposure=True, depth=1))
    assert (done.code, {each["isExposure"] for each in weaknesses(done)}) == (0, {True}), done.output
    assert "Exposure 1: a wrong answer" in done.output
