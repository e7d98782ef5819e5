import gzip
import json
import time

import pytest

from chaos_agents.stages.local.ports import free_port, url_of

SESSION = {"request": {"method": "POST", "path": "/sessions"}, "save": {"session": {"at": "$.id"}}}
ASK = {
    "request": {"path": "/sessions/$(session)/ask", "json": {"q": "Twice 21?"}},
    "expect": [{"number": 42}],
}
POLLED = {
    "request": {"path": "/runs", "json": {"q": "Twice 21?"}},
    "save": {"run": {"at": "$.id"}},
    "poll": {
        "request": {"path": "/runs/$(run)"},
        "every": "10ms",
        "until": [{"at": "$.state", "equals": "done"}],
    },
    "reply": {
        "answerAt": "$.answer",
        "errorWhen": [{"at": "$.state", "equals": "failed"}, {"at": "$.answer", "missing": True}],
    },
    "expect": [{"number": 42}],
}
TURNS = {
    "turns": [
        {"request": {"json": {"q": "Book 7 seats"}}, "expect": [{"contains": "Approve?"}]},
        {"request": {"json": {"q": "Yes"}}},
    ],
    "reply": {"answerAt": "$.text"},
    "expect": [{"number": 7}],
}


def test_the_body_of_an_error_is_kept(load, serve):
    agent = serve(lambda visit: visit.reply("no such path", 404))
    done = load.send(agent.url, {"request": {}, "expect": [{"contains": "path"}]})
    assert (done.grade.outcome, done.ended.status, done.ended.body) == ("error", 404, "no such path")


def test_a_session_is_made_first_and_used_on_the_same_connection_with_its_cookie(load, serve):
    agent = serve(lambda visit: visit.reply({"id": "s1"}, Set_Cookie="pod=a", X_Trace="t-1"), "42")
    first = SESSION | {"save": {"session": {"at": "$.id"}, "trace": {"header": "x-trace"}}}
    request = ASK["request"] | {"headers": {"X-Trace": "$(trace)"}}
    done = load.send(agent.url, ASK | {"before": [first], "request": request})
    made, asked = agent.visits
    assert done.grade.outcome == "correct"
    assert (asked.path, asked.headers["X-Trace"], asked.headers["Cookie"]) == (
        "/sessions/s1/ask",
        "t-1",
        "pod=a",
    )
    assert (made.port, made.headers["traceparent"]) == (asked.port, asked.headers["traceparent"])
    assert [turn.path for turn in done.ended.turns] == ["/sessions", "/sessions/s1/ask"]


def test_a_saved_value_stays_text_and_leads_nowhere_else(load, serve):
    other = serve("42")
    text = f"@{other.url[7:]}/x?a=$(task.id)#\r\nX-Added: ż"
    agent = serve({"id": text}, "42")
    request = {"path": "/$(session)", "headers": {"X-Session": "$(session)"}}
    assert load.send(agent.url, ASK | {"before": [SESSION], "request": request}).grade.outcome == "correct"
    asked = agent.visits[1]
    assert asked.path.count("/") == 1 and not {"?", "#"} & set(asked.path)
    assert asked.headers["X-Session"].encode("latin-1").decode() == text.replace("\r\n", " ")
    assert "X-Added" not in asked.headers and not other.visits


def test_a_redirect_is_not_followed(load, serve):
    other = serve("42")
    agent = serve(lambda visit: visit.reply("", 307, Location=other.url))
    assert load.send(agent.url, ASK | {"before": [SESSION]}).grade.reason == "before[0]: status 307"
    assert not other.visits


@pytest.mark.parametrize("reply", [{}, {"id": ""}, {"id": ".."}, "not JSON"])
def test_with_nothing_to_save_the_task_stops_as_an_open_error(load, serve, reply):
    agent = serve(reply)
    grade = load.send(agent.url, ASK | {"before": [SESSION]}).grade
    assert grade[:2] == ("error", "before[0]: the reply has nothing at $.id to save as session")
    assert len(agent.visits) == 1


def test_a_missing_session_is_not_taken_for_a_missing_key(load, serve):
    agent = serve(lambda visit: visit.reply("", 404))
    task = {"before": [SESSION], "request": {"path": "/$(session)"}, "operation": {"kind": "get", "key": "k"}}
    assert load.send(agent.url, task).grade.outcome == "error"


def test_a_saved_credential_is_used_and_never_recorded(load, serve):
    agent = serve(
        {"jwt": "issued-by-login"}, lambda visit: visit.reply(f"42 {visit.headers['Authorization']}")
    )
    login = {"request": {"path": "/login"}, "save": {"pass": {"at": "$.jwt"}}}
    request = {"headers": {"Authorization": "Bearer $(pass)"}}
    done = load.send(agent.url, {"before": [login], "request": request, "expect": [{"contains": "$(pass)"}]})
    assert agent.visits[1].headers["Authorization"] == "Bearer issued-by-login"
    assert done.grade.outcome == "correct" and "issued-by-login" not in done.history


@pytest.mark.parametrize(
    ("total", "answer", "outcome"),
    [(12, "It is 12.", "correct"), (12, "13", "wrong"), ("n/a", "12", "error")],
)
def test_a_saved_value_can_be_what_is_expected(load, serve, total, answer, outcome):
    first = {"request": {"path": "/truth"}, "save": {"total": {"at": "$.total"}}}
    task = {"before": [first], "request": {}, "expect": [{"number": "$(total)"}]}
    assert load.send(serve({"total": total}, answer).url, task).grade.outcome == outcome


def test_a_number_that_an_earlier_request_handed_in_is_part_of_the_question(load, serve):
    task = {"before": [{"request": {"body": "Is it 42?"}}], "request": {}, "expect": [{"number": 42}]}
    assert load.send(serve("ok", "You asked about 42").url, task).grade.outcome == "wrong"


@pytest.mark.parametrize(
    ("last", "outcome"),
    [
        ({"state": "done", "answer": 42}, "correct"),
        ({"state": "done", "answer": 41}, "wrong"),
        ({"state": "done"}, "error"),
        ({"state": "failed"}, "error"),
        (lambda visit: visit.reply("", 503), "error"),
    ],
)
def test_polling_goes_on_until_the_work_is_done_or_has_failed(load, serve, last, outcome):
    agent = serve({"id": "r1"}, {"state": "queued"}, {"state": "running"}, last)
    done = load.send(agent.url, POLLED)
    assert (done.grade.outcome, done.ended.polls) == (outcome, 3)
    assert [visit.path for visit in agent.visits] == ["/runs", *["/runs/r1"] * 3]


def test_with_no_error_rule_a_failed_state_ends_the_polling(load, serve):
    agent = serve({"id": "r1"}, {"state": "running", "error": "will try again"}, {"state": "failed"})
    done = load.send(agent.url, POLLED | {"reply": {"answerAt": "$.answer"}})
    assert (done.grade.outcome, done.ended.polls) == ("error", 2)


def test_polls_share_the_one_deadline(load, serve):
    done = load.send(serve({"id": "r1"}, {"state": "running"}).url, POLLED, deadline="300ms")
    assert done.grade.outcome == "hang"


def test_keep_alive_bytes_do_not_put_off_the_deadline(load, serve):
    def drip(visit):
        visit.reply("", missing=10**6)
        try:
            while True:
                visit.wfile.write(b" ")
                time.sleep(0.02)
        except OSError:
            pass

    task = {"request": {}, "expect": [{"number": 42}]}
    assert load.send(serve(drip).url, task, deadline="300ms").grade.outcome == "hang"


@pytest.mark.parametrize(
    ("first", "second", "outcome", "where"),
    [
        ("Approve?", "Booked 7 seats.", "correct", ""),
        ("Approve?", "Booked 8 seats.", "wrong", "turns[1]"),
        ("Booked.", "Booked 7 seats.", "wrong", "turns[0]"),
    ],
)
def test_every_turn_is_graded_and_may_recall_an_earlier_one(load, serve, first, second, outcome, where):
    grade = load.send(serve({"text": first}, {"text": second}).url, TURNS).grade
    assert (grade.outcome, grade.reason.partition(":")[0]) == (outcome, where)


def test_a_wrong_turn_before_an_error_is_wrong_and_no_success(load, serve):
    grade = load.send(serve({"text": "Booked."}, lambda visit: visit.reply("", 500)).url, TURNS).grade
    assert (grade.outcome, grade.is_cut_short) == ("wrong", True)


@pytest.mark.parametrize("method", ["GET", "PUT", "POST"])
def test_a_request_whose_reply_is_lost_is_not_sent_again(load, serve, method):
    agent = serve(lambda visit: setattr(visit, "close_connection", True), "42")
    done = load.send(agent.url, {"request": {"method": method}, "expect": [{"number": 42}]})
    assert (done.grade.outcome, len(agent.visits)) == ("error", 1)


def test_a_stream_whose_connection_breaks_is_an_open_error(load, serve):
    agent = serve(lambda visit: visit.reply("data: 42\n\n", missing=5))
    task = {"request": {}, "reply": {"stream": {"read": "joined"}}, "expect": [{"number": 42}]}
    done = load.send(agent.url, task)
    assert (done.grade.outcome, done.ended.status, done.ended.body) == ("error", 200, "data: 42\n\n")


def test_a_connection_that_the_agent_closed_while_idle_is_opened_again_with_its_cookies(load, serve):
    def accept(visit):
        visit.reply({"done": False}, Set_Cookie="session=abc123")
        visit.close_connection = True

    agent = serve(accept, {"done": True, "answer": 42})
    poll = {"request": {}, "until": [{"at": "$.done", "equals": True}], "every": "200ms"}
    done = load.send(agent.url, {"request": {}, "poll": poll, "expect": [{"number": 42}]})
    assert done.grade.outcome == "correct"
    assert [visit.headers["Cookie"] for visit in agent.visits] == [None, "session=abc123"]


def test_a_request_larger_than_the_sockets_buffers_arrives_whole_by_the_hosts_name(load, serve):
    agent = serve(lambda visit: visit.reply(str(len(visit.text))))
    task = {"request": {"body": "$(a)" * 60}, "expect": [{"equals": 6e6}], "cases": [{"a": "a" * 100_000}]}
    assert load.send(agent.url.replace("127.0.0.1", "localhost"), task).grade.outcome == "correct"


def test_a_refused_connection_is_an_open_error(load):
    done = load.send(url_of(free_port()), {"request": {}, "expect": [{"number": 42}]})
    assert done.grade[:2] == ("error", "the connection failed: Connection refused")


def test_a_compressed_reply_that_ends_with_its_connection_is_read(load, serve):
    def answer(visit):
        visit.wfile.write(
            b"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.0 200 OK\r\nContent-Encoding: gzip\r\n\r\n"
        )
        visit.wfile.write(gzip.compress(b"42"))
        visit.close_connection = True

    assert (
        load.send(serve(answer).url, {"request": {}, "expect": [{"number": 42}]}).grade.outcome == "correct"
    )


def completion(text):
    return {"choices": [{"index": 0, "message": {"content": text}, "finish_reason": "stop"}]}


def chunks(*pieces):
    events = [{"choices": [{"index": 0, "delta": {"content": piece}}]} for piece in pieces]
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n\n"


@pytest.mark.parametrize("stream", [False, True])
def test_a_chat_carries_its_history_and_its_settings_are_no_part_of_the_question(load, serve, stream):
    replies = [chunks("No", "ted."), chunks("It is 4", "2.")]
    agent = serve(*(replies if stream else [completion("Noted."), completion("It is 42.")]))
    task = {
        "openai": {"model": "m", "system": "Be brief.", "stream": stream, "options": {"max_tokens": 42}},
        "turns": [{"say": "$(given)"}, {"say": "Twice that?"}],
        "expect": [{"number": 42}],
        "cases": [{"given": 21}],
    }
    assert load.send(agent.url, task).grade.outcome == "correct"
    last = agent.visits[1]
    assert (last.path, last.json["max_tokens"], last.json.get("stream", False)) == (
        "/v1/chat/completions",
        42,
        stream,
    )
    assert [(message["role"], message["content"]) for message in last.json["messages"]] == [
        ("system", "Be brief."),
        ("user", "21"),
        ("assistant", "Noted."),
        ("user", "Twice that?"),
    ]


@pytest.mark.parametrize(("version", "method"), [("0.3", "tasks/get"), ("1.0", "GetTask")])
def test_an_a2a_task_that_is_still_working_is_polled(load, serve, version, method):
    finished = {"id": "t1", "status": {"state": "completed"}, "artifacts": [{"parts": [{"text": "42"}]}]}
    agent = serve({"result": {"id": "t1", "status": {"state": "working"}}}, {"result": finished})
    done = load.send(agent.url, {"a2a": {"version": version}, "say": "Twice 21?", "expect": [{"number": 42}]})
    assert done.grade.outcome == "correct"
    assert (agent.visits[1].json["method"], agent.visits[1].json["params"]) == (method, {"id": "t1"})
