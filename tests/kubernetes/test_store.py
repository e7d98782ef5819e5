"""The operator's store of runs, on a real folder."""

import time

import pytest

from chaos_agents.base.errors import BadInput
from chaos_agents.operator.run_access import corrections
from chaos_agents.operator.store import NoRoom, RunStore
from chaos_agents.spec.status import CampaignStatus
from chaos_agents.stages.kubernetes.manifests import Owner

HISTORY = "history.jsonl"


@pytest.fixture
def store(tmp_path):
    return RunStore(tmp_path, "secret", quota=100)


def opened(store, namespace, key):
    return store.open_run(Owner(namespace, key, key), key)


def keep(store, namespace, key, size):
    with opened(store, namespace, key) as run:
        run.append(HISTORY, 0, b"x" * size)
    return run


async def pieces(*chunks):
    for chunk in chunks:
        if isinstance(chunk, Exception):
            raise chunk
        yield chunk


def test_a_run_makes_room_among_the_oldest_of_its_own_namespace(store):
    for namespace, key in (("b", "theirs"), ("a", "first"), ("a", "second")):
        keep(store, namespace, key, 40)
    assert keep(store, "a", "third", 50).stop_cause == ""
    assert (store.stored(), store.bytes_by_namespace()) == ({"theirs", "second", "third"}, {"a": 90, "b": 40})
    assert ("had to make room" in store.why_gone("first"), store.why_gone("second")) == (True, None)


def test_the_largest_run_of_a_full_namespace_is_stopped_and_kept(store):
    with opened(store, "a", "large") as large, opened(store, "a", "small") as small:
        large.append(HISTORY, 0, b"x" * 95)
        small.append(HISTORY, 0, b"x" * 10)
        assert ("fill their quota" in large.stop_cause, small.stop_cause) == (True, "")
        assert large.append(HISTORY, 95, b"the end") == 102
    assert (keep(store, "b", "theirs", 100).stop_cause, store.stored()) == ("", {"large", "small", "theirs"})


async def test_a_writer_that_does_not_stop_is_refused(store):
    with opened(store, "a", "run") as run:
        run.append(HISTORY, 0, b"x" * 150)
        with pytest.raises(NoRoom, match="fill their quota"):
            run.append(HISTORY, 150, b"x" * 60)
        with pytest.raises(NoRoom):
            await run.replace("report.html", pieces(b"x" * 30, b"x" * 30))
    with pytest.raises(NoRoom, match="closed"):
        run.append(HISTORY, 150, b"x")
    assert store.bytes_by_namespace() == {"a": 150}


def test_a_chunk_that_is_repeated_or_comes_after_a_gap_does_no_damage(store):
    with opened(store, "a", "run") as run:
        sizes = [run.append(HISTORY, *each) for each in ((0, b"abc"), (0, b"abc"), (2, b"cde"), (9, b"z"))]
    assert (sizes, (store.folder("run") / HISTORY).read_text()) == ([3, 3, 5, 5], "abcde")


async def test_a_file_is_replaced_whole_or_not_at_all_and_counts_once(store):
    keep(store, "a", "earlier", 40)
    with opened(store, "a", "run") as run:
        run.append(HISTORY, 0, b"x" * 50)
        with pytest.raises(ConnectionError):
            await run.replace(HISTORY, pieces(b"half", ConnectionError()))
        assert [path.read_text() for path in store.folder("run").iterdir()] == ["x" * 50]
        await run.replace(HISTORY, pieces(b"y" * 30, b"y" * 30))
    assert ((store.folder("run") / HISTORY).read_text(), store.stored()) == ("y" * 60, {"earlier", "run"})


@pytest.mark.parametrize("name", ["", "..", "../other", "a/b", ".hidden", "x\n", "x" * 300])
def test_only_a_plain_file_name_is_taken(store, name):
    with opened(store, "a", "run") as run, pytest.raises(BadInput, match="no plain file name"):
        run.append(name, 0, b"x")


def test_the_runs_on_a_volume_count_after_a_restart_and_expire(store, tmp_path):
    keep(store, "a", "run", 40)
    later = RunStore(tmp_path, "secret", quota=100)
    later.adopt([Owner("a", "run", "run")])
    later.expire(time.time() - 60)
    assert later.bytes_by_namespace() == {"a": 40}
    later.expire(time.time() + 60)
    assert (later.stored(), "runs.keepDays" in later.why_gone("run")) == (set(), True)


def test_a_status_is_told_of_a_lost_run_and_gets_the_token_of_a_new_installation(store):
    def access(key, **more):
        return {"proxy": "/", "token": store.token(key), **more}

    with store.open_run(Owner("a", "name", "uid"), "uid_3") as run:
        run.append(HISTORY, 0, b"x")
    history = [
        {"number": 2, "phase": "Completed", "run": access("uid_2")},
        {"number": 1, "phase": "Completed", "run": access("uid", removed="It is known.")},
    ]
    latest = {"phase": "Completed", "number": 3, "run": {"proxy": "/", "token": "earlier"}}
    status = CampaignStatus.model_validate(latest | {"history": history})
    renewed, lost = corrections("uid", status, store, "/")
    assert (renewed.path, renewed.true.written()) == ("/status/run", access("uid_3"))
    assert (lost.path, "It was lost" in lost.true.removed) == ("/status/history/0/run", True)
