"""Idempotency, versions and the task table, under concurrency and kills."""

import asyncio
import random
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from chaos_agents import kit

KEY = kit.Key("task-1", "pay")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "kit.db"


def raising(error):
    def write():
        raise error

    return write


def test_callers_at_once_write_once(path):
    writes = []

    async def write():
        writes.append(1)
        await asyncio.sleep(0.01)
        return {"receipt": 7}

    async def callers():
        with kit.Idempotency(path) as store:
            return await asyncio.gather(*(store.once(KEY, write) for _ in range(4)))

    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda _: asyncio.run(callers()), range(4)))
    assert (writes, results) == ([1], [[{"receipt": 7}] * 4] * 4)
    assert path.stat().st_mode & 0o077 == 0


async def test_an_unclear_write_is_repeated_only_on_evidence(path):
    with kit.Idempotency(path) as store:
        for number in range(3):
            with pytest.raises(TimeoutError):
                await store.once(KEY._replace(sequence=number), raising(TimeoutError))
        for _ in range(2):
            with pytest.raises(kit.InDoubt):
                await store.once(KEY, lambda: "again")
        assert await store.once(KEY, lambda: "again", look_up=lambda: "found") == "found"
        assert await store.once(KEY._replace(sequence=1), lambda: "again", look_up=lambda: None) == "again"
        assert await store.once(KEY._replace(sequence=2), lambda: "again", repeatable=True) == "again"


async def test_a_refused_write_is_free_again_and_a_key_keeps_its_arguments(path):
    with kit.Idempotency(path) as store:
        with pytest.raises(ConnectionRefusedError):
            await store.once(KEY, raising(ConnectionRefusedError), arguments=5)
        assert await store.once(KEY, lambda: None, arguments=6) is None
        assert await store.once(KEY, lambda: "again", arguments=6) is None
        with pytest.raises(kit.InDoubt, match="other arguments"):
            await store.once(KEY, print, arguments=7)
        store.forget(-1)
        assert await store.once(KEY, lambda: "new") == "new"
    assert str(kit.Key("a:b", "c")) != str(kit.Key("a", "b:c"))


def test_a_stale_write_is_refused_and_no_update_is_lost(path):
    async def add():
        with kit.Versions(path) as versions:
            for _ in range(10):
                await versions.update("count", lambda old: (old or 0) + 1, attempts=100)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: asyncio.run(add()), range(4)))
    with kit.Versions(path) as versions:
        with pytest.raises(kit.Stale, match="version 40"):
            versions.write("count", 0, 39)
        assert versions.read("count") == (40, 40)


@pytest.mark.parametrize("connections", [1, 3])
def test_concurrent_updates_all_succeed(path, connections):
    changes = []

    async def add_one(old):
        changes.append(old)
        await asyncio.sleep(0.001)
        return (old or 0) + 1

    async def add():
        with kit.Versions(path) as versions:
            return await asyncio.gather(
                *(versions.update("count", add_one) for _ in range(30 // connections))
            )

    with ThreadPoolExecutor(connections) as threads:
        counts = [
            count for each in threads.map(lambda _: asyncio.run(add()), range(connections)) for count in each
        ]
    assert (sorted(counts), len(changes)) == (list(range(1, 31)), 30)
    assert not list(path.parent.glob("*turn*"))


async def test_an_update_that_hangs_loses_its_turn_and_overwrites_nothing(path, monkeypatch):
    monkeypatch.setattr("chaos_agents.kit.versions._LONGEST_TURN_SECONDS", 0.05)
    go = asyncio.Event()

    async def late(old):
        await go.wait()
        return f"{old} then late"

    with kit.Versions(path) as versions:
        hanging = asyncio.create_task(versions.update("key", late))
        await asyncio.sleep(0)
        await asyncio.wait_for(versions.update("key", lambda _: "quick"), 10)
        go.set()
        assert await hanging == "quick then late"


def test_a_task_is_taken_from_the_dead_and_not_from_the_living(path):
    with kit.TaskTable(path) as table:
        table.add("1", "agent", "input")
        for attempt in (1, 2, 3):
            with kit.TaskTable(path) as other:
                assert other.claim("agent").attempts == attempt
                assert table.claim("agent") is None
                table.finish(kit.Outcome("1", "success"))
        assert table.claim("agent") is None
        assert (table.get("1").status, table.get("1").error) == ("manual", "its process died")
        with pytest.raises(ValueError, match="another task"):
            table.add("1", "agent", "other input")


@pytest.mark.parametrize("statement", ["CREATE TABLE mine (a)", "PRAGMA user_version = 3"])
def test_a_foreign_or_newer_file_is_left_alone(path, statement):
    if "PRAGMA" in statement:
        kit.TaskTable(path).close()
    db = sqlite3.connect(path)
    db.execute(statement)
    db.close()
    before = path.read_bytes()
    with pytest.raises(sqlite3.DatabaseError, match=r"another program|newer kit"):
        kit.TaskTable(path)
    assert path.read_bytes() == before


def killed(folder, kills, *options):
    """Two workers share the files. Each is killed at a random moment of its work, and replaced."""
    command = [sys.executable, Path(__file__).with_name("worker.py"), folder, *options]

    def lives(seed):
        chance = random.Random(seed)
        for _ in range(kills // 2):
            with subprocess.Popen(command, stdout=subprocess.PIPE) as worker:
                assert worker.stdout.readline() == b"working\n"
                time.sleep(chance.uniform(0, 0.1))
                assert worker.poll() is None
                worker.kill()

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lives, (1, 2)))
    subprocess.run([*command, "finish"], check=True, capture_output=True, timeout=120)
    ledgers = {name: folder / name for name in ("accepted", "charges", "mails")}
    with kit.TaskTable(folder / "kit.db") as table:
        return table.tasks(), {name: Counter(file.read_text().split()) for name, file in ledgers.items()}


@pytest.mark.parametrize("kills", [2, pytest.param(100, marks=pytest.mark.slow)])
def test_kills_lose_and_double_nothing(tmp_path, kills):
    tasks, ledgers = killed(tmp_path, kills)
    print(len(tasks), "tasks:", Counter((task.status, task.attempts > 1) for task in tasks))
    assert set(ledgers["accepted"]) <= {task.id for task in tasks}
    assert {*ledgers["charges"].values(), *ledgers["mails"].values()} == {1}
    for task in tasks:
        if task.status == "success":
            assert task.output == task.id and task.id in ledgers["charges"] and task.id in ledgers["mails"]
        else:
            assert task.status == "manual" and ("may" in task.error or task.error == "its process died")
    assert kills < 100 or sum(task.attempts > 1 for task in tasks) > 20, "the kills hit no work"


@pytest.mark.slow
def test_the_same_kills_double_writes_without_the_store(tmp_path):
    _, ledgers = killed(tmp_path, 40, "unguarded")
    assert max(ledgers["charges"].values()) > 1
