import json
from collections import Counter

from chaos_agents.control.messages import Batch
from chaos_agents.load.tasks import TaskMaker
from chaos_agents.spec.load import Load
from tests.support.campaigns import TASK


def prepare(tasks, numbers, seed=0, run="abcdefgh"):
    load = Load.model_validate({"tasks": tasks})
    batch = Batch(run=run, seed=seed, load=load, step="s", cycle=0, purpose="load", first=0, count=0, url="")
    return [TaskMaker(run).prepare(batch, number, 0.0) for number in numbers]


def test_kinds_and_cases_come_equally_often_in_an_order_that_the_seed_decides():
    def picks(**options):
        prepared = prepare([TASK, TASK | {"name": "other"}], range(40), **options)
        return [(task.event.name, task.event.case) for task in prepared]

    assert set(Counter(picks()).values()) == {10}
    assert picks() == picks(run="hgfedcba") != picks(seed=1)


def test_a_cases_text_stays_text_in_path_header_body_and_regex():
    text = 'a/b?c=d&e "f"\r\nX-Evil: (1'
    request = {
        "path": "/ask/$(text)?q=$(text) é",
        "headers": {"X-Note": "$(text)"},
        "json": {"q": "Is $(text)?"},
    }
    task = TASK | {"request": request, "expect": [{"regex": "^$(text)$"}], "cases": [{"text": text}]}
    (prepared,) = prepare([task], [0])
    quoted = "a%2Fb%3Fc%3Dd%26e%20%22f%22%0D%0AX-Evil%3A%20%281"
    assert prepared.event.path == f"/ask/{quoted}?q={quoted}%20%C3%A9"
    assert prepared.conversation.requests[0].headers["X-Note"] == 'a/b?c=d&e "f" X-Evil: (1'
    assert json.loads(prepared.event.body) == {"q": f"Is {text}?"}
    assert prepared.event.expect[0].value.endswith(r"\(1$")


def test_a_second_run_has_other_ids_and_markers():
    assert prepare([TASK], [0])[0].event.body != prepare([TASK], [0], run="hgfedcba")[0].event.body


def test_weights_give_exact_shares_evenly_spread_and_each_kind_gets_all_its_cases():
    cases = [{"given": n, "doubled": 2 * n} for n in range(3)]
    tasks = [TASK | {"weight": 60, "cases": cases}, TASK | {"name": "rare", "weight": 20}]
    events = [task.event for task in prepare(tasks, range(48))]
    assert Counter((event.name, event.case) for event in events) == {
        **{("double", case): 12 for case in range(3)},
        **{("rare", case): 6 for case in range(2)},
    }
    assert all("rare" in {event.name for event in events[first : first + 4]} for first in range(0, 48, 4))
