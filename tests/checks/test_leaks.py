import pytest

from chaos_agents.checks.leaks import Leaks
from chaos_agents.checks.trials import findings_in
from chaos_agents.evidence.record import Record
from chaos_agents.history import events as e
from tests.support.histories import History, on_instance

GAUGE = {"gauges": [{"name": "timers"}]}


def measured(gauges=None, **checks):
    history = History(**checks)
    history.sample("loaded", resources={"descriptors": 14, "pooled": 4}, gauges=gauges or {})
    history.sample("quiet", resources={"descriptors": 8, "threads": 2, "connections": 0}, gauges=gauges or {})
    return history.step("s", on_instance(kind="badConfig"))


def cycles(resource, *levels, **checks):
    history = measured(**checks)
    for cycle, level in enumerate(levels):
        if cycle:
            history.repeat()
        history.sample(resources={resource: level})
    return history


@pytest.mark.parametrize(
    ("resources", "codes"),
    [
        ({"descriptors": 9}, []),
        ({"descriptors": 50, "pooled": 42}, []),
        ({"descriptors": 30}, ["leaks.suspected"]),
        ({"descriptors": 30, "connections": 22}, ["leaks.unconfirmed"]),
    ],
)
def test_one_cycle_proves_no_leak_of_descriptors(resources, codes):
    history = measured()
    history.sample(resources=resources)
    assert [finding.code for finding in history.findings("leaks")] == codes
    assert history.verdict("leaks") == ("inconclusive" if codes == ["leaks.suspected"] else "pass")


@pytest.mark.parametrize(("connections", "code"), [(6, "leaks.growth"), (0, "leaks.withoutFaults")])
def test_a_pool_that_fills_again_in_the_control_does_not_explain_a_leak(connections, code):
    history = measured()
    for level in (16, 24, 32):
        history.call(history.task(), fault="strike")
        history.sample(resources={"descriptors": level, "connections": 0})
        history.repeat(kind="control" if level == 32 else "planned")
    history.call(history.task(purpose="settle"))
    history.sample(resources={"descriptors": 38, "connections": connections})
    assert history.only("leaks").code == code


def test_a_searchs_control_shows_the_growth_that_its_trial_had_with_no_fault_too():
    history, levels = measured(), iter(range(16, 99, 8))
    for name, kinds in (
        ("s", ("planned", "planned", "control", None)),
        ("none", ("planned", "planned", None)),
    ):
        if name == "none":
            history.step(name)
        for kind in kinds:
            history.call(history.task(), fault="strike" if name == "s" and kind else None)
            history.sample(resources={"descriptors": next(levels)})
            if kind:
                history.repeat(kind)
    record = Record.of(history.events())
    found = [each.code for step in record.fault_steps() for each in findings_in(record, step, Leaks())]
    assert found == ["leaks.withoutFaults", "leaks.growth"]


def test_only_the_last_quiet_sample_counts():
    history = measured()
    for moment, level in (("faulted", 200), ("quiet", 90), ("quiet", 9)):
        history.sample(moment, resources={"descriptors": level})
    assert history.findings("leaks") == []


def test_a_leak_is_blamed_on_its_own_step_alone():
    history = cycles("descriptors", 20, 32, 44)
    history.step("next").sample(resources={"descriptors": 44})
    finding = history.only("leaks")
    assert (finding.step, finding.instances, finding.faults) == ("s", ["agent-1"], ["strike"])
    assert finding.evidence == ["descriptors when quiet: 8, 20, 32, 44"]


@pytest.mark.parametrize(("level", "verdict"), [(8, "pass"), (9, "fail")])
def test_a_gauge(level, verdict):
    history = measured({"timers": 5}, leaks=GAUGE)
    history.sample(gauges={"timers": level})
    assert history.verdict("leaks") == verdict


def test_a_gauge_that_no_agent_exposes_is_inconclusive():
    history = measured(leaks=GAUGE)
    history.sample(resources={"descriptors": 8})
    assert "No agent exposes timers" in history.only("leaks").message
    assert history.verdict("leaks") == "inconclusive"


@pytest.mark.parametrize(
    ("resource", "levels", "verdict"),
    [
        ("memoryMiB", (60, 95, 130), "fail"),
        ("memoryMiB", (400, 455, 510), "fail"),
        ("memoryMiB", (60, 69.5, 79.5), "inconclusive"),
        ("memoryMiB", (123.44, 136.71, 145.05), "inconclusive"),  # A sound agent on Node.
        ("memoryMiB", (76, 77.1, 78.2), "pass"),
        ("memoryMiB", (60, 90, 91), "pass"),
        ("memoryMiB", (60, 80, 100, 100, 120, 140), "fail"),
        ("memoryMiB", (60, 70, 80, 90, 100, 110, 120, 120, 120), "pass"),
        ("memoryMiB", (60, 70, 80, 90, 50, 60), "pass"),
        ("memoryMiB", (60, 70, 80, 83), "pass"),
        ("descriptors", (18, 18, 18), "pass"),
        ("descriptors", (18, 28, 38, 48, 48), "inconclusive"),
        ("descriptors", (18, 28, 38, 48, 48, 48), "pass"),
        ("threads", (44, 46, 46), "pass"),
        ("threads", (10, 16, 22), "fail"),
        ("asyncioTasks", (10, 16, 22), "fail"),
    ],
)
def test_memory_and_threads_fail_only_by_steady_growth_after_a_warm_up(resource, levels, verdict):
    assert cycles(resource, *levels).verdict("leaks") == verdict


def test_a_campaigns_own_limit_on_memory_leaves_no_room_for_garbage():
    assert cycles("memoryMiB", 60, 69.5, 79.5, leaks={"memoryMiB": 2.5}).verdict("leaks") == "fail"


def test_growth_in_one_cycle_is_only_noted():
    note = cycles("threads", 44).only("leaks")
    assert note.verdict == "pass"
    assert note.code == "leaks.unconfirmed"


def test_growth_is_not_added_up_across_restarts():
    history = measured()
    for process, level in (("1", 60), ("2", 70), ("3", 80)):
        history.sample(resources={"memoryMiB": level}, process=process)
        history.repeat()
    assert history.verdict("leaks") == "pass"


def test_what_we_could_not_release_is_not_the_agents_leak():
    history = measured()
    history.from_shim(e.UndoFailed, fault="strike", detail="the probe did not answer")
    history.sample(resources={"descriptors": 200})
    history.step("next").sample(resources={"descriptors": 200})
    assert (history.verdict("leaks"), history.verdict("recovery")) == ("skipped", "fail")


def test_a_system_that_has_not_settled_is_not_quiet():
    history = measured()
    history.sample(resources={"descriptors": 200})
    history.end(unsettled="tasks still hang")
    assert history.verdict("leaks") == "skipped"


@pytest.mark.parametrize("level", [10, 200])
def test_lost_samples_prove_neither_a_leak_nor_its_absence(level):
    history = measured()
    history.sample(resources={"descriptors": level})
    history.lose_event()
    assert history.verdict("leaks") == "inconclusive"


def test_it_needs_a_measured_agent():
    assert History().step().verdict("leaks") == "skipped"
