import msgspec

from tests.support.histories import History


def usage_in(history):
    """As result.json has it."""
    return [step["usage"] for step in msgspec.to_builtins(history.result())["steps"]]


def test_each_task_is_charged_for_its_own_calls_once():
    history = History().step()
    thrifty, greedy = history.tasks("correct", "correct")
    for task in (thrifty, greedy, greedy, greedy, None, history.task(purpose="settle")):
        history.call(task, tool_calls=1, input_tokens=100, output_tokens=10)
    history.entry(greedy, input_tokens=300, output_tokens=30)
    baseline, step = usage_in(history)
    assert baseline is None
    assert step == {
        "toolCalls": {"total": 4, "mean": 2, "most": 3, "mostBy": greedy, "unattributed": 1},
        "inputTokens": {"total": 400, "mean": 200, "most": 300, "mostBy": greedy, "unattributed": 100},
        "outputTokens": {"total": 40, "mean": 20, "most": 30, "mostBy": greedy, "unattributed": 10},
    }


def test_calls_that_state_no_usage_give_none_rather_than_zero():
    history = History().step()
    history.call(history.task())
    assert usage_in(history) == [None, None]
