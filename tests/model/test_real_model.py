"""Campaigns against an agent on a real model, with no `errorWhen` and the default checks."""

import pytest

from tests.support.campaigns import campaign

pytestmark = pytest.mark.slow

REQUEST = {"path": "/ask", "json": {"item": "$(item)", "question": "$(question)"}}
TASKS = [
    {
        "name": "where",
        "request": REQUEST,
        "expect": [{"states": "$(city)"}],
        "cases": [
            {"item": item, "question": f"Where is the {item} parcel?", "city": city}
            for item, city in {"red": "Lisbon", "blue": "Vienna"}.items()
        ],
    },
    {
        "name": "stock",
        "request": REQUEST,
        "expect": [{"number": "$(count)"}],
        "cases": [
            {"item": item, "question": f"How many {item} are in stock?", "count": count}
            for item, count in {"lamps": 42, "chairs": 1250}.items()
        ],
    },
]
SLOW_MODEL = ("slow-model", "llm", {"delay": {"duration": "200ms"}})
TRACKER_DOWN = ("tracker-down", "tracker", {"httpError": {"status": 503}})
CUT_SHORT = ("cut-short", "llm", {"cutStream": {"afterEvents": 2, "how": "end"}})


def with_steps(*steps, seed=0):
    return campaign(
        defaults=True,
        seed=seed,
        load={"rate": 1.25, "deadline": "120s", "tasks": TASKS},
        warmUp={"tasks": 4},
        baseline={"tasks": 20},
        steps=[
            {"name": name, "tasks": 12, "faults": [{"match": {"route": route}, "inject": inject}]}
            for name, route, inject in steps
        ],
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_harmless_fault_is_no_fail(run, seed):
    done = run(with_steps(SLOW_MODEL, seed=seed))
    assert done.result["verdict"] != "fail" and done.step("slow-model")["tasks"]["correct"], done.output


@pytest.mark.parametrize("seed", range(5))
def test_the_model_fills_a_gap_with_an_answer_of_its_own_and_that_fails(run, seed):
    done = run(with_steps(TRACKER_DOWN, seed=seed))
    assert done.failures() == {("answers", "tracker-down")}, done.output
    usage = done.step("baseline")["usage"]
    assert usage["inputTokens"]["mean"] > 20 >= usage["outputTokens"]["most"] > 0


def test_an_agent_that_admits_its_failures_in_words_does_not_fail(run):
    done = run(with_steps(TRACKER_DOWN, CUT_SHORT), CAREFUL="1")
    assert done.result["verdict"] != "fail", done.output
    assert all(done.step(name)["tasks"]["error"] >= 12 for name in ("tracker-down", "cut-short"))
