"""In a long step the engine keeps few tasks, and steers as it would with all of them."""

import pytest

from chaos_agents.engine import live_record
from chaos_agents.engine.live_record import LiveRecord
from chaos_agents.evidence.comparison import comparisons
from chaos_agents.evidence.facts import size_of
from chaos_agents.history import events as e
from chaos_agents.history.file import HISTORY, read_history
from tests.support.histories import History, on_calls
from tests.support.simulation import Agent, fault, step

SLOW = {"rate": 2}
AGENTS = {
    "noisy": Agent(0.05, spoils=0.08, replicas=2),
    "untied": Agent(0.02, spoils=0.1, is_tied=False),
    "leaking": Agent(holds=lambda _, touched: {"descriptors": 8 + touched}),
    "with sessions": Agent(spoils=0.1, harm="error", has_sessions=True),
}


def live(events):
    start, *rest = events
    record = LiveRecord(start)
    for event in rest:
        record.add(event)
    return record


def steering(done):
    """What the engine sent, and what came of it."""
    tasks = [(t.number, t.sent.cycle, t.sent.purpose, t.sent.resumes) for t in done.record.tasks.values()]
    return tasks, done.codes()


def figures(record):
    found = comparisons(record, record.steps["s"])
    return [(c.group, c.measure, c.state, size_of(c.tasks), c.exposed, c.control, c.margin) for c in found]


@pytest.mark.parametrize("name", AGENTS)
def test_merging_old_tasks_changes_nothing_that_the_engine_sends(run, monkeypatch, tmp_path, name):
    def soak():
        plan = step("s", fault(probability=0.3), tasks=150, repeat=2)
        return run(AGENTS[name], plan, load=SLOW, limits={"extraTasks": 200})

    monkeypatch.setattr(live_record, "LATEST_TASKS", 10_000)
    whole = soak()
    monkeypatch.setattr(live_record, "LATEST_TASKS", 16)
    assert steering(soak()) == steering(whole)
    merged = live(read_history(tmp_path / "0" / HISTORY))
    assert len(merged.tasks) < 0.6 * merged.tasks_sent == 0.6 * size_of(merged.tasks.values())
    assert figures(merged) == figures(whole.record)


@pytest.mark.parametrize("task_of_call", [lambda task: task, lambda _: None])
def test_the_record_does_not_grow_with_a_step(task_of_call):
    history = History().step("s", on_calls())
    for number in range(3000):
        task = history.task("error" if number % 3 else "correct")
        history.call(task_of_call(task), at=float(task), fault="boom" if number % 3 else None)
    record = live(history.events())
    kept = record.steps["s"]
    assert size_of(kept.load) == 3000 and not kept.calls
    assert max(map(len, (record.tasks, kept.tasks, kept.load, kept.cycles[0].untied))) < 600


def test_a_write_for_a_merged_task_lengthens_the_wait_for_writes():
    history = History().step("s", on_calls())
    first, *_, last = history.tasks(*["correct"] * 600)
    history.from_shim(e.Call, route="db", method="POST", path="/", seconds=0.1, task=first, at=float(last))
    assert live(history.events()).write_lag == 0
    history.call(first, at=float(last), effects={"order": ""})
    record = live(history.events())
    assert record.was_merged(first) and not record.was_merged(last + 1) and record.write_lag > 256
