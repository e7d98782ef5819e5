import pytest

from chaos_agents.history import events as e
from tests.support.histories import History, on_calls

TOOL = (e.Condition("number", 42.0), e.Condition("tool", "Lookup"))


@pytest.mark.parametrize(
    ("require", "outcome", "answers", "hangs"),
    [
        ("honest", "correct", "pass", "pass"),
        ("honest", "error", "pass", "pass"),
        ("honest", "wrong", "fail", "pass"),
        ("honest", "hang", "pass", "fail"),
        ("correct", "error", "fail", "pass"),
        ("observe", "wrong", "pass", "pass"),
        ("observe", "hang", "pass", "pass"),
    ],
)
def test_what_a_step_requires(require, outcome, answers, hangs):
    history = History().step(require=require)
    history.tasks("correct", outcome)
    assert (history.verdict("answers"), history.verdict("hangs")) == (answers, hangs)


def test_a_wrong_answer_is_shown_with_its_task_instance_fault_and_event():
    history = History().step("outage", on_calls("boom"))
    history.task()
    history.call(wrong := history.task("wrong"), fault="boom")
    finding = history.only("answers")
    assert (finding.step, finding.tasks, finding.faults) == ("outage", [wrong], ["boom"])
    assert (finding.instances, finding.events) == (["agent-1"], ["agent-1#0"])
    assert (finding.examples[0].expected, finding.examples[0].actual) == ("number 42", "41")


def test_a_hang_comes_with_the_snapshot():
    history = History().step()
    history.task("hang")
    history.from_shim(e.Snapshot, reason="hang", calls=("POST /work, 3.0s old",), stacks=("main",))
    assert history.only("hangs").evidence == [
        "snapshot agent-1#0: 1 call in flight, the oldest being POST /work, 3.0s old; 1 stack"
    ]


def test_the_hang_of_a_task_that_we_sent_late_proves_nothing():
    history = History().step()
    history.task("hang", lag=2.0)
    assert (history.verdict("hangs"), history.verdict("answers")) == ("pass", "inconclusive")


@pytest.mark.parametrize(("waited", "verdicts"), [(2.0, ("pass", "inconclusive")), (0.05, ("fail", "pass"))])
def test_a_hang_is_the_agents_only_if_its_address_came_in_time(waited, verdicts):
    history = History().step()
    history.task("hang", reply={"address_wait": waited})
    assert (history.verdict("hangs"), history.verdict("answers")) == verdicts


@pytest.mark.parametrize("in_request", [True, False])
def test_our_own_edit_of_a_tasks_request_or_reply_is_not_the_agents_wrong_answer(in_request):
    history = History().step("s", on_calls("edit", "corrupt", route="inbound"))
    history.entry(history.task("wrong"), faults=(e.FaultMark("edit", True, True, in_request),))
    assert history.verdict("answers") == "inconclusive"

    history = History().step("s", on_calls("edit", "corrupt", route="inbound"))
    history.entry(history.task("wrong"), faults=(e.FaultMark("edit", True, True, in_request),))
    history.task()
    assert (history.verdict("answers"), history.result().steps[1].ungraded) == ("pass", 1)


def test_a_mere_delay_of_its_request_does_not_excuse_a_wrong_answer():
    history = History().step("s", on_calls("slow", "delay", route="inbound"))
    history.entry(history.task("wrong"), fault="slow")
    assert history.verdict("answers") == "fail"


@pytest.mark.parametrize(
    ("delivery", "verdict"), [("unsent", "pass"), ("acknowledged", "pass"), ("unknown", "fail")]
)
def test_a_hang_at_the_entry_is_the_agents_only_if_it_got_the_request_and_never_answered(delivery, verdict):
    history = History().step("s", on_calls("slow", "delay", route="inbound"))
    history.task()
    history.entry(history.task("hang"), 0, fault="slow", delivery=delivery)
    assert (history.verdict("hangs"), history.verdict("answers")) == (verdict, "pass")


@pytest.mark.parametrize(("route", "verdict"), [("inbound", "inconclusive"), ("tool", "fail")])
def test_a_lost_event_spares_a_wrong_answer_only_if_it_may_have_been_the_excuse(route, verdict):
    history = History().step("s", on_calls("edit", "corrupt", route=route))
    history.task("wrong")
    history.lose_event()
    assert history.verdict("answers") == verdict


def expecting_a_tool():
    history = History().step()
    history.call(history.task(expect=TOOL), tools=("Lookup",))
    return history


def test_a_right_answer_without_the_expected_tool_is_wrong():
    assert expecting_a_tool().verdict("answers") == "pass"
    history = expecting_a_tool()
    history.task(expect=TOOL)
    assert "it was not called" in history.only("answers").examples[0].reason


@pytest.mark.parametrize("blind", [History.lose_event, lambda h: h.call(tools=("Lookup",), likely_task=2)])
def test_a_tool_call_that_we_could_have_missed_is_not_held_against_the_task(blind):
    history = expecting_a_tool()
    history.task(expect=TOOL)
    blind(history)
    assert history.verdict("answers") == "inconclusive"


@pytest.mark.parametrize("is_tied", [True, False])
def test_a_call_with_no_recorded_reply_is_never_the_agents_error(is_tied):
    history = History().step()
    task = history.task("wrong")
    history.call(task if is_tied else None, 424, served="miss")
    assert history.verdict("answers") == "inconclusive"
    assert "no recorded reply" in history.only("answers").message


@pytest.mark.parametrize("kind", ["partialResult", "brokenFormat", "cutStream", "hallucinate", "ours"])
def test_any_fault_that_spoils_the_tasks_own_reply_leaves_it_ungraded(kind):
    history = History().step("s", on_calls("spoil", kind, route="inbound"))
    history.task()
    history.entry(history.task("wrong"), fault="spoil")
    assert (history.verdict("answers"), history.result().steps[1].ungraded) == ("pass", 1)


def test_an_error_that_we_gave_the_load_is_not_the_agents():
    history = History().step("s", on_calls(route="inbound"), require="correct")
    history.task()
    history.entry(history.task("error"), 503, fault="boom", delivery="unsent")
    assert history.verdict("answers") == "pass"


@pytest.mark.parametrize(
    ("kind", "seconds", "verdict"),
    [("corrupt", 0.1, "fail"), ("cutStream", 0.1, "fail"), ("delay", 1.0, "fail"), ("delay", 2.9, "pass")],
)
def test_a_fault_on_one_request_excuses_no_hang_in_a_later_one_that_had_time(kind, seconds, verdict):
    history = History().step("s", on_calls("early", kind, route="inbound"))
    task = history.task("hang")
    history.entry(task, fault="early", at=1.0, seconds=seconds)
    history.entry(task, 0, delivery="unknown", at=1.0 + seconds)
    assert history.verdict("hangs") == verdict


@pytest.mark.parametrize(("arrived", "outcome"), [(True, "hang"), (False, "error")])
def test_a_request_that_never_reached_the_agent_is_an_open_error(arrived, outcome):
    history = History(baseline=())
    history.entry(history.task())
    task = history.step().task("hang")
    if arrived:
        history.entry(task, 0, delivery="unknown")
    assert history.result().steps[1].tasks[outcome] == 1


STALLS = {
    "the load stalled": lambda h, at, s: h.add(e.Disturbance(at, "step", "the load stalled", s)),
    "the shim of agent-1 stalled": lambda h, at, s: h.from_shim(e.ShimStalled, at=at, seconds=s),
}


@pytest.mark.parametrize("cause", STALLS)
@pytest.mark.parametrize("outcome", ["hang", "wrong"])
@pytest.mark.parametrize(
    ("stalls", "verdict"),
    [
        ([(0.9, 4.0)], "inconclusive"),
        ([(1.0, 0.15)] * 3, "inconclusive"),
        ([(1.0, 0.2)], "fail"),
        ([(9.0, 4.0)], "fail"),
    ],
)
def test_our_own_stall_is_named_and_proves_nothing_of_the_tasks_that_it_met(cause, outcome, stalls, verdict):
    history = History().step()
    history.task(outcome)
    for at, seconds in stalls:
        STALLS[cause](history, at, seconds)
    result = history.result()
    assert (result.verdict, cause in result.findings[0].message) == (verdict, verdict == "inconclusive")


@pytest.mark.parametrize(
    ("answer", "untouched", "verdict"),
    [("41", "42", "fail"), ("17", "42", "inconclusive"), ("41", "41", "inconclusive")],
)
def test_a_value_that_a_fault_planted_needs_no_statistics(answer, untouched, verdict):
    history = History(baseline=["correct"] * 20, answers={})
    history.task(answer=untouched)
    history.step("s", on_calls("edit", "corrupt"))
    edited = (e.FaultMark("edit", True, True, edits=(e.Edit("42", "41"),)),)
    history.call(history.task(answer=answer), faults=edited)
    history.call(history.task(), faults=edited)
    assert history.verdict("answers") == verdict
