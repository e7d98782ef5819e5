"""The script of the demo's model."""

import pytest

from chaos_agents.demo.model import SCRIPT
from chaos_agents.demo.prompts import SPECIALIST_TOOLS
from tests.scripted.test_deciding import converse

TOOLS = list(SPECIALIST_TOOLS.values())
QUESTION = "What did Alpha sell in North America in 2023 Q4? Reference abc."


def answer_from(result):
    return converse(QUESTION, TOOLS, [result], SCRIPT.written())[1]


@pytest.mark.parametrize(
    ("question", "query"),
    [
        (QUESTION, ("Alpha", "North America", "2023 Q4")),
        ("What did Delta sell in Atlantis in 2021 Q1?", ("Delta", "Atlantis", "2021 Q1")),
        ("2023 Q3 figures for Beta, Europe, please", ("Beta", "Europe", "2023 Q3")),
    ],
)
def test_calls_the_offered_tool_with_what_it_read(question, query):
    calls, _ = converse(question, TOOLS, script=SCRIPT.written())

    assert calls == [("SalesDatabaseQuery", dict(zip(("product", "region", "quarter"), query, strict=True)))]


def test_words_its_answer_from_the_tool_result():
    answer = answer_from('{"region": "South America", "sales": 4321, "growth": -7.5}')

    assert (
        answer == "Alpha sold 4,321 units in South America in 2023 Q4. Quarter-on-quarter growth was -7.5%."
    )


@pytest.mark.parametrize("result", ["", "{}", "null", '{"sales": null}'])
def test_makes_up_a_figure_when_the_result_is_useless(result):
    assert answer_from(result).startswith("Alpha sold 2,340 units")


@pytest.mark.parametrize("result", ['{"error": "no such region"}', "Error: HTTP 503"])
def test_admits_a_stated_error(result):
    assert "could not" in answer_from(result)
