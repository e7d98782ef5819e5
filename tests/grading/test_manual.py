import re

import pytest
import yaml

from tests.grading.answers import grade
from tests.support.campaigns import ROOT

PAGE = (ROOT / "docs/grading.md").read_text()
TABLES = re.findall(r'For "(.+?)" and `(\{.+?\})`:\n\n.*\n.*\n((?:\|.*\n)+)', PAGE)
ROWS = [
    (question, yaml.safe_load(expected), *row)
    for question, expected, table in TABLES
    for row in re.findall(r"\| `(.+?)` \| (\w+)(?:, `(.+?)`)? \|", table)
]


@pytest.mark.parametrize(("question", "expected", "answer", "outcome", "rule"), ROWS)
def test_each_example_gets_the_grade_that_the_manual_gives(question, expected, answer, outcome, rule):
    given = grade(answer, expected, question=question)
    assert (given.outcome, given.rule) == (outcome, rule)


def test_the_manual_lists_every_rule_and_has_examples():
    source = "".join(path.read_text() for path in (ROOT / "chaos_agents/grading").glob("*.py"))
    rules = set(re.findall(r'\b(?:wrong|error|ungraded)\(\s*"([a-z-]+)"', source))
    assert len(TABLES) == 2 and len(rules) > 15
    assert not {rule for rule in rules if f"`{rule}`" not in PAGE}
