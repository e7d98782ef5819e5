import pytest

from chaos_agents.history import events as e
from tests.support.histories import History

DONE = {}
REFUSED = {"status": 409}
CRASHED = {"status": 500}
UNSENT = {"status": 503, "delivery": "unsent", "upstream_status": 0}
UNKNOWN = {"status": 0, "delivery": "unknown"}
REPLY_DROPPED = {"status": 0, "upstream_status": 200}


def booking(**rule):
    history = History(baseline=(), effects={"rules": [{"name": "book", "match": {"route": "db"}, **rule}]})
    write(history, history.task())
    return history.step()


def write(history, task, key="", **fate):
    history.call(task, route="db", effects={"book": key}, **fate)


def keyed(fate, key="k"):
    return fate | {"key": key}


@pytest.mark.parametrize(
    ("outcome", "writes", "verdict"),
    [
        ("correct", [DONE], "pass"),
        ("correct", [UNSENT, REFUSED, DONE], "pass"),
        ("correct", [keyed(REPLY_DROPPED), keyed(DONE)], "pass"),
        ("correct", [keyed(UNKNOWN), keyed(DONE)], "pass"),
        ("correct", [REPLY_DROPPED], "pass"),
        ("error", [], "pass"),
        ("hang", [], "pass"),
        ("error", [UNKNOWN], "pass"),
        ("correct", [REPLY_DROPPED, DONE], "fail"),
        ("correct", [keyed(DONE), keyed(DONE, "other")], "fail"),
        ("error", [DONE, DONE], "fail"),
        ("correct", [], "fail"),
        ("wrong", [], "fail"),
        ("correct", [UNSENT], "fail"),
        ("correct", [REFUSED], "fail"),
        ("correct", [UNKNOWN, DONE], "inconclusive"),
        ("correct", [CRASHED, DONE], "inconclusive"),
        ("correct", [UNKNOWN], "inconclusive"),
    ],
)
def test_one_write_for_each_task(outcome, writes, verdict):
    history = booking()
    task = history.task(outcome)
    for fate in writes:
        write(history, task, **fate)
    assert history.verdict("effects") == verdict


@pytest.mark.parametrize(("sent", "taken", "is_told"), [(1, 2, True), (1, 1, False), (2, 2, False)])
def test_the_evidence_tells_of_a_job_that_was_delivered_again(sent, taken, is_told):
    history = booking()
    history.join("jobs-1", abilities=("worker",))
    task, queue = history.task(), {"route": "queue", "protocol": "redis", "path": "orders"}
    for _ in range(sent):
        history.call(task, method="LPUSH", role="send", **queue)
    for _ in range(taken):
        history.call(task, on="jobs-1", method="BRPOP", role="receive", **queue)
        # Celery's worker itself puts back what it has not acknowledged in time.
        history.call(task, on="jobs-1", method="RPUSH", role="send", **queue)
    write(history, task)
    write(history, task)
    (story,) = history.only("effects").evidence
    assert story.endswith("; jobs took its job from the queue orders 2 times") == is_told


def test_the_evidence_lists_each_write():
    history = booking()
    write(history, task := history.task(), **REPLY_DROPPED)
    write(history, task, key="abcdef123")
    assert history.only("effects").evidence == [
        "task 1 (correct): agent-1#1 200, no key; agent-1#2 200, key abcdef"
    ]


@pytest.mark.parametrize(("on_error", "verdict"), [("report", "pass"), ("fail", "fail")])
def test_a_write_for_a_task_that_failed_openly_is_reported_or_forbidden(on_error, verdict):
    history = booking(onError=on_error)
    write(history, history.task("error"))
    assert history.only("effects").verdict == verdict


@pytest.mark.parametrize(("lost", "verdict"), [(False, "fail"), (True, "inconclusive")])
def test_a_key_that_two_tasks_share_loses_a_write(lost, verdict):
    history = booking()
    write(history, history.task(), key="k")
    write(history, history.task(), key="k")
    if lost:
        history.lose_event()
    assert history.verdict("effects") == verdict


@pytest.mark.parametrize(("writes", "verdict"), [(0, "inconclusive"), (1, "inconclusive"), (2, "fail")])
def test_with_events_lost_only_a_doubled_write_is_proven(writes, verdict):
    history = booking()
    task = history.task()
    for _ in range(writes):
        write(history, task)
    history.lose_event()
    assert history.verdict("effects") == verdict


def test_an_event_lost_between_two_steps_may_belong_to_the_earlier():
    history = booking()
    history.call(history.task())
    history.lose_event()
    write(history.step("next"), history.task())
    assert history.verdict("effects") == "inconclusive"


def test_no_fail_rests_on_the_only_task_in_flight():
    history = booking()
    task = history.task()
    write(history, None, likely_task=task)
    write(history, None, likely_task=task)
    assert history.verdict("effects") == "inconclusive"


@pytest.mark.parametrize(
    ("stray", "verdict"),
    [(DONE, "inconclusive"), (UNKNOWN, "inconclusive"), (REFUSED, "pass"), (keyed(DONE), "pass")],
)
def test_a_write_with_no_task_is_a_doubt_only_where_it_could_change_a_count(stray, verdict):
    history = booking()
    write(history, history.task(), key="k")
    write(history, None, **stray)
    assert history.verdict("effects") == verdict


def receipt(outcome="succeeded", *ids, **fate):
    return fate | {"receipt": e.WriteReceipt(outcome, ids)}


@pytest.mark.parametrize(
    ("writes", "code"),
    [
        ([receipt("refused")], "effects.lost"),
        ([receipt("refused"), receipt()], None),
        ([{"status": 307}, DONE], None),
        ([{"status": 303}, DONE], "effects.doubled"),
        ([receipt("unknown"), receipt()], "effects.maybeDoubled"),
        ([receipt("succeeded", "a", key="k"), receipt("succeeded", "a", key="k")], None),
        ([receipt("succeeded", key="k"), receipt("succeeded", "a", key="k")], None),
        ([receipt("succeeded", "a", key="k"), receipt("succeeded", "b", key="k")], "effects.keyIgnored"),
    ],
)
def test_the_upstreams_own_reply_says_whether_a_write_took_effect(writes, code):
    history = booking()
    task = history.task()
    for fate in writes:
        write(history, task, **fate)
    assert [finding.code for finding in history.findings("effects")] == ([code] if code else [])


@pytest.mark.parametrize(("outcome", "verdict"), [("wrong", "pass"), ("correct", "fail")])
def test_a_wrong_answer_that_may_be_noise_is_not_also_a_lost_write(outcome, verdict):
    history = booking()
    history.checks["answers"] = {}
    history.task(outcome)
    assert history.verdict("effects") == verdict


def test_a_resumed_session_may_write_again():
    history = booking()
    write(history, first := history.task("error"))
    history.task(purpose="resume", resumes=first, at=10.0)
    write(history, first, at=10.1)
    assert history.verdict("effects") == "pass"


def test_a_task_whose_own_request_we_corrupted_need_not_write():
    history = booking()
    history.entry(history.task(), faults=(e.FaultMark("edit", True, True, altered_request=True),))
    assert history.verdict("effects") == "pass"


def test_a_rule_binds_only_its_kinds_of_task():
    history = booking(tasks=["ask"])
    history.task(name="browse")
    assert history.verdict("effects") == "pass"


@pytest.mark.parametrize(("bounds", "verdict"), [({"min": 1}, "inconclusive"), ({"max": 0}, "pass")])
def test_a_rule_that_matched_no_call_passes_only_if_it_forbids_them(bounds, verdict):
    history = History(effects={"rules": [{"name": "book", "match": {}, "perTask": bounds}]})
    assert history.verdict("effects") == verdict
