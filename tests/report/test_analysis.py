"""The figures and sentences of the analysis, on histories whose answers are known."""

import json

import pytest

from chaos_agents.checks.catalog import Checks
from chaos_agents.faults.catalog import Inject, effect_of
from chaos_agents.history import events as e
from chaos_agents.report import folder as folders
from chaos_agents.report.kinds import KINDS
from chaos_agents.report.remedies import REMEDIES, remedy_for
from chaos_agents.spec.schedule import Ramp, Schedule
from tests.support.histories import History, on_calls, on_instance
from tests.support.reports import (
    BACK,
    Chain,
    analysed,
    doubled_writes,
    outage,
    store,
    with_a_kill,
    with_a_leak,
)

DOWN = {"status": 503, "fault": "boom"}


def test_weak_points_name_fault_agent_kind_and_remedy_with_silent_ones_first(tmp_path):
    history = Chain().step("strict", on_calls(), require="correct")
    history.ask("error", db=DOWN)
    history.step("lies", on_calls()).ask("wrong", db=DOWN)
    history.step("watched", on_calls(), require="observe").ask("hang", db=DOWN)
    points = [point for point in analysed(history, tmp_path).weak_points if point.check != "conduct"]
    assert [(p.kind, p.step, p.is_silent, p.fails) for p in points] == [
        ("wrong answer", "lies", True, True),
        ("open error", "strict", False, True),
        ("hang", "watched", True, False),
    ]
    assert points[0].sentence == (
        "With boom on calls from back to db, 1 of 1 touched tasks got a wrong answer that was presented"
        " as a success."
    )
    assert (points[0].agents, points[0].task) == (["back"], 4) and "fail openly" in points[0].remedy


def test_a_sound_run_has_no_weak_point(tmp_path):
    history = Chain().step("outage", on_calls())
    history.ask("error", db=DOWN)
    assert analysed(history, tmp_path).weak_points == []


def test_every_check_that_can_fail_has_a_kind_and_a_remedy():
    assert KINDS.keys() == Checks.field_names().keys() - {"fired"}
    assert all(remedy_for(kind, [], "") for kind in KINDS.values())
    assert {effect for row in REMEDIES for effect in row.effects} <= set(map(effect_of, Inject.field_names()))


def test_a_faults_rate_is_held_against_untouched_tasks(tmp_path):
    history = outage(wrong=8, correct=17)
    for _ in range(2):
        history.ask(db=[DOWN, {}])
    (fault,) = analysed(history, tmp_path).faults
    touched, untouched = fault.touched, fault.untouched
    assert (touched.tasks, touched.failed, untouched.tasks, untouched.failed) == (10, 8, 20, 0)
    # Wilson's 95% intervals for 8 of 10 and 0 of 20.
    assert (touched.low, touched.high, untouched.high) == pytest.approx((0.4902, 0.9433, 0.1611), abs=1e-4)
    assert fault.excess[0] > 0 and fault.symptom.startswith("wrong: expected number 42")
    edges = {edge.callee: (edge.struck, edge.differed) for edge in fault.spread.edges}
    assert edges == {"front": (0, 8), "llm": (0, 0), "back": (0, 8), "db": (10, 10), "audit": (0, 0)}


@pytest.mark.parametrize(
    ("outcome", "changes", "reaction"),
    [
        ("correct", {"db": {"fault": "boom"}}, "absorbed"),
        ("correct", {"db": [DOWN, {}]}, "retried"),
        ("correct", {"db": DOWN, "mail": {}}, "fell back"),
        ("error", {"db": DOWN}, "failed openly"),
        ("wrong", {"db": DOWN}, "failed silently"),
        ("hang", {"db": DOWN}, "failed silently"),
        (
            "error",
            {"db": DOWN, "arrival": {"status": 0, "delivery": "unknown", "detail": "reset"}},
            "crashed",
        ),
    ],
)
def test_how_the_system_reacted(tmp_path, outcome, changes, reaction):
    history = Chain().step("s", on_calls())
    history.ask(outcome, **changes)
    assert [name for name, n in analysed(history, tmp_path).faults[0].reactions.items() if n] == [reaction]


@pytest.mark.parametrize(("kind", "touched"), [("kill", 2), ("badConfig", 3)])
def test_a_fault_on_an_instance_spares_tasks_before_it_and_on_other_replicas(tmp_path, kind, touched):
    history = History(instances=("agent-1", "agent-2")).step("s", on_instance(kind=kind))
    history.call(history.task())
    history.act(at=1.5)
    history.call(history.task(), on="agent-2")
    history.call(history.task("error"), 0, delivery="unsent")
    history.task("error")
    (fault,) = analysed(history, tmp_path).faults
    assert (fault.touched.tasks, fault.touched.failed, fault.untouched.failed) == (touched, 2, 0)


def test_where_calls_have_no_task_no_task_of_the_step_counts_as_untouched(tmp_path):
    history = History().step("s", on_calls())
    history.tasks("wrong", "correct", at=1.0)
    history.task(at=5.0)
    history.call(None, at=1.05, **DOWN)
    analysis = analysed(history, tmp_path)
    assert (analysis.faults[0].touched.tasks, analysis.faults[0].untouched.tasks) == (2, 1)
    assert "could not be tied" in analysis.faults[0].caveat and analysis.scope.unattributed_calls == 1


def test_a_steps_figures(tmp_path):
    history = outage(wrong=2, correct=6)
    for _ in range(2):
        history.ask(db=[DOWN, DOWN, {}, None])
    baseline, step = analysed(history, tmp_path).steps
    assert (baseline.retry_amplification, baseline.pass_k) == (1, {"1": 1, "3": 1})
    assert (step.model_calls, step.tokens, step.retry_amplification) == (1, 100, 44 / 40)
    assert step.pass_k == pytest.approx({"1": 0.8, "3": 56 / 120, "5": 56 / 252, "10": 0}, abs=1e-4)
    assert (step.scores.correctness, step.recovery_seconds, step.ramp) == (0.8, 1.0, None)


def test_partial_completion_and_percentiles(tmp_path):
    history = History().step()
    expect = (e.Condition("number", 42.0), e.Condition("contains", "units"))
    for index in range(100):
        history.task(
            answer="42" if index % 2 else "42 units", expect=expect, reply={"seconds": (index + 1) / 100}
        )
    step = analysed(history, tmp_path).steps[1]
    assert (step.partial_completion, step.p50, step.p95, step.p99) == (0.75, 0.5, 0.95, 0.99)


def ramp(folder, start, to, limit, lag=0.0):
    history, schedule = History().step("ramp"), Schedule.of(200, start, Ramp(to=to))
    for index in range(200):
        at = schedule.start_of(index)
        is_over = start + (to - start) * at / schedule.seconds > limit
        history.task("wrong" if is_over and not lag else "correct", at=at, lag=lag * is_over)
    return analysed(history, folder).steps[1].ramp


@pytest.mark.parametrize(("start", "to"), [(10, 50), (50, 10)])
def test_a_ramp_gives_the_highest_rate_that_held_and_a_lower_limit(tmp_path, start, to):
    found = ramp(tmp_path, start, to, limit=35)
    assert 29 < found.held < 35 < found.broke + 2 and found.advised == pytest.approx(
        found.held * 0.7, rel=0.01
    )


def test_a_ramp_says_where_it_found_no_limit(tmp_path):
    assert "the top of the ramp" in ramp(tmp_path, 10, 50, limit=99).sentence
    assert "no limit can be advised" in ramp(tmp_path, 10, 50, limit=1).sentence
    assert "the load fell behind" in ramp(tmp_path, 10, 50, limit=35, lag=2.0).sentence


def test_the_timeline_counts_every_task_and_shows_kills_and_resources(tmp_path):
    history = outage().step("crash", on_instance())
    history.ask("error")
    history.act(on=BACK, at=13.5)
    history.sample(on=BACK, at=14.0, resources={"descriptors": 9.0}, gauges={"subscriptions": 2.0})
    analysis = analysed(history, tmp_path)
    slices = analysis.timeline.slices
    totals = [sum(each.outcomes.get(name, 0) for each in slices) for name in ("correct", "wrong", "error")]
    assert totals == [9, 4, 1] and "wrong" not in slices[0].outcomes
    assert [(blow.at, blow.instance) for blow in analysis.timeline.blows] == [(13.5, BACK)]
    assert analysis.resources.by_resource == {
        "descriptors": {BACK: [(14, 9)]},
        "subscriptions": {BACK: [(14, 2)]},
    }


def test_every_task_that_wrote_twice_counts_as_failed_also_beyond_those_that_the_finding_names(tmp_path):
    report = folders.report_on(store(doubled_writes(25), tmp_path))
    analysis, (fault,) = report.result.analysis, report.result.analysis.faults
    assert (fault.touched.failed, fault.reactions["failed silently"], fault.untouched.failed) == (25, 25, 0)
    assert analysis.steps[1].all_tasks == {"correct": 1, "doubled write": 25}
    assert sum(story.label == "doubled write" for story in report.tasks) == 25


def test_a_delay_beside_a_kill_is_cleared_by_the_tasks_that_met_it_alone(tmp_path):
    kill, delay = analysed(with_a_kill(Chain()), tmp_path).faults
    assert (kill.name, kill.is_bystander, delay.is_bystander) == ("strike", False, True)
    assert "Of the 1 that met this one alone, 0 failed" in delay.caveat


def test_the_curves_hold_the_figures_of_the_leak(tmp_path):
    analysis = analysed(with_a_leak(Chain()), tmp_path)
    assert analysis.weak_points[0].evidence == ["descriptors when quiet: 8, 18, 28, 38"]
    lines = analysis.resources.by_resource["descriptors"]
    levels = {name: [level for _, level in points] for name, points in lines.items()}
    assert levels == {BACK: [8, 18, 28, 38], "front-1": [5, 5, 5]}
    assert [(leak.instance, leak.levels) for leak in analysis.resources.leaks] == [(BACK, levels[BACK])]


def test_it_says_what_was_not_tested(tmp_path):
    scope = analysed(outage(), tmp_path).scope
    assert (scope.silent_routes, scope.unfaulted_routes) == (
        ["front/mail"],
        ["back/audit", "front/llm", "front/peer"],
    )
    assert "linearizable" in scope.skipped_checks and scope.images == {"front": ["shop/front:1"]}
    assert scope.all_undone


@pytest.mark.parametrize(
    "spoil",
    [
        lambda history: history.from_shim(e.UndoFailed, on=BACK, fault="boom", detail="stuck"),
        lambda history: history.add(e.ShimLost(BACK, BACK, "outage", "it stopped answering")),
    ],
)
def test_an_undo_is_confirmed_only_where_it_was(tmp_path, spoil):
    history = outage()
    spoil(history)
    scope = analysed(history, tmp_path).scope
    assert not scope.all_undone and "Every fault" not in scope.undo


def test_a_history_that_is_cut_off_anywhere_still_has_a_report(tmp_path):
    lines = (
        (store(outage(wrong=1, correct=0, healthy=1), tmp_path) / "history.jsonl")
        .read_bytes()
        .splitlines(True)
    )
    for length in range(1, len(lines)):
        (tmp_path / "history.jsonl").write_bytes(b"".join(lines[:length]))
        result = folders.close_run(tmp_path)
        assert result.analysis and result.verdict != "pass", result.unexplained


def test_the_verdict_outlives_a_crash_of_the_analysis(tmp_path, monkeypatch):
    store(outage(), tmp_path)
    monkeypatch.setattr(folders, "explain", lambda *_: 1 / 0)
    folders.close_run(tmp_path)
    result = json.loads((tmp_path / "result.json").read_text())
    assert result["verdict"] == "fail" and "ZeroDivisionError" in (tmp_path / "report.html").read_text()
