"""One task's story, and the first hop that differs from a healthy run."""

import pytest

from chaos_agents.history import events as e
from chaos_agents.report.folder import report_on
from tests.support.histories import NAMES, History, on_calls, on_instance
from tests.support.reports import BACK, FRONT, Chain, chat, outage, store, struck


@pytest.fixture
def story(tmp_path):
    def tell(history, task, bodies="findings"):
        return next(each for each in report_on(store(history, tmp_path, bodies)).tasks if each.task == task)

    return tell


def first(story):
    return story.first_hop.caller, story.first_hop.callee, story.first_hop.how


def test_a_story_has_every_call_in_order_with_both_ends_as_one_hop(story):
    told = story(outage(), 3)
    assert [(hop.depth, hop.caller, hop.callee) for hop in told.hops] == [
        (0, "(load)", "front"),
        (1, "front", "llm"),
        (1, "front", "back"),
        (2, "back", "db"),
        (2, "back", "audit"),
    ]
    assert (told.hops[1].asked, told.hops[1].got) == ("user: Twice 21?", "I will ask.")
    assert told.hops[2].instances == [FRONT, BACK] and told.hops_left_out == 0
    assert (told.expected, told.actual, told.utc) == ("number 42", "41", "1970-01-01T00:00:03.000Z")
    assert told.trace_id == NAMES.traceparent(3).split("-")[1]
    assert (first(told), told.first_hop.faults) == (("back", "db", "status"), ["boom"])


LATER = {"peer": {"response": "41"}, "entry": {"response": "41"}}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"db": {"response": "41"}}, ("back", "db", "reply")),
        ({"db": {"request": "20", "response": "40"}}, ("back", "db", "request")),
        ({"arrival": {"request": "20"}, "db": {"request": "20"}}, ("front", "back", "request")),
        ({"llm": chat("Twice 21?", "No."), "db": {"status": 500}}, ("front", "llm", "reply")),
        ({"db": None}, ("back", "db", "missing")),
        ({"mail": {}}, ("back", "mail", "extra")),
        ({"db": {"response": "41"}, "arrival": None}, ("back", "db", "reply")),
        ({"llm": {"seconds": 2.0}, "db": {"response": "41"}}, ("back", "db", "reply")),
        ({}, ("front", "back", "reply")),
    ],
)
def test_the_first_hop_is_found_with_no_mark_of_a_fault(story, changes, expected):
    history = Chain().step()
    assert first(story(history, history.ask("wrong", **LATER | changes))) == expected


def test_a_difference_before_the_fault_is_named_and_not_the_fault(story):
    history = Chain().step("s", on_calls())
    task = history.ask("wrong", llm=chat("Twice 12?", "I will ask."), db={"status": 503, "fault": "boom"})
    hop = story(history, task).first_hop
    assert (hop.callee, hop.faults, hop.healthy, hop.actual) == (
        "llm",
        [],
        "user: Twice 21?",
        "user: Twice 12?",
    )


def test_of_calls_that_all_hang_the_innermost_is_named(story):
    history, stuck = Chain().step(), {"status": 0, "seconds": 3.0, "detail": "the caller left"}
    task = history.ask(
        "hang", entry=stuck, peer=stuck, arrival=stuck, db=stuck | {"seconds": 9.0}, audit=None
    )
    assert first(story(history, task)) == ("back", "db", "status")


def test_a_call_that_a_dead_agent_left_says_so(story):
    history = Chain().step()
    dead = {"status": 0, "delivery": "unknown", "detail": "the connection broke"}
    left = {"status": 0, "detail": "the caller left"}
    task = history.ask("wrong", peer={"status": 0}, arrival=dead, db=left, audit=None)
    assert "back-1 had gone away" in story(history, task).first_hop.words


SLOW = {"seconds": 0.8, "fault": "slow"}


@pytest.mark.parametrize(
    "db", [SLOW, SLOW | {"status": 0, "detail": "the caller left"}], ids=["after", "during"]
)
def test_a_kill_is_named_and_not_the_delay_that_shares_its_step(tmp_path, db):
    history = Chain().step("s", on_calls("slow", "delay"), on_instance(), armed=(BACK,))
    dead = {"status": 0, "delivery": "unknown", "detail": "the connection broke"}
    task = history.ask("wrong", peer={"status": 0}, arrival=dead, db=db, audit=None)
    history.act(on=BACK, at=task + 0.05)
    report = report_on(store(history, tmp_path))
    told, point = report.tasks[0], report.result.analysis.weak_points[0]
    assert (first(told), told.first_hop.faults) == (("front", "back", "status"), ["strike"])
    assert (point.faults, point.to_fix) == (["strike"], "front and back")


def test_a_delay_is_named_where_its_caller_gave_up(story):
    history = Chain().step("s", on_calls("slow", "delay"))
    task = history.ask("wrong", peer={"status": 0, "detail": "the caller left"}, db=SLOW)
    assert first(story(history, task)) == ("back", "db", "slow")


def job(history, outcome, polls, tools=(200, 200)):
    """The agent accepts it and calls a tool twice, while the load polls."""
    task = history.task(outcome, reply={"polls": polls})
    history.entry(task, 202, at=task)
    for turn in range(polls):
        history.entry(task, method="GET", path="/jobs/1", at=task + 0.02 + turn / 50, response=str(turn))
    for turn, status in enumerate(tools):
        history.call(task, status, at=task + 0.03 + turn / 100, fault="boom" if status != 200 else None)
    return task


@pytest.mark.parametrize("polls", [1, 3, 9])
def test_the_loads_polls_and_the_calls_left_out_after_a_503_are_not_blamed(story, polls):
    history = History(baseline=())
    job(history, "correct", 3)
    told = story(history, job(history.step("s", on_calls()), "wrong", polls, tools=[503]))
    assert told.first_hop.sentence == "agent → tool, POST /work: it got 503, where healthy runs get 200"
    assert [hop.callee for hop in told.hops[:2]] == ["agent", "tool"]


def test_an_agents_own_polls_may_vary_in_number(story):
    history, poll = Chain(healthy=0), {"method": "GET"}
    for times in (2, 3):
        history.ask(db=[poll] * times)
    task = history.step().ask("wrong", db=[poll] * 4, audit={"status": 500})
    assert first(story(history, task)) == ("back", "audit", "status")


def test_a_503_that_could_not_be_tied_to_the_task_is_not_called_a_missing_call(story):
    history = Chain().step("s", on_calls())
    task = history.ask("wrong", db=None, **LATER)
    history.call(None, 503, on=BACK, route="db", at=task + 0.03, fault="boom")
    hop = story(history, task).first_hop
    assert (hop.callee, hop.faults, hop.words[:10]) == ("db", ["boom"], "it got 503")


def test_a_stalled_database_is_named_by_its_route(story):
    history, stuck = Chain().step("s", on_calls("stall", "hang")), {"status": 0, "seconds": 3.0}
    task = history.ask("hang", entry=stuck, peer=stuck, arrival=stuck, db=None, audit=None)
    burst = {"protocol": "tcp", "method": "TCP", "path": "", "seconds": 3.0, "fault": "stall"}
    history.call(None, 0, on=BACK, route="postgres", at=task + 0.03, **burst)
    assert story(history, task).first_hop.sentence.startswith(
        "back → postgres, TCP: a fault held it for 3.0s"
    )


def test_a_request_that_a_fault_delivered_twice_comes_before_the_work_that_it_doubled(story):
    history = Chain().step("s", on_calls("twice", "duplicate"))
    assert first(story(history, history.ask(peer={"fault": "twice"}, db=[{}, {}]))) == (
        "front",
        "back",
        "extra",
    )


@pytest.mark.parametrize("case", [0, 1], ids=["repeated", "once"])
def test_words_that_vary_between_healthy_runs_are_no_difference(story, case):
    history = Chain(healthy=0)
    for words, its_case in (("Sure.", 0), ("On it.", 0), ("Right.", 1)):
        history.ask(case=its_case, llm=chat("Twice 21?", words))
    task = history.step().ask("wrong", case=case, llm=chat("Twice 21?", "At once."), db={"response": "41"})
    assert first(story(history, task)) == ("back", "db", "reply")


def test_a_case_that_was_never_healthy_is_compared_by_shape_alone(story):
    history = Chain().step()
    told = story(history, history.ask("wrong", case=7, llm=chat("Twice 5?", "Hm."), db={"status": 500}))
    assert (first(told), told.is_same_case) == (("back", "db", "status"), False)


def test_a_faults_before_and_after_are_shown(story):
    history = Chain().step("s", on_calls("swap", "corrupt"))
    told = story(
        history, history.ask("wrong", peer={"faults": struck("swap", "North", "South", request=True)})
    )
    assert (first(told), told.first_hop.healthy, told.first_hop.actual) == (
        ("front", "back", "request"),
        "North",
        "South",
    )
    assert told.hops[2].strikes[0].edits == [e.Edit("North", "South")]


def test_hops_are_ordered_by_the_measured_clocks(story):
    history = History(instances=(FRONT,), baseline=())
    history.join(BACK, clock_offset=-50.0)
    task = history.task("wrong")
    history.entry(task, on=FRONT, at=0.0, seconds=1.0)
    history.call(task, on=FRONT, route="peer", at=0.1, seconds=0.5)
    history.call(task, on=BACK, route="db", at=-49.8)
    assert [(hop.depth, hop.callee) for hop in story(history, task).hops] == [
        (0, "front"),
        (1, "back"),
        (2, "db"),
    ]


def test_the_instance_is_shown_with_its_state_and_snapshot(story):
    history = Chain().step()
    task = history.ask("hang")
    history.from_shim(e.StateSeen, on=BACK, id="b", state="retiring", since=task - 1.0, at=task + 1.0)
    history.from_shim(e.Snapshot, on=BACK, reason="hang", calls=("POST /rows on db",), stacks=("in query",))
    history.sample(on=BACK, at=task + 5.0, resources={"descriptors": 40.0})
    back = story(history, task).instances[1]
    assert (back.name, back.state, back.healthy, back.resources) == (
        BACK,
        "retiring",
        True,
        {"descriptors": 40},
    )
    assert back.snapshot[1:] == ["POST /rows on db", "in query"]


def test_bodies_that_the_run_is_not_to_keep_are_not_in_the_report(story, tmp_path):
    history = outage()
    task = history.ask(db={"response": "private"})
    assert story(history, task, "all").hops[3].got == "private"
    assert story(history, task).hops[3].got == ""
    assert not any(b"private" in file.read_bytes() for file in tmp_path.iterdir())
