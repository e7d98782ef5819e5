import random
import time

import pytest

from chaos_agents.grading.quantities import Quantities
from chaos_agents.grading.question import Question
from chaos_agents.grading.short_cut import plainly_states
from chaos_agents.grading.verdicts import CORRECT
from chaos_agents.history.events import Condition
from tests.grading.answers import SALES, grade

PIECES = [
    *(
        "1250",
        "1,250",
        "980",
        "2023",
        "0",
        "9" * 40,
        "1/0",
        "1e999",
        "1万",
        "两",
        "two ",
        "and ",
        "½",
        "²",
        "٣",
    ),
    *(
        " ",
        " ",
        "\n",
        ", ",
        ". ",
        ".",
        ",",
        "-",
        "%",
        "$",
        "k",
        " + ",
        " = ",
        " or ",
        "?",
        ":",
        "(",
        ")",
        "'",
    ),
    *("**", "_", "~~", "|", "|-|\n", "<think>", "</think>", "<b>", "\\boxed{", "}", "{", "[1]", "&", "\\"),
    *(
        "Alpha ",
        "Beta ",
        "Paris",
        "sold ",
        "in ",
        "not ",
        "so ",
        "actually ",
        "the ",
        "A",
        "a1",
        "İ",
        "\ud800",
    ),
    *(
        "Answer: ",
        "I could not ",
        "Sorry, ",
        "the data ",
        "error ",
        "but ",
        "Would you like ",
        "data: {}\n\n",
    ),
]
EXPECTATIONS = ({"number": 1250}, {"states": "Paris"})


def test_any_text_gets_a_grade_and_a_rule():
    draws = random.Random(0)
    for _ in range(600):
        answer = "".join(draws.choices(PIECES, k=draws.randrange(12)))
        for expected in EXPECTATIONS:
            given = grade(answer, expected)
            assert bool(given.rule) == (given.outcome != "correct"), answer


def test_the_short_cut_never_passes_what_the_full_reading_would_not():
    draws, expected, taken = random.Random(0), Condition("number", 1250.0), 0
    for _ in range(1500):
        before, after = ("".join(draws.choices(PIECES, k=draws.randrange(4))) for _ in range(2))
        answer, question = f"{before} 1,250 {after}", draws.choice([SALES, "Has Alpha sold 1250 in 2023?"])
        if plainly_states(answer, [expected], question):
            taken += 1
            assert Quantities(answer, Question(question)).grade(expected) is CORRECT, answer
    assert taken > 100


def seconds(answer, expected):
    began = time.thread_time()
    grade(answer, expected)
    return time.thread_time() - began


@pytest.mark.system
@pytest.mark.parametrize("seed", range(25))
def test_ten_times_the_text_takes_about_ten_times_as_long(seed):
    """Quadratic work would take a hundred times as long. It is CPU time, so other processes do not count."""
    draws = random.Random(seed)
    unit = "".join(draws.choices(PIECES, k=draws.choice([1, 2, 3, 6])))
    short, long = (unit * (size // len(unit)) for size in (2000, 20_000))
    for expected in EXPECTATIONS:
        assert any(seconds(long, expected) < 30 * seconds(short, expected) + 0.01 for _ in range(3)), unit
