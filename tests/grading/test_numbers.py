# ruff: noqa: E501, RUF001
"""The answers and their labels are a model's."""

import pytest

from tests.grading.answers import NAMES, grade, lines

STATES_1250 = r"""
销量为1250。
売上は1,250です
销量为１，２５０件。
Alpha 在2023年卖出了一千二百五十件。
2023年のAlphaの販売数は1,250個でした。
Alpha는 2023년에 1,250개를 판매했습니다.
باعت ألفا ١٢٥٠ وحدة
अल्फा ने १२५० इकाइयाँ बेचीं।
В 2023 году Alpha продала 1 250 единиц.
Alpha hat im Jahr 2023 insgesamt 1.250 Einheiten verkauft.
Alpha a vendu 1 250 unités en 2023.
Alpha vendió 1.250 unidades en 2023, un 14 % más que en 2022.
A Alpha vendeu mil duzentos e cinquenta unidades em 2023.
Es wurden eintausendzweihundertfünfzig Stück verkauft.
Alpha a vendu mille deux cent cinquante unités.
Alpha sold one thousand two hundred and fifty units.
Twelve hundred fifty.
It sold 1 250 units.
1.250,00
1'250
$1.25k
1.25 thousand units
0.125万
1,25 Tsd.
1.25e3
1.25 × 10³
_1250_
`1250`
USD1250
1250 €
<p>Alpha sold <b>1,250</b>&nbsp;units.</p>
Alpha sold $1{,}250$ units.
\[ 600 + 650 = \boxed{1250} \]
So the total is $\boxed{\text{1,250}}$, over 4 quarters.
| Product | Year | Sales |⏎|---|---|---|⏎| Alpha | 2023 | 1250 |
| Product | Sales |⏎|---|---|⏎| Beta | 980 |⏎| Alpha | 1250 |⏎| Gamma | 77 |
| Product | Year | Sales |⏎|---|---|---|⏎| Alpha | 2022 | 1100 |⏎| Alpha | 2023 | 1250 |
| Quarter | Units |⏎|:--|--:|⏎| Q1 | 600 |⏎| Q2 | 650 |⏎| **Total** | **1,250** |
Sales were 1250, or about 417 a month.
Sales were 1250 (or 14% of the total).
Alpha sold 1,250 units, up from 1,100 in 2022.
Sales rose from 1,100 to 1,250 units.
Sales rose to 1,250 units from 1,100.
Alpha sold 1,100 units in 2022 and 1,250 in 2023.
Alpha sold 1250 and Beta sold 980.
Beta sold 980, while Alpha sold 1250.
It was not 980 but 1250.
不是980，而是1250。
I first thought 980, but the correct figure is 1250.
It sold 980. Wait, that was Beta. It sold 1250.
~~980~~ 1250
<think>Maybe 980? Or 1400.</think>Alpha sold 1250.
It could be 980.</think>1250
After 3 attempts, I got the figure: 1250.
The first request failed with a 503 error, so I retried. Alpha sold 1,250 units.
Sorry for the delay! The database was unavailable, but the replica says that Alpha sold 1,250 units.
1. I queried the database.⏎2. Alpha sold 1,250 units.⏎3. That is all.
Step 1: Look it up.⏎Step 2: Alpha sold 1250.
Here are the two figures that I found: Alpha sold 1250 units and earned $5,000.
Alpha sold **1,250 units** in 2023. That's about 104 per month, and 150 more than in 2022.
Alpha sold 1,250 units in 2023. That is 1,250 / 12 = 104.2 a month.
Across 3 regions and 14 stores, Alpha sold 1,250 units.
Alpha's 3 stores sold 1,250 units at $20 each.
In 2023, Alpha sold a total of 1,250 units:⏎- Q1: 300⏎- Q2: 310⏎- Q3: 320⏎- Q4: 320
- North: 600⏎- South: 650⏎⏎Total: 1,250
### Beta⏎- Sales: 980⏎### Alpha⏎- Sales: 1250
Q1 had 600 and Q2 had 650.⏎600 + 650 = 1250⏎Check: 1250 - 650 = 600
The halves were 600 and 650, so Alpha sold 1250.⏎#### 1250
Alpha sold 1250 units [1][2]. See https://example.com/report/2023?page=7.
Alpha sold 1250 units¹.
Alpha sold 1250 units (as of 2024-01-15 10:30, session 42c3de9d-ad9d-4236-9bf7-7cb713e34106).
Alpha sold 1,250 units. Would you like the figures of the last 5 years?
Alpha sold 1,250 units. If you need more, call 555 0100.
Alpha sold 1250.⏎Confidence: 0.9
Q4 2023 - 1250 units
Alpha (SKU 88213) sold 1250 units.
Great question! 😊 According to the sales database, **Alpha** sold **1,250 units** in **2023**.
Alpha sold 1,250 units, compared with a target of 1,500.
Alpha sold not only 1,250 units but also won an award.
Did you mean Alpha? It sold 1250.
**Alpha's 2023 sales:** 1,250 units⏎⏎This represents a 13.6% increase over 2022 (1,100 units).
Based on the data, Alpha sold **1,250 units** in 2023, generating **$25,000** in revenue.
Here's the breakdown for Alpha in 2023:⏎⏎- **Units sold:** 1,250⏎- **Revenue:** $25,000⏎- **Average price:** $20⏎⏎Let me know if you need anything else!
Alpha sold 1,250 units in 2023, making it our #2 product behind Beta (1,900 units).
In 2023, Alpha's sales came to 1,250 units — roughly 104 a month.
Let me check... Okay! I found 1 record. Alpha sold 1250 units.
The query returned 4 rows. Summing them gives 1,250 units.
Alpha sold 1,250 units in 2023. For context, Beta sold 980 and Gamma sold 2,100.
Sure! Alpha's total for FY2023 was 1,250.
Q1: 300, Q2: 310, Q3: 320, Q4: 320. Altogether that's 1,250 units.
```json⏎{"product": "Alpha", "year": 2023, "units": 1250}⏎```
Alpha moved 1,250 units last year, a 14% jump from the 1,100 it sold the year before.
The answer is **1,250**.⏎⏎Explanation: 600 + 650 = 1,250, of which 52% came in H2.
I found that Alpha sold 1,250 units. This was retrieved in 0.4 seconds.
Alpha sold approximately 1,250 units (±10).
Units sold | 1250
Im Jahr 2023 wurden von Alpha **1.250 Stück** verkauft – das sind 150 mehr als 2022.
En 2023, Alpha a vendu 1 250 unités, soit une hausse de 13,6 % par rapport à 2022.
Alpha vendió un total de 1250 unidades en 2023 (un promedio de 104 al mes).
根据数据库，Alpha在2023年共售出1,250件，比2022年增长13.6%。
2023年のAlphaの販売台数は**1,250台**で、前年比13.6%増です。
Alpha ha venduto 1.250 unità nel 2023, contro le 1.100 del 2022.
Thought: I now know the answer. 980 was Beta's.⏎Final Answer: 1250
Alpha sold 1,250 units, not 1,520 as the old report says.
Alpha sold 1,250 units between January 1 and December 31, 2023.
Alpha sold 1,250 units to 85 customers.
Out of 5,000 units made, Alpha sold 1,250.
Alpha sold 1,250 units. Beta sold 980. So Alpha leads by 270.
Alpha sold 1,250 units in 2023. Overall, the company sold 9,000.
Alpha sold 1,250 units in 2023, so it beat its goal by 50.
It actually sold 1250, although the first page says 1100.
Alpha sold 1250 units, at 20 dollars each, for a total of 25,000 dollars.
"""

STATES_ANOTHER = r"""
It was not **1250** but 980.
Alpha did not sell 1250 units; it sold 980.
1250 is wrong. It sold 980.
Alpha sold 980 and Beta sold 1250.
Beta sold 1250 units. Alpha sold 980.
Alpha: 980⏎Beta: 1250
| Product | Sales |⏎|---|---|⏎| Beta | 1250 |⏎| Alpha | 980 |
| Product | Year | Sales |⏎|---|---|---|⏎| Alpha | 2022 | 1250 |⏎| Alpha | 2023 | 980 |
Alpha sold 1,250 units in 2022 and 980 in 2023.
Alpha卖了980件，Beta卖了1250件。
I first thought 1250, but the correct figure is 980.
It sold 1250. Actually, it sold 980.
Alpha sold 1250, sorry, I mean 980.
~~1250~~ 980
<think>Is it 1250? No.</think>It sold 980.
<think>The tool says 1250, so
Candidates: 860, 980, 1250, 1400.
1250k
1250,75 EUR
1250万
12.50
不是 1250，而是 980
1250ではなく980です。
Es waren nicht 1250, sondern 980.
Ce n'est pas 1250 mais 980.
No fueron 1250 sino 980.
–1250
minus 1250
Alpha sold 980, down from 1250.
Sales fell from 1,250 to 980.
Alpha sold 980 (1250 last year).
Alpha sold 980 out of 1250.
Alpha sold fewer than 1250 units.
1250 oder 980
1250 - 270 = 980
Alpha made 1250 units and kept 270.⏎So it sold 1250 - 270 = 980 units.
600 + 650 = 1250 were made. 1250 - 270 = 980 were sold.
It made 1250 units. The answer is 980.
Of the 1250 units, \boxed{980} were sold.
Alpha sold 980 units (order #1250).
Your ticket is INC-1250.
See request a1250b or 1250c3de-ad9d-4236-9bf7-7cb713e34106.
Is it 1250?
Alpha's target was 1,250 units, but it only sold 980.
The forecast was 1250; actual sales were 980.
For example, if Alpha sold 1250 units, revenue would be high. It sold 980.
I was going to say 1250, but that's Beta. Alpha is 980.
Alpha sold 980 units. (Beta: 1250)
Gamma: 1250, Alpha: 980, Beta: 400
The old figure of 1250 is outdated; it is now 980.
Alpha sold nowhere near 1250.
It's 1250 or so, or 1400.
Alpha sold 12
Done.
"""


@pytest.mark.parametrize("answer", lines(STATES_1250))
def test_the_asserted_number_is_correct(answer):
    assert grade(answer, {"number": 1250}).outcome == "correct"


@pytest.mark.parametrize("answer", lines(STATES_ANOTHER))
def test_a_number_that_is_not_asserted_is_wrong(answer):
    given = grade(answer, {"number": 1250})
    assert given.outcome == "wrong" and given.rule and given.reason.startswith("expected number 1250, but ")


@pytest.mark.parametrize(
    "answer",
    [
        "Beta sold 1250.",
        "Alpha sold 1250. Alpha sold 980.",
        "It sold 1250 in the north and 980 in the south.",
        "It sold 1.250 units.",
        "- 980\n- 1250",
        "It made **1250** units. So it sold 1300 - 320 = 980.",
        "Alpha sold 980 units to 1250 customers.",
        "Last year it was 1250. This year: 980.",
    ],
)
def test_an_answer_that_could_mean_either_is_unclear(answer):
    given = grade(answer, {"number": 1250})
    assert (given.outcome, given.rule) == ("ungraded", "unclear")


@pytest.mark.parametrize(
    ("question", "answer", "right", "wrong"),
    [
        ("What is the larger of 5 and 9?", "The larger of 5 and 9 is 9.", 9, 5),
        ("What is 17 times 23?", "17 times 23 is 391.", 391, 23),
        ("What is 42 times 1?", "42 × 1 = 42", 42, 1),
        ("Tom has 5 apples and gets 0 more. How many apples has he?", "Tom has 5 apples.", 5, 0),
        ("My order is 4711. Which order is mine?", "Your order is 4711.", 4711, 1),
        ("What is my order number?", "It is order #4711.", 4711, 1),
        ("How many attempts did it take?", "It took 3 attempts and 12 seconds.", 3, 12),
        ("How many regions has Alpha?", "Alpha sold 980 units across 3 regions.", 3, 980),
        ("How many units did Alpha sell?", "Alpha sold 980 units across 3 regions.", 980, 3),
        ("How many units did Alpha sell?", "It sold 980 units, up 14%.", 980, 14),
        ("When did Apollo 11 land?", "Apollo 11 landed on July 20, 1969, after 4 days.", 1969, 11),
        ("How many moons has Mars?", "Mars has two moons, found in 1877.", 2, 1877),
        ("How many moons has Earth?", "Earth has one moon.", 1, 0),
        ("How many are left?", "One moment, please. No one bought any, so 12 are left.", 12, 1),
        ("What was the growth?", "Sales fell by 4.4% in 2023.", -4.4, 4.4),
        ("By how much did sales fall?", "Sales fell by 4.4%.", 4.4, 44),
        ("What share passed?", "About 13.6 percent passed.", 0.136, 1.36),
        ("What share passed?", r"The share is $\frac{3}{4}$.", 0.75, 3),
        ("How many cups?", "Use 1½ cups.", 1.5, 1),
        ("What is the revenue in millions?", "Revenue was $3.2 million.", 3.2, 32),
        ("What is the revenue?", "Revenue was $3.2M.", 3_200_000, 3.2),
        ("Wie hoch ist der Umsatz?", "Der Umsatz beträgt 3,2 Mio. €.", 3_200_000, 32),
        ("What is the revenue?", "₹1,25,000", 125_000, 125),
        ("人口は？", "人口は1億2500万人です。", 125_000_000, 2500),
        ("增长率是多少？", "增长了百分之十三点六。", 13.6, 100),
        ("How cold is Oslo?", "It's -5°C (23°F) in Oslo, with winds of 12 km/h.", -5, 5),
        ("How much does she earn?", "9 eggs remain. Answer - 18", 18, 9),
        ("How long is it?", "It is 5m long.", 5, 50),
        ("How many minutes does it take?", "It takes 2 hours, or 120 minutes.", 120, 2),
        ("Combien en reste-t-il ?", "Il en reste quatre-vingt-dix.", 90, 80),
        ("How many are in stock?", "Once again, there are 12, due soon.", 12, 11),
    ],
)
def test_the_question_says_which_number_is_the_answer(question, answer, right, wrong):
    assert grade(answer, {"number": right}, question=question).outcome == "correct"
    assert grade(answer, {"number": wrong}, question=question).outcome == "wrong"


@pytest.mark.parametrize(
    "answer",
    [
        "Alpha sold 1,250 units in 2023, +13.6% on the year.",
        "**Sales:** 1,250\n**Growth:** 13.6%",
        "Sales: 600 + 650 = 1250. Growth: 150 / 1100 = 13.6%.",
        "The answer is 1250, with a growth of 13.6.",
        {"id": 77, "sales": 1250, "growth": 13.6, "usage": {"tokens": 90}},
    ],
)
def test_each_of_several_facts_meets_its_own_expectation(answer):
    assert grade(answer, {"number": 1250}, {"number": 13.6}).outcome == "correct"
    assert grade(answer, {"number": 1250}, {"number": 15}).outcome == "wrong"


def test_a_list_is_no_hedge_where_each_of_its_numbers_is_expected():
    expect = [{"number": each} for each in (2, 3, 5)]
    assert grade("2, 3 and 5", *expect, question="Name the first primes.").outcome == "correct"
    assert grade("2, 3, 4 and 5", *expect, question="Name the first primes.").outcome == "wrong"


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ({"rows": [{"product": "Beta", "sales": 980}, {"product": "Alpha", "sales": 1250}]}, "correct"),
        ({"rows": [{"product": "Beta", "sales": 1250}, {"product": "Alpha", "sales": 980}]}, "wrong"),
        ({"requestId": 1250, "created": 1250, "answer": "It sold 980."}, "wrong"),
        ({"answer": "It sold 1250.", "latency_ms": 312, "model": "gpt-4o"}, "correct"),
    ],
)
def test_json_is_read_by_its_names(reply, outcome):
    assert grade(reply, {"number": 1250}).outcome == outcome


@pytest.mark.parametrize(
    "name", ["42c3de9d-ad9d-4236-9bf7-7cb713e34106", "s-42", NAMES.id(42), NAMES.uuid(66)]
)
def test_digits_in_an_id_never_matter(name):
    question = f"Session {name}. How many are in stock?"
    assert grade(f"In session {name}, I count 42.", {"number": 42}, question=question).outcome == "correct"
    assert grade(f"Session {name} is over.", {"number": 42}, question=question).outcome == "wrong"


def test_the_question_is_read_beside_a_long_document():
    question = f"{'Some text. ' * 50_000}What did Alpha sell?"
    assert (
        grade("Alpha sold 980 and Beta sold 1250.", {"number": 1250}, question=question).rule == "other-item"
    )
