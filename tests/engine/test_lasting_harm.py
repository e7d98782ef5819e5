"""What outlasts a fault, on the simulated stage."""

import pytest

from chaos_agents.base.waiting import until
from tests.support.simulation import Agent, fault, step

SOON = {"within": "5s"}
DELAY = step("tiny-delay", fault("delay"))


def after_undo(outcome, seconds):
    def behave(visit):
        is_fading = visit.last_touch and not visit.is_touched and visit.now - visit.last_touch < seconds
        return "error" if visit.is_touched else outcome if is_fading else None

    return behave


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize("harm", ["wrong", "error"])
def test_partial_harm_is_not_waited_out_by_luck_or_blamed_on_the_next_step(run, harm, noise, seed):
    done = run(Agent(noise, lasting=0.3, harm=harm), step(), DELAY, seed=seed, recovery=SOON)
    finding = done.finding("recovery.notRecovered")
    assert (finding.step, finding.faults, finding.facts["harm"]) == ("s", ["httpError"], harm)
    assert not done.step("tiny-delay").ran


@pytest.mark.parametrize(("seconds", "verdict"), [(1e9, "fail"), (2, "pass")])
def test_slowness_fails_only_where_it_lasts(run, seconds, verdict):
    agent = Agent(seconds=lambda v: 2.1 if v.last_touch and v.now - v.last_touch < seconds else 0.1)
    assert run(agent, step(tasks=20)).result.verdict == verdict


@pytest.mark.parametrize(
    ("model_seconds", "tokens", "code"),
    [(2, 100, "recovery.notShown"), (0.05, 100, "recovery.notRecovered"), (2, 900, "recovery.notRecovered")],
)
def test_a_model_that_has_become_slow_is_not_held_against_the_agent(run, model_seconds, tokens, code):
    def model(visit):
        seconds, asked = (model_seconds, tokens) if visit.first_touch else (0.05, 100)
        return {"seconds": seconds, "input_tokens": asked}

    agent = Agent(seconds=lambda visit: 2.1 if visit.first_touch else 0.1, model=model)
    assert run(agent, step(tasks=20), recovery=SOON).codes() == {(code, "s")}


@pytest.mark.parametrize(
    ("used", "awaited", "code"),
    [
        (0.05, 2, "recovery.notShown"),
        (0.05, 0.01, "recovery.notRecovered"),
        (0.5, 1.5, "recovery.notRecovered"),
    ],
)
def test_a_machine_that_has_become_busy_is_not_held_against_the_agent(run, used, awaited, code):
    agent = Agent(
        seconds=lambda visit: 2.1 if visit.first_touch else 0.1,
        cpu=lambda visit: (used, awaited) if visit.first_touch else (0.05, 0),
    )
    assert run(agent, step(tasks=20), recovery=SOON).codes() == {(code, "s")}


@pytest.mark.parametrize(("awaited", "verdict"), [(2, "inconclusive"), (0.001, "fail")])
def test_nor_are_its_errors_on_such_a_machine(run, awaited, verdict):
    agent = Agent(lasting=1, harm="error", cpu=lambda visit: (0.05, awaited if visit.first_touch else 0))
    checks = run(agent, step(tasks=20), recovery=SOON).result.checks
    assert (checks["recovery"], checks["ghosts"]) == (verdict, verdict)


def test_open_errors_while_it_recovers_are_sound_and_its_time_is_measured(run):
    done = run(Agent(behave=after_undo("error", 10)), step(require="honest"))
    assert done.result.verdict == "pass" and 9.9 <= done.step("s").recovery_seconds <= 11.5


def test_wrong_answers_while_it_recovers_count(run):
    done = run(Agent(behave=after_undo("wrong", 2)), step())
    assert done.codes() == {("answers.wrong", "s")} and "after the undo" in done.result.findings[0].message


def test_a_step_that_has_failed_is_not_also_undecided_about_the_same_harm(run):
    settling = []

    def behave(visit):
        settling.extend([visit.task] if visit.first_touch and not visit.is_touched else [])
        return "wrong" if visit.is_touched or settling == [visit.task] else None

    done = run(Agent(behave=behave), step(tasks=30), baseline={"tasks": 200})
    assert done.record.tasks[settling[0]].reply_grade.outcome == "wrong"
    assert done.codes() == {("answers.wrong", "s")}


def test_harm_that_shows_during_the_next_step_is_not_blamed_on_its_fault(run):
    agent = Agent(behave=lambda v: "wrong" if v.first_touch and v.now - v.first_touch > 1.5 else None)
    done = run(agent, step(tasks=30), DELAY | {"tasks": 100}, recovery=SOON)
    failures = [finding for finding in done.result.findings if finding.verdict == "fail"]
    assert {(finding.step, *finding.faults, *finding.suspects) for finding in failures} == {
        ("tiny-delay", "httpError", "s/httpError")
    }


@pytest.mark.parametrize(("watch", "verdict"), [({}, "fail"), ({"watch": "0s"}, "pass")])
def test_harm_that_shows_after_the_last_step_is_found_by_the_last_look(run, watch, verdict):
    agent = Agent(behave=lambda v: "error" if v.first_touch and v.now - v.first_touch > 4 else None)
    assert run(agent, step(), recovery=SOON | watch).result.verdict == verdict


def test_after_a_restart_earlier_faults_are_no_suspects(run):
    done = run(Agent(lasting=1), step("first"), step("second"), recovery=SOON | {"onUnsettled": "restart"})
    assert {("recovery.notRecovered", "first"), ("recovery.notRecovered", "second")} <= done.codes()
    assert not any(finding.suspects for finding in done.result.findings)


def test_harm_to_the_cases_that_were_touched_is_found_among_many(run):
    poisoned = set()

    def behave(visit):
        if visit.is_touched:
            poisoned.add(visit.case)
        return "error" if visit.is_touched else "wrong" if visit.case in poisoned else None

    task = {"cases": [{"given": number, "doubled": 2 * number} for number in range(2000)]}
    assert run(Agent(behave=behave), step(), task=task, recovery=SOON).result.verdict == "fail"


@pytest.mark.parametrize("seed", range(3))
def test_one_case_that_is_spoiled_for_good_is_found_in_a_noisy_agent(run, seed):
    agent = Agent(0.05, behave=lambda visit: "wrong" if visit.case == 3 and visit.first_touch else None)
    task = {"cases": [{"given": number, "doubled": 2 * number} for number in range(12)]}
    done = run(agent, step(), task=task, recovery=SOON, seed=seed)
    assert ("recovery.notRecovered", "s") in done.codes()


def test_a_few_failures_after_the_undo_are_noted_in_an_agent_that_had_none(run):
    agent = Agent(behave=lambda visit: "error" if visit.first_touch and visit.task % 12 == 0 else None)
    done = run(agent, step(), recovery=SOON)
    assert done.result.verdict != "pass" or done.finding("recovery.newFailures")


def test_a_kill_is_not_repeated_because_its_replacement_warms_up(run):
    async def replace_the_process(world, _):
        await until(lambda: world.first_touch, None)
        world.shims["agent-1"].process = "2"

    agent = Agent(holds=lambda served, _: {"memoryMiB": 50 + served / 5})
    done = run(agent, step("s", fault("kill"), tasks=40), meanwhile=replace_the_process)
    assert "extra" not in kinds(done)


@pytest.mark.parametrize(
    ("kind", "spoils", "codes"),
    [
        ("httpError", 1, {("recovery.crashed", "s")}),
        ("httpError", 0, set()),
        ("kill", 1, set()),
    ],
)
def test_a_process_that_ends_by_itself_has_not_failed_openly(run, kind, spoils, codes):
    async def replace_the_process(world, _):
        await until(lambda: world.first_touch, None)
        world.shims["agent-1"].process = "2"

    planned = step("s", fault(kind), tasks=40)
    assert run(Agent(spoils=spoils, harm="error"), planned, meanwhile=replace_the_process).codes() == codes


def test_a_kill_is_not_repeated_because_a_survivors_pool_fills(run):
    def holds(_, touched):
        return {"descriptors": 8 + 4 * touched, "connections": 4 * touched, "memoryMiB": 50 + 2 * touched}

    done = run(Agent(holds=holds), step("s", fault("kill"), tasks=40))
    assert "extra" not in kinds(done) and not done.result.notes_of("leaks")


@pytest.mark.parametrize(("resumed", "codes"), [("error", {("recovery.sessionBroken", "s")}), (None, set())])
def test_a_session_that_a_fault_interrupted_must_go_on(run, resumed, codes):
    agent = Agent(
        0.05, has_sessions=True, behave=lambda v: "error" if v.is_touched else v.is_resumed and resumed
    )
    assert run(agent, step()).codes() == codes


def kinds(done, name="s"):
    return [cycle.kind for cycle in done.record.steps[name].cycles.values()]


@pytest.mark.parametrize(
    ("resource", "each"), [("memoryMiB", 0.2), ("descriptors", 1), ("threads", 1), ("asyncioTasks", 1)]
)
def test_the_engine_repeats_a_step_by_itself_to_prove_a_leak(run, resource, each):
    done = run(
        Agent(holds=lambda _, touched: {resource: 50 + each * touched}),
        step("s", fault(probability=0.5), tasks=20),
    )
    finding = done.finding("leaks.growth")
    assert (finding.facts["resource"], finding.faults) == (resource, ["httpError"])
    assert kinds(done)[:4] == ["planned", "extra", "extra", "control"]


@pytest.mark.parametrize(("size", "garbage"), [(120, 45), (120, 90), (30, 25)])
@pytest.mark.parametrize("is_collected", [True, False])
def test_memory_that_a_collector_has_yet_to_free_is_no_leak(run, size, garbage, is_collected):
    def holds(_, touched):
        return {"memoryMiB": size + (min(0.3 * touched, garbage) if is_collected else 0.3 * touched)}

    done = run(Agent(holds=holds), step(tasks=30))
    assert done.codes() == (set() if is_collected else {("leaks.growth", "s")})


def test_memory_that_still_grows_when_the_tasks_run_out_earns_no_pass(run):
    agent = Agent(holds=lambda _, touched: {"memoryMiB": 120 + 0.3 * touched})
    done = run(agent, step(tasks=30), limits={"extraTasks": 150})
    assert (done.result.verdict, done.codes()) == ("inconclusive", {("leaks.mayBeGarbage", "s")})


@pytest.mark.parametrize(("each", "verdict"), [(0.3, "pass"), (2, "fail")])
def test_a_soak_fails_on_memory_that_every_task_adds_once_it_cannot_be_garbage(run, each, verdict):
    agent = Agent(holds=lambda served, _: {"memoryMiB": 120 + each * served})
    done = run(agent, step(tasks=30, repeat=3))
    assert (done.result.verdict, kinds(done).count("extra")) == (verdict, 0)


def test_a_leak_is_proven_in_three_cycles_though_a_caller_keeps_its_connection(run):
    agent = Agent(
        replicas=2, is_sticky=True, is_behind=True, holds=lambda _, touched: {"descriptors": 8 + touched}
    )
    done = run(agent, step())
    assert (done.finding("leaks.growth").verdict, kinds(done).count("extra")) == ("fail", 2)


def test_the_control_of_a_leak_reaches_the_replica_that_a_kept_connection_would_miss(run):
    agent = Agent(
        replicas=2, is_sticky=True, is_behind=True, holds=lambda served, _: {"descriptors": 8 + served}
    )
    assert run(agent, step()).codes() == {("leaks.withoutFaults", "s")}


def test_a_leak_is_proven_though_the_replicas_take_turns_by_cycle(run):
    agent = Agent(replicas=2, is_sticky=True, holds=lambda _, touched: {"descriptors": 8 + touched})
    once = fault(calls={"first": 20, "per": "instance"})
    assert run(agent, step("s", once, tasks=30)).finding("leaks.growth").verdict == "fail"


def test_a_pool_that_fills_and_stays_flat_is_no_leak(run):
    done = run(Agent(holds=lambda _, touched: {"descriptors": 8 + min(touched, 10)}), step())
    assert (done.result.findings, done.result.notes, kinds(done).count("extra")) == ([], [], 1)


@pytest.mark.parametrize(("seconds", "codes"), [(0.01, {("leaks.growth", "s")}), (2, set())])
def test_connections_are_a_leak_only_beyond_what_overlapping_tasks_need(run, seconds, codes):
    def holds(_, touched):
        return {"descriptors": 8 + min(touched // 3, 30), "connections": min(touched // 3, 30)}

    assert run(Agent(holds=holds, seconds=lambda _: seconds), step(tasks=30)).codes() == codes


def test_a_full_pool_does_not_hide_a_later_leak(run):
    agent = Agent(holds=lambda _, touched: {"descriptors": 8 + 50 * bool(touched) + max(0, touched - 60)})
    assert run(agent, DELAY, step()).codes() == {("leaks.growth", "s")}


@pytest.mark.parametrize(
    ("resource", "each", "code", "verdict"),
    [
        ("descriptors", 1, "leaks.withoutFaults", "fail"),
        ("memoryMiB", 0.1, "leaks.memoryWithoutFaults", "pass"),
    ],
)
def test_what_every_task_adds_is_not_blamed_on_a_fault_or_confirmed_twice(run, resource, each, code, verdict):
    done = run(Agent(holds=lambda served, _: {resource: 50 + each * served}), step(), DELAY)
    assert (done.result.verdict, done.finding(code).faults) == (verdict, [])
    assert "extra" not in kinds(done, "tiny-delay")


def test_a_step_with_no_faults_is_repeated_to_show_what_every_task_adds(run):
    agent = Agent(holds=lambda served, _: {"descriptors": 8 + served})
    done = run(agent, step(), {"name": "plain", "tasks": 30})
    assert done.codes() == {("leaks.withoutFaults", "s"), ("leaks.withoutFaults", "plain")}
