"""A record that is read from a file leaves the tasks' texts there."""

import tracemalloc

import pytest

from chaos_agents.checks.judge import judge
from chaos_agents.evidence.record import Record
from chaos_agents.history import events as e
from chaos_agents.history.file import encode
from tests.support.histories import NAMES, History, on_calls

LONG = "lorem ipsum " * 5000


@pytest.fixture
def stored(tmp_path):
    def store(events):
        (path := tmp_path / "history").write_bytes(b"".join(map(encode, events)))
        return path

    return store


def wordy(tasks, outcome="wrong"):
    history = History().step("s", on_calls())
    for number in range(1, tasks + 1):
        reply = {"body": f"{NAMES.marker(2)} {LONG}"}
        history.call(history.task(outcome, body=f"{NAMES.marker(number)} {LONG}", reply=reply), fault="boom")
    return history


def test_it_holds_less_than_a_tenth_of_them(stored):
    path = stored(wordy(100, "error").events())
    tracemalloc.start()
    try:
        record = Record.read(path)
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert len(record.tasks) == 101 and held < path.stat().st_size / 10


def test_it_is_judged_the_same_even_once_the_file_is_replaced(stored, tmp_path):
    history = wordy(3)
    record = Record.read(path := stored(history.events()))
    (tmp_path / "other").touch()
    (tmp_path / "other").replace(path)
    result = judge(record)
    assert result == judge(Record.of(history.events()))
    assert {each.code: each.tasks for each in result.findings} == {
        "answers.wrong": [1, 2, 3],
        "isolation.answer": [1, 3],
    }


def test_a_task_that_ends_twice_has_its_last_reply(stored):
    history = History()
    history.add(e.TaskEnded(0, 0.1, 200, "41"))
    record = Record.read(stored(history.events()))
    assert (record.texts_of(record.tasks[0])[1].body, record.grade(record.tasks[0]).outcome) == (
        "41",
        "wrong",
    )
