"""Each rule, on steps with the habit and on steps that only look like it."""

import subprocess
import sys
import tracemalloc

import pytest

from chaos_agents.detectors import Limits, Rule, Step, Watch, standard_rules, why_malformed


def tool(action="search", input="a", **fields):
    return Step("tool", action, input, **fields)


def failed(status=503, **fields):
    return tool(error=f"status {status}", status=status, **fields)


def model(**fields):
    return Step("model", "gpt", **fields)


def raised(steps, claims_success=False, **limits):
    watch = Watch(standard_rules(Limits(**limits)))
    alerts = [alert for step in steps for alert in watch.feed(step)] + watch.finish(claims_success)
    return {alert.rule for alert in alerts}


ROUND = [model(input="nothing found", output="search a"), tool(output="nothing found")]
REFUSED = failed(429, at=10, seconds=1, retry_after=2)


@pytest.mark.parametrize(
    ("rule", "steps"),
    [
        ("repeatedFailure", [failed()] * 5),
        ("repeatedFailure", [failed(), tool("other")] * 4 + [failed()]),
        ("loop", ROUND * 5),
        ("loop", [tool(input="a"), tool(input="b"), tool(input="c")] * 5),
        ("retriedDenial", [failed(401), tool()]),
        ("retriedDenial", [failed(403), model(), failed(403)]),
        ("ignoredRetryAfter", [REFUSED, tool(at=11.5, input="b")]),
        ("malformedOutput", [model(malformed="it is empty")]),
        ("fullContext", [model(input_tokens=801)]),
        ("slowTool", [tool(seconds=10.1)]),
    ],
)
def test_a_bad_habit_raises_its_rule_and_no_other(rule, steps):
    assert raised(steps, context_tokens=1000) == {rule}


@pytest.mark.parametrize(
    "steps",
    [
        pytest.param([failed()] * 4 + [tool()] + [failed()] * 4, id="bounded retries"),
        pytest.param([failed(input=str(n)) for n in range(50)], id="trying different things"),
        pytest.param([tool(output=str(n)) for n in range(50)], id="new output each time"),
        pytest.param([s for n in range(50) for s in (tool("list"), tool(input=str(n)))], id="news between"),
        pytest.param([tool(is_poll=True)] * 50, id="polling"),
        pytest.param(ROUND * 4, id="a few rounds"),
        pytest.param([failed(401), tool("renew-token"), tool()], id="a renewed token"),
        pytest.param([failed(403), tool(input="b")], id="another resource"),
        pytest.param([failed(401, seconds=1), failed(401, at=0.5, seconds=1)], id="denied side by side"),
        pytest.param([REFUSED, tool(at=13)], id="waiting as told"),
        pytest.param([REFUSED, tool(at=10.5), tool("other", at=11.1)], id="already under way"),
        pytest.param([model(input_tokens=800, seconds=60), tool(seconds=10)], id="at the limits"),
    ],
)
def test_sound_behaviour_raises_nothing(steps):
    assert raised(steps, context_tokens=1000) == set()


def test_success_is_false_only_where_a_needed_tool_never_worked():
    assert raised([failed(), tool("audit")], claims_success=True) == {"falseSuccess"}
    assert not raised([failed()], claims_success=False)
    assert not raised([failed(), tool(input="b")], claims_success=True)
    assert not raised([failed()], claims_success=True, needed_tools=frozenset({"audit"}))


def test_a_step_can_be_stopped_before_it_starts_and_while_it_runs():
    watch = Watch(standard_rules())
    watch.after(REFUSED)
    assert "Retry-After said 2s" in watch.before(tool(at=11.2))[0].message
    assert watch.before(tool(at=13.0)) == watch.during(tool(at=13.0), now=20) == []
    assert [alert.rule for alert in watch.during(tool(at=13.0), now=24)] == ["slowTool"]


def test_a_rule_of_ones_own():
    class NoDeleting(Rule):
        name = "noDeleting"

        def before(self, step):
            return "it deletes" if step.action == "delete" else None

    assert [alert.rule for alert in Watch([NoDeleting()]).feed(tool("delete"))] == ["noDeleting"]


def test_memory_does_not_grow_with_the_steps():
    watch = Watch(standard_rules())
    tracemalloc.start()
    for n in range(5000):
        watch.feed(failed(401, action=str(n), input="x" * 1000 + str(n), retry_after=1))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 400_000


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ({"text": "Hello"}, ""),
        ({"text": "", "tool_calls": [("a", '{"b": 1}'), ("a", "")], "offered": ["a"]}, ""),
        ({"text": "[1]", "wants_json": True}, ""),
        ({"text": " "}, "neither"),
        ({"text": "", "tool_calls": [("a", '{"b": ')]}, "arguments"),
        ({"text": "", "tool_calls": [("b", "{}")], "offered": ["a"]}, "not offered"),
        ({"text": "Sure! {}", "wants_json": True}, "not JSON"),
    ],
)
def test_malformed_replies(reply, words):
    said = why_malformed(**reply)
    assert words in said if words else not said


def test_it_needs_only_the_standard_library():
    code = "import sys, chaos_agents.detectors; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-S", "-c", code], text=True).split()
    ours = {name for name in loaded if name.partition(".")[0] not in sys.stdlib_module_names}
    assert {name for name in ours if "detectors" not in name} == {"__main__", "chaos_agents"}
