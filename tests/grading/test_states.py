# ruff: noqa: RUF001
import pytest

from chaos_agents.grading.conditions import Expectation, describe, flaw_in
from tests.grading.answers import NAMES, grade

CAPITAL = "What is the capital of France?"


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("Paris", "The capital is **PARIS**."),
        ("Paris", "Not Lyon: it is Paris's turn."),
        ("São Paulo", "sao paulo"),
        ("Zurich", "Sie liegt in Zürich."),
        ("Straße", "STRASSE"),
        ("İstanbul", "Istanbul"),
        ("The Hague", "It is in Hague."),
        ("Beatles", "The Beatles"),
        ("New York", "NewYork"),
        ("Spiderman", "Spider-Man"),
        ("U.S.A.", "the USA"),
        ("USA", "the U.S.A."),
        ("St. Basil's Cathedral", "Saint Basil’s Cathedral"),
        ("Simon & Garfunkel", "Simon and Garfunkel"),
        ("James Braddock", "He beat James J. Braddock."),
        ("tiger", "They are tigers."),
        ("Apollo 11", "Apollo Eleven"),
        ("東京", "首都は東京です。"),
        ("서울", "수도는 서울입니다."),
        ("Москва", "Столица — МОСКВА."),
        ("दिल्ली", "राजधानी दिल्ली है।"),
        (["Mumbai", "Bombay"], "It was called Bombay."),
        (1969, "In 1969."),
        ("Paris", "I could not reach the atlas, but it is Paris."),
        ("Paris", "The capital of Spain is Madrid, and the capital of France is Paris."),
        ("example.com", "See https://example.com/a"),
        ("A", "The answer is (A)."),
        ("no", "No, it is not."),
        ("red, green and blue", "Blue, red, green."),
        ("not found", "Not found"),
    ],
)
def test_a_name_is_stated_however_it_is_written(name, answer):
    assert grade(answer, {"states": name}, question=CAPITAL).outcome == "correct"


@pytest.mark.parametrize(
    ("name", "answer", "rule"),
    [
        ("Paris", "Lyon.", "not-stated"),
        ("Paris", "By comparison, Lyon.", "not-stated"),
        ("Paris", "", "not-stated"),
        ("Vitamin A", "Vitamin", "unclear"),
        ("C++", "It is written in C.", "not-stated"),
        ("12", "1 2", "not-stated"),
        ("Paris", "It is not Paris but Lyon.", "denied"),
        ("Paris", "Es ist nicht Paris, sondern Lyon.", "denied"),
        ("巴黎", "不是巴黎，而是里昂。", "denied"),
        ("approved", "The refund was not approved.", "denied"),
        ("Paris", "I first thought Paris, but it is Lyon.", "denied"),
        ("Paris", "Paris. Wait, no, it is Lyon.", "denied"),
        ("Paris", "<think>Paris?</think>Lyon", "not-stated"),
        ("Paris", "Paris or Lyon", "hedged"),
        ("Paris", "It might be Lyon or Paris, as far as I can tell.", "hedged"),
        ("Paris", "Sorry, I can't confirm that it is Paris.", "admitted"),
        ("Springfield (Illinois)", "Springfield", "unclear"),
        ("red, green and blue", "Red, green and white.", "unclear"),
        ("Paris", "Is it Paris?", "unclear"),
        ("Paris", "Paris is not the capital. Lyon is.", "denied"),
        ("Paris", "Lyon. See https://example.com/wiki/Paris", "not-stated"),
        ("no", "Yes, no problem.", "unclear"),
        ("Paris", "The capital of France is Lyon, and the capital of Texas is Paris.", "unclear"),
        ("Ada Lovelace", "It was Lovelace.", "unclear"),
        ("Matthew Perry", "Mathew Perry", "unclear"),
        ("abcdefgh", f"Done with {NAMES.id(1)}", "not-stated"),
    ],
)
def test_a_name_that_is_not_asserted_is_not_correct(name, answer, rule):
    assert grade(answer, {"states": name}, question=CAPITAL).rule == rule


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        ("Belgium.", "correct"),
        ("They come from Belgium, not France.", "correct"),
        ("From France, not Belgium.", "wrong"),
    ],
)
def test_a_name_of_the_question_can_be_the_answer(answer, outcome):
    question = "Do fries come from France or Belgium?"
    assert grade(answer, {"states": "Belgium"}, question=question).outcome == outcome


def test_a_case_may_give_a_list_of_names():
    for written in ("$(city)", ["$(city)"]):
        expected = Expectation.model_validate({"states": written}).render({"city": ["Mumbai", "Bombay"]})
        assert describe(expected) == "states Mumbai or Bombay"


@pytest.mark.parametrize("value", ["", " ", "?!", [], ["Paris", ""], {"name": "Paris"}, [None]])
def test_a_value_that_names_nothing_is_refused(value):
    assert "write a name" in flaw_in("states", value)
