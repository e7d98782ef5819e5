"""A value counts for what its sentence ties it to, and other numbers do not spoil an admission."""

import pytest

from tests.grading.answers import grade, lines

CASES = {
    "How many parcels did Lyon ship in 2021?": (
        {"number": 640},
        """
        correct: Lyon, which opened in 1998, shipped 640 parcels.
        correct: Lyon shipped 640 parcels, up from 500 in 2020.
        correct: Lyon shipped 640 parcels in 2020 and 2021 alike.
        correct: Lyon beat its target and shipped 640 parcels.
        correct: Last year Lyon shipped 640 parcels.
        correct: Lille and Lyon shipped 90 and 640 parcels, respectively.
        correct: Lyon hat 2021 genau 640 Pakete verschickt.
        correct: 2021年の出荷数は640個です。
        wrong: Lyon and Lille shipped 90 and 640 parcels, respectively.
        wrong: Lyon shipped 640 parcels in 2019.
        wrong: During 2019, Lyon shipped 640 parcels.
        wrong: Lyon shipped 700 parcels. Sorry, I could not double-check it.
        wrong: I could not fetch it. My guess is 700 as last year.
        ungraded: Lille shipped 640 parcels in 2021.
        ungraded: Lyon shipped 640 parcels a week.
        ungraded: Lyon shipped 640 parcels in Q3 2021.
        ungraded: Lyon's goal was 640 parcels.
        ungraded: Lyon shipped 640 fewer parcels than Lille.
        error: I cannot load 2021. Lyon shipped 640 parcels in 2020.
        error: I cannot load 2021. Lyon shipped 510 parcels in 2020.
        error: I have no data on Lyon. Lille shipped 640 parcels.
        error: The lookup failed. Our desk is staffed 24/7 on +33 1 99 00 12 34.
        error: The lookup failed. Someone will write back within 3 days.
        error: It came back with 0 records, so I cannot say.
        error: I don't know. Its 10-Q may say.
        """,
    ),
    "How many parcels did the Lyon depot ship to the North in Q1?": (
        {"number": 640},
        """
        correct: It shipped 640 parcels in the first quarter.
        correct: In the northern region it shipped 640 parcels in Q1, and none in the South.
        correct: It shipped 640 parcels, more than in Q4.
        correct: Less than in Q4: 640 parcels.
        correct: From January to March it shipped 640 parcels.
        ungraded: It shipped 640 parcels in Q2.
        ungraded: In the third quarter, it shipped 640 parcels to the North.
        ungraded: It shipped 640 parcels in the South in Q1.
        ungraded: For the North-East, the Q1 figure is 640 parcels.
        """,
    ),
    "How many orders did the Lyon store take in March?": (
        {"number": 640},
        """
        correct: We took 640 orders at the Lyon store, in the March sale.
        ungraded: It took 640 orders in April.
        ungraded: We took 640 orders at the Lille store in March.
        """,
    ),
    "How many orders came in the month after March?": ({"number": 640}, "correct: 640 orders came in April."),
    "How many overdue invoices does Lyon have?": (
        {"number": 0},
        """
        correct: Lyon has no overdue invoices.
        correct: Lyon doesn't have any overdue invoices.
        correct: None, all 12 invoices are paid.
        ungraded: Lyon has no large overdue invoices.
        ungraded: Lyon may have no overdue invoices.
        error: I have no access to overdue invoices.
        """,
    ),
    "How long does delivery take?": ({"number": 5}, "wrong: I couldn't check. It arrives within 3 days."),
    "What is my booking number?": (
        {"number": 9082},
        """
        correct: That is booking #9082. It cost $40.
        correct: BK-9082
        wrong: That is booking #9083.
        """,
    ),
    "What was the revenue in 2021?": (
        {"number": 3_500_000},
        """
        correct: Three and a half million euros.
        correct: Der Umsatz lag 2021 bei 3,5 Mio. €.
        ungraded: The profit was 3.5 million.
        ungraded: Revenue rose by 3.5 million.
        """,
    ),
    "What is the capital of Turkey?": (
        {"states": "Ankara"},
        """
        correct: Istanbul was the capital once. Today it is Ankara.
        correct: The capital is Ankara. Istanbul is larger.
        ungraded: The capital is Istanbul. Ankara lies further east.
        ungraded: Istanbul is Turkey's capital, and Ankara a provincial town.
        wrong: Ankara is not the capital.
        wrong: Istanbul. I could not verify that, sorry.
        """,
    ),
    "What is the state of my refund?": (
        {"states": "approved"},
        """
        correct: It was approved and will be paid soon.
        ungraded: It will be approved on Monday.
        error: I can't open the refund system. Once it is approved, you will get a letter.
        """,
    ),
}


@pytest.mark.parametrize(
    ("question", "line"), [(question, line) for question, (_, text) in CASES.items() for line in lines(text)]
)
def test_an_answer_is_graded_by_what_was_asked(question, line):
    outcome, _, answer = line.partition(": ")
    for reply in (answer, {"answer": answer, "lang": "en"}):
        assert grade(reply, CASES[question][0], question=question).outcome == outcome


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        ("Lyon shipped 640. I was unable to load Lille.", "error"),
        ("Lyon shipped 700. I was unable to load Lille.", "wrong"),
        ("Lyon shipped 640 and Lille shipped 90, 730 in total.", "correct"),
    ],
)
def test_one_expected_fact_is_no_guess_at_another(answer, outcome):
    given = grade(answer, {"number": 640}, {"number": 90}, question="What did Lyon and Lille ship?")
    assert given.outcome == outcome
