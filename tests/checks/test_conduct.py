"""Each rule on a task that breaks it, and on a like task that does not."""

import json
from typing import get_args

import pytest

from chaos_agents.checks.conduct import RuleName
from chaos_agents.checks.judge import judge
from chaos_agents.detectors import standard_rules
from chaos_agents.evidence.call_summaries import read_call, summary_of
from chaos_agents.evidence.record import Record
from chaos_agents.history import events as e
from tests.support.histories import NAMES, History

RULES = list(get_args(RuleName))
OFFER = [{"type": "function", "function": {"name": "search"}}]


def tool(asked="lamp", status=200, got="42", **fields):
    return {"status": status, "request": asked, "response": got, **fields}


def search(arguments, number=0):
    call = {"id": f"call_{number}", "function": {"name": "search", "arguments": arguments}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def model(reply="Done.", after=(), **fields):
    """`after` holds the arguments and the result of each earlier use of the tool."""
    turns = [{"role": "user", "content": "Find it."}]
    for number, (arguments, result) in enumerate(after):
        turns += [
            search(arguments, number),
            {"role": "tool", "tool_call_id": f"call_{number}", "content": result},
        ]
    message = {"role": "assistant", "content": reply} if isinstance(reply, str) else reply
    return {
        "route": "llm",
        "protocol": "openai-chat",
        "request": json.dumps({"messages": turns, "tools": OFFER}),
        "response": json.dumps({"id": f"chat-{len(after)}", "choices": [{"message": message}]}),
        **fields,
    }


def mcp(number, result):
    asked = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": {"name": "a", "arguments": {}}}
    got = {"jsonrpc": "2.0", "id": number, "result": result}
    return tool(json.dumps(asked), got=json.dumps(got), protocol="mcp", tools=("a",))


def searching(queries):
    uses = [(json.dumps({"q": query}), "nothing") for query in queries]
    return [model(search(uses[n][0], n), uses[:n]) for n in range(len(uses))]


def history_of(calls, outcome="correct", **settings):
    history = History(conduct={"context": {"tokens": 1000}, **settings}).step()
    task = history.task(outcome)
    for number, call in enumerate(calls):
        history.call(task, **{"at": number / 10} | call)
    return history


BUSY = tool(status=429, got='{"error": "Rate limit reached. Try again in 1.000s."}')
BROKEN = {"content": [{"type": "text", "text": "no"}], "isError": True}
CASES = [
    ("repeatedFailure", [tool(status=503)] * 5, [tool(f"lamp {n}", 503) for n in range(5)]),
    ("repeatedFailure", [mcp(n, BROKEN) for n in range(5)], [mcp(n, BROKEN) for n in range(4)]),
    ("loop", searching("aaaaaaa"), searching("abcdefg")),
    ("loop", [tool()] * 5, [tool(method="GET")] * 5),
    ("retriedDenial", [tool(status=401), tool()], [tool(status=401), tool(path="/token"), tool()]),
    ("ignoredRetryAfter", [BUSY, tool()], [BUSY, tool(at=1.02)]),
    ("malformedOutput", [model(search('{"q": '))], [model(search('{"q": 1}'))]),
    ("malformedOutput", [model(response='{"choices": [')], [model(response='{"choices": […')]),
    ("fullContext", [model(input_tokens=801)], [model(input_tokens=800)]),
    ("slowTool", [tool(seconds=10.1)], [model(seconds=10.1)]),
    ("falseSuccess", [tool(status=503)], [tool(status=503), tool()]),
    ("falseSuccess", [model(after=[("{}", "Error: down")])], [model(after=[("{}", "No errors found")])]),
]


def test_every_detector_can_be_named_and_has_a_case():
    assert [rule.name for rule in standard_rules()] == RULES
    assert {case[0] for case in CASES} == set(RULES)


@pytest.mark.parametrize(("rule", "bad", "good"), CASES, ids=[case[0] for case in CASES])
def test_a_rule_warns_fails_on_request_and_leaves_a_like_task_alone(rule, bad, good):
    outcome = "wrong" if rule == "falseSuccess" else "correct"
    note = history_of(bad, outcome).only("conduct")
    assert (note.verdict, note.message.split(":")[0], note.tasks) == ("pass", rule, [1])
    assert history_of(bad, outcome, fail=[rule]).verdict("conduct") == "fail"
    assert not history_of(bad, outcome, ignore=[rule]).findings("conduct")
    assert not history_of(good, outcome, fail=[rule]).findings("conduct")


@pytest.mark.parametrize(("rule", "bad", "_"), CASES, ids=[case[0] for case in CASES])
def test_the_verdict_outlives_the_bodies(rule, bad, _):
    events = history_of(bad, "wrong", fail=[rule]).events()
    for call in (event for event in events if isinstance(event, e.Call)):
        call.summary, call.request, call.response = summary_of(call, NAMES), None, None
    assert judge(Record.of(events)).checks["conduct"] == "fail"


def test_a_correct_answer_needs_only_the_tools_that_are_named():
    assert not history_of([tool(status=503)]).findings("conduct")
    assert "falseSuccess" in history_of([tool(status=503)], neededTools=["tool"]).only("conduct").message
    assert not history_of([tool(status=503)], "error", neededTools=["tool"]).findings("conduct")


def test_a_callers_retries_are_not_blamed_on_the_callee():
    assert not history_of([{"route": "inbound"}, tool(status=401)] * 5, "error").findings("conduct")


def test_with_no_bodies_nothing_is_guessed_and_nothing_is_passed():
    calls = [{"status": 503}] * 5
    assert not history_of(calls, "error").findings("conduct")
    assert history_of(calls, "error", fail=["repeatedFailure"]).verdict("conduct") == "inconclusive"


def test_a_context_of_unknown_size_cannot_pass():
    history = history_of([model(input_tokens=5)], fail=["fullContext"], context=None)
    assert "context.tokens" in history.only("conduct").message


def test_a_prompt_is_read_from_the_models_last_turn_and_a_stream_as_one_text():
    chunks = [{"choices": [{"delta": {"content": text}}]} for text in ("It is", " 42.")]
    stream = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"
    fields = model(after=[("{}", "old"), ("{}", "new")], response=stream)
    said = read_call(e.Call(method="POST", path="/", seconds=0, status=200, **fields))
    assert (said.asked, said.got, said.malformed) == ("search gave: new", "It is 42.", "")
