import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chaos_agents.base.durations import format_duration, parse_duration
from chaos_agents.base.identity import TaskNames
from chaos_agents.base.lookup import select
from chaos_agents.base.substitution import fill, fill_text

seeded = settings(derandomize=True, deadline=None)


@pytest.mark.parametrize(("text", "seconds"), [("300ms", 0.3), ("1m30s", 90), ("1.5h", 5400), ("0s", 0)])
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["3", "-1s", "3 s", "PT3S", "25h", "3s\n", 3])
def test_bad_durations(text):
    with pytest.raises(ValueError, match=r"unit|24h"):
        parse_duration(text)


@given(st.integers(0, 24 * 3600 * 1000))
@seeded
def test_a_duration_survives_being_written(milliseconds):
    assert parse_duration(format_duration(milliseconds / 1000)) == pytest.approx(milliseconds / 1000)


def test_a_whole_placeholder_keeps_its_type():
    assert fill({"a": ["$(n)", "$(n) units", "$$(n)"]}, {"n": 5}) == {"a": [5, "5 units", "$(n)"]}


@given(st.text())
@seeded
def test_a_value_is_never_searched_for_placeholders(text):
    assert fill_text("<$(a)>", {"a": f"$(b){text}", "b": "no"}) == f"<$(b){text}>"


@given(st.integers(0, 9_999_999))
@seeded
def test_every_name_of_a_task_leads_back_to_it_in_its_own_run_only(number):
    names, others = TaskNames("abcdefgh"), TaskNames("hgfedcba")
    for name in (names.id(number), names.marker(number).upper(), names.uuid(number)):
        assert (names.tasks_in(f"about {name}."), others.tasks_in(name)) == ({number}, set())
    traceparent = names.traceparent(number)
    assert (names.from_traceparent(traceparent), others.from_traceparent(traceparent)) == (number, None)
    assert names.marker(number).isalpha()
    assert uuid.UUID(names.uuid(number)).version == 4


@pytest.mark.parametrize(
    "document", [{"a": {"b": 0}}, {"a": {"b": None}}, {"a": [{"b": 1}]}, {"a": "b"}, [], "a"]
)
def test_the_quick_way_through_plain_paths_agrees_with_the_library(document):
    assert select("$.a.b", document) == select("$['a']['b']", document)
