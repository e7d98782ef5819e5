"""Small files that stand for a great deal of work. Each must be refused before that work begins."""

import json

import pytest

from chaos_agents.base.errors import BadInput
from chaos_agents.base.lookup import search
from chaos_agents.base.regex_size import why_too_large
from chaos_agents.spec.campaign import FaultCampaign
from chaos_agents.spec.files import load_one
from tests.support.campaigns import campaign

LONG = "x" * 400_000
NESTED = "(((a{1000}){1000}){1000}){1000}"
ASKING = {"request": {"body": "$(city)"}, "expect": [{"contains": "$(city)"}], "cases": None}


def refusal(folder, task, raw=""):
    """`raw` is YAML that takes the place of the text RAW."""
    (folder / "c.yaml").write_text(json.dumps(campaign(task=task)).replace('"RAW"', raw))
    with pytest.raises(BadInput) as caught:
        load_one(folder / "c.yaml", FaultCampaign)
    assert len(str(caught.value)) < 1000
    return str(caught.value)


@pytest.mark.parametrize(
    "raw",
    [
        f"[&a {LONG}{', *a' * 20_000}]",
        f"[&a {{? {LONG} : 1}}{', *a' * 20_000}]",
        f"[&a {{b: {LONG}}}{', {<<: *a}' * 20_000}]",
    ],
    ids=["value", "key", "merge"],
)
def test_a_long_text_that_aliases_repeat(tmp_path, raw):
    assert "aliases expanded it is larger than 1 MiB" in refusal(tmp_path, {"request": {"json": "RAW"}}, raw)


@pytest.mark.parametrize(
    ("uses", "cases", "message"),
    [
        (20_000, [{"city": LONG}], "use at most 2,000"),
        (1000, [{"city": LONG}], "repeat long values less"),
        (1000, [{"city": "a"}] * 1000, "use fewer of either"),
    ],
    ids=["uses", "size", "product"],
)
def test_a_value_that_placeholders_repeat(tmp_path, uses, cases, message):
    task = ASKING | {"expect": [{"equals": "$(city)" * uses}]}
    assert message in refusal(tmp_path, task | {"cases": cases})
    (tmp_path / "cases.json").write_text(json.dumps(cases))
    assert message in refusal(tmp_path, task | {"casesFrom": {"file": "cases.json"}})


@pytest.mark.parametrize(
    ("expected", "message"),
    [
        ({"regex": NESTED}, "lower their counts"),
        ({"regex": "a{$(city)}"}, "lower their counts"),
        ({"regex": "(" * 500 + ")" * 500}, "flatten it"),
        ({"regex": "(?a)(?u)a"}, "no regular expression"),
        ({"at": f"$[?match(@, '{NESTED}')]", "equals": 1}, "lower their counts"),
        ({"at": "$[?@ =~ /a{1}{2}(/]", "equals": 1}, "simplify it"),
    ],
)
def test_a_regex_that_cannot_be_compiled(tmp_path, expected, message):
    assert message in refusal(tmp_path, ASKING | {"expect": [expected], "cases": [{"city": 10**9}]})


@pytest.mark.parametrize(
    "pattern",
    [
        "a{1000000}",
        "(a{1000,}){1000,}",
        "(" * 30 + "a" + ")+" * 30,
        "(?x)(a{1 000} #(\n){1#\n000}",
        "(a{1000}(?#()){1000}",
        "(a{1000}[(]){1000}",
        r"(a{1000}\(){1000}",
        r"(?fi)[\x00-\uffff]{10000}",
    ],
)
def test_every_way_to_multiply_repeats_is_seen(pattern):
    assert why_too_large(pattern)
    with pytest.raises(TimeoutError):
        search(pattern, "a")


@pytest.mark.parametrize(
    "pattern",
    [
        r"(\d{1,3}\.){3}\d{1,3}",
        r"(.{0,5000}){0,5000}",
        r"(\w+ )+" * 40,
        "[a-f]{64}" * 50,
        r"(?x) (\d+ ,)+ \d{4}",
    ],
)
def test_ordinary_repeats_are_taken(pattern):
    assert not why_too_large(pattern)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("city" + ",c" * 200_000 + "\na" * 100_000, "200,001 cells; keep at most 16,384"),
        ("city" + ",c" * 16_000 + "\na" * 400_000, "more than 5,000 cases"),
        ("city,b\n" + "a,b\n" * 60 + "a," * 200_000, "more cells than the header"),
    ],
    ids=["columns", "rows", "one row"],
)
def test_a_table_that_is_too_large(tmp_path, content, message):
    (tmp_path / "cases.csv").write_text(content)
    assert message in refusal(tmp_path, ASKING | {"casesFrom": {"file": "cases.csv"}})
