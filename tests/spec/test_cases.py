"""Files of cases, as people and spreadsheets save them."""

import pytest

from chaos_agents.base.errors import BadInput
from chaos_agents.spec.campaign import FaultCampaign
from chaos_agents.spec.files import load_one, load_together
from tests.support.campaigns import ROOT, campaign, write

ASKING = {"request": {"json": {"question": "Sales in $(city)?"}}, "expect": [{"number": "$(sales)"}]}
CASES = [{"city": "São Paulo, SP", "sales": 1250}, {"city": "Oslo", "sales": -4.4}]
OBJECTS = '{"city": "São Paulo, SP", "sales": 1250, "note": 1}', '{"city": "Oslo", "sales": -4.4}'


@pytest.fixture
def read(tmp_path):
    def read(name, content, task=ASKING, **settings):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        written = campaign(task=task | {"cases": None, "casesFrom": {"file": name, **settings}})
        (loaded,) = load_one(write(tmp_path / "campaign.yaml", written), FaultCampaign).spec.load.tasks
        assert loaded.cases_from is None
        return loaded.cases

    return read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.csv", 'city,sales\n"São Paulo, SP",1250\nOslo,-4.4'),
        ("EXCEL.CSV", "\ufeffsep=;\r\nCity;Sales;\r\nSão Paulo, SP;1.250;\r\n;;\r\nOslo;-4,4;\r\n"),
        ("titled.csv", 'Our sales, by city\n\nsales,note,city\n"1,250",a,"São Paulo, SP"\n\n-4.4,,Oslo\n'),
        ("pasted.tsv", " city \t sales\rSão Paulo, SP\t€1\xa0250.0\rOslo\t\u22124.4\r"),
        ("joined.csv", "city|sales\nSão Paulo, SP|1250\ncity|sales\nOslo|-4.4\n"),
        ("lines.jsonl", "\ufeff{}\r\n\r\n{}\r\n".format(*OBJECTS)),
        ("list.jsonl", "[{},\n{}]".format(*OBJECTS)),
        ("list.json", "[\n{},\n{}\n]\n".format(*OBJECTS)),
        ("list.yaml", "- {}\n- {}\n".format(*OBJECTS)),
        ("held.yml", "cases:\n  - city: São Paulo, SP\n    sales: 1250\n  - {city: Oslo, sales: -4.4}\n"),
    ],
)
def test_every_way_of_saving_gives_the_same_cases(read, name, content):
    assert read(name, content) == CASES


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "city;sales\nOslo;1.250\n", r"a.csv:2: .* 1.25 or 1250; set casesFrom.decimal"),
        ("a.csv", "city;sales\nOslo;1.5\nBern;1,5\n", r"a.csv:3: 1.5 on line 2 has a decimal point"),
        ("a.csv", "city,sales\nOslo,1,250\n", r"a.csv:2: .* more cells than the header"),
        ("a.csv", "city,sales\nOslo,12%\n", r"a.csv:2: sales is '12%', which is no number"),
        ("a.csv", "city,sales\nOslo,1\n,1\n", r"a.csv:3: city is empty; .* a total"),
        ("a.csv", "city,sales\nOslo,1\nBern,2\nTotal,3\n", r"a.csv:4: 'Total' sums up the sales .* remove"),
        ("a.csv", "city;sales\nSumme;3,5\nOslo;1,5\nBern;2\n", r"a.csv:2: 'Summe' sums up"),
        ("a.csv", "city,sales\nOslo,1\nBern,2\nNorth total,3\nRome,5\n", r"a.csv:4: 'North total' sums up"),
        ("a.csv", 'city,sales\n"Oslo,1\nBern,2\n', r"a.csv:2: .* close its quotes"),
        ("a.csv", "cty,sales\nOslo,1\n", r"a.csv:1: .*\$\(city\).* did you mean cty\?"),
        ("a.csv", "city,sales,sales\nOslo,1,2\n", r"a.csv:1: two columns are named sales"),
        ("a.csv", "city,sales\n", r"a.csv: it holds no cases"),
        ("a.csv", "city,sales\nKöln,1\n".encode("cp1252"), r"a.csv:2: it is not UTF-8"),
        pytest.param("a.csv", "city,sales\n" + "a,1\n" * 5001, r"keep at most 5,000", id="many"),
        pytest.param("a.csv", "x" * (2**20 + 1), r"larger than 1 MiB", id="large"),
        ("a.xlsx", "PK", r"a.xlsx: .* save it as .csv"),
        ("a.jsonl", f'{OBJECTS[1]}\n\n{{"city": "Bern"}}', r"a.jsonl:3: .*\$\(sales\), which this case"),
        ("a.jsonl", f"{OBJECTS[1]}\n// more\n", r"a.jsonl:2: .* no comment"),
        ("a.jsonl", '{"city": "Oslo", "sales": NaN}', r"a.jsonl:1: .* no finite number"),
        ("a.jsonl", '{"city": "Oslo", "sales": "n/a"}', r"a.jsonl:1: sales: `number` gets 'n/a'"),
        ("a.json", f"[{OBJECTS[1]},", r"a.json:1: .* close it with \]"),
        ("a.yaml", "- {city: Oslo, sales: 1}\n- {city: NO, sales: 2}", r'a.yaml:2: .* write "NO"'),
        ("a.yaml", "city: Oslo\nsales: 1\n", r"a.yaml:1: write a list of cases"),
    ],
)
def test_what_is_unclear_is_refused_by_line_with_the_fix(read, name, content, message):
    with pytest.raises(BadInput, match=message):
        read(name, content)


@pytest.mark.parametrize(("decimal", "sales"), [("point", 1.25), ("comma", 1250)])
def test_the_decimal_mark_can_be_stated(read, decimal, sales):
    assert read("a.csv", "city;sales\nOslo;1.250\n", decimal=decimal) == [{"city": "Oslo", "sales": sales}]


def test_a_column_is_typed_only_where_it_fills_a_json_value_and_would_survive(read):
    body = {name: f"$({name})" for name in ("units", "rush", "zip", "shop")} | {"note": "at $(price)"}
    task = {"request": {"json": body}, "expect": [{"contains": "ok"}]}
    cases = read("a.csv", "units,rush,zip,shop,price\n3,TRUE,01234,17,1.50\n", task, text=["shop"])
    assert cases == [{"units": 3, "rush": True, "zip": "01234", "shop": "17", "price": "1.50"}]


def test_a_setting_for_tables_is_refused_for_other_files(read):
    with pytest.raises(BadInput, match="are for CSV files"):
        read("a.jsonl", OBJECTS[0], decimal="comma")


@pytest.mark.parametrize(
    ("source", "fix"),
    [
        ({"file": "gone.csv"}, "a path from the folder of"),
        ({"configMap": {"name": "cases", "key": "a.csv"}}, "add casesFrom.file for local runs"),
    ],
)
def test_a_local_run_needs_the_file(tmp_path, source, fix):
    path = write(tmp_path / "campaign.yaml", campaign(task={"cases": None, "casesFrom": source}))
    with pytest.raises(BadInput, match=fix):
        load_together(path, ROOT / "chaos_agents/demo/fragile.yaml")


def test_a_case_that_is_only_named_like_a_total_or_only_equal_to_one_stays(read):
    assert len(read("a.csv", "city,sales\nOslo,1\nBern,2\nRome,3\nTotal Energies,40\n")) == 4
