"""Credentials that their place in a list, a command or a query gives away."""

import json

import pytest

from chaos_agents.base.scrubber import Scrubber


def scrubbed(data):
    texts = [repr(data), json.dumps(data), json.dumps(data, indent=2), json.dumps(json.dumps(data))]
    scrubber = Scrubber()
    scrubber.learn_data(data)
    return [*((text, Scrubber().scrub(text)) for text in texts), (str(data), str(scrubber.scrub_data(data)))]


@pytest.mark.parametrize(
    "data",
    [
        [("X-Api-Key", "Zq6hiddenAA")],
        [["Accept", "*/*"], ["password", "hidden"]],
        ["Authorization", "Bearer Zq6hiddenAA"],
        {"header": ["token", "Zq6hiddenAA81"]},
        ("password", "hidden2"),
        {"headers": [{"name": "X-Api-Key", "value": "Zq6hiddenAA"}]},
        ["mysql", "--password", "hidden", "shop"],
        "mysql --password Zq6hiddenAA shop",
        "mysql --password 'well hidden' shop",
        {"api_keys": ["Zq6hiddenAA", "Zq7hiddenAA"]},
        {"Authorization": ["Bearer Zq6hiddenAA"]},
        "https://h/x?key=Zq18hiddenAA",
    ],
    ids=str,
)
def test_it_is_masked(data):
    for _, after in scrubbed(data):
        assert "hidden" not in after


@pytest.mark.parametrize(
    "data",
    [
        {"key": "todo"},
        {"login": "nosecret", "pin_code": "ordinary"},
        {"topic": "password", "order_id": "A17", "value": "12 euros"},
        {"topic": "password", "value": "invoice2024"},
        {"name": "max_tokens", "value": "invoice2024"},
        {"tags": ["token", "invoice2024"]},
        {"tags": ["password", "invoice2024"]},
        [["key", "Zq18orderAA1"]],
        ["psql", "--no-password", "shop2024"],
        ["mysql", "--password", "--host", "db"],
        ["docker", "login", "--password-stdin", "registry.test"],
        ["run", "--max-tokens", "1024", "--password-file", "/run/pw1"],
        "--password is required",
        {"tokens": ["Hello", "world123abc"], "keys": ["order2024abc"]},
        "https://h/x?key=todo&key=order-2024-0017&key=customer12345&key=reports/Q1Summary2024.pdf",
    ],
    ids=str,
)
def test_ordinary_data_stays(data):
    for before, after in scrubbed(data):
        assert after == before


def test_a_list_of_fields_is_no_pair():
    for before, after in scrubbed({"required": ["password", "email"]}):
        assert after == before
