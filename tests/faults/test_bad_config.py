import json
import signal

import pytest
import yaml

from chaos_agents.faults.config_damage import change_key
from chaos_agents.faults.interfaces import Refused
from chaos_agents.history.events import UndoFailed
from tests.support.shims import eventually


def bad_config(mode="empty", **settings):
    return {"inject": {"badConfig": {"file": "settings.yaml", "mode": mode, **settings}}}


def is_invalid(text):
    with pytest.raises(yaml.YAMLError):
        yaml.safe_load(text)
    return True


async def loads(instance, content):
    await instance.until(lambda facts: facts["config"] == content)


@pytest.mark.parametrize(
    ("fault", "is_damaged"),
    [
        (bad_config("truncated"), lambda text: text == "queue:\n  topic: "),
        (bad_config("invalid"), is_invalid),
        (bad_config("empty"), lambda text: text == ""),
        (bad_config("deleted"), lambda text: text is None),
        (bad_config("removeKey", key="queue.topic"), lambda text: text == "queue:\n  size: 3\n"),
        (
            bad_config("setKey", key="queue.topic", value="other"),
            lambda text: yaml.safe_load(text) == {"queue": {"topic": "other", "size": 3}},
        ),
    ],
    ids=["truncated", "invalid", "empty", "deleted", "removeKey", "setKey"],
)
async def test_a_watching_agent_reads_the_damage_and_then_the_original(instance, fault, is_damaged):
    await instance.start("watches")
    await instance.shim.arm(fault)
    await instance.until(lambda facts: facts["config"] != instance.settings)
    assert is_damaged((await instance.ask())["config"])
    assert (instance.folder / "source/settings.yaml").read_text() == instance.settings
    await instance.shim.undo()
    await loads(instance, instance.settings)
    assert (await instance.report()).changed
    assert b"orders" not in b"".join(instance.shim.lines)


@pytest.mark.parametrize(
    "reload", [{"signal": "SIGHUP"}, {"http": {"path": "/reload"}}], ids=["signal", "http"]
)
async def test_the_agent_is_told_to_reload_after_the_damage_and_after_the_undo(instance, reload):
    await instance.start()
    await instance.shim.arm(bad_config(reload=reload))
    await loads(instance, "")
    await instance.shim.finish()
    await loads(instance, instance.settings)
    assert (await instance.report()).changed
    assert not instance.shim.seen(UndoFailed)


async def test_the_agent_is_restarted_after_the_damage_and_after_the_undo(instance):
    await instance.start()
    for faults, content in (([bad_config(reload={"restart": {}})], ""), ([], instance.settings)):
        await instance.shim.arm(*faults)
        assert await eventually(instance.child.poll) == -signal.SIGKILL
        await instance.start()
        await loads(instance, content)
    assert (await instance.report()).changed


async def test_a_flapping_file_swaps_until_the_undo(instance):
    await instance.start()
    await instance.shim.arm(bad_config(flap="50ms", reload={"signal": "SIGHUP"}))
    for content in ("", instance.settings, ""):
        await loads(instance, content)
    await instance.shim.undo()
    await loads(instance, instance.settings)
    assert (await instance.report()).changed


@pytest.mark.parametrize("mode", ["empty", "deleted"])
async def test_damage_that_the_agent_never_read_does_not_count(instance, mode):
    await instance.start()
    await instance.shim.arm(bad_config(mode))
    await instance.shim.undo()
    report = await instance.report()
    assert not report.changed
    assert "add `reload" in report.detail


async def test_a_reload_that_fails_is_named_and_so_is_the_undo(instance):
    await instance.start()
    await instance.shim.arm(bad_config(reload={"http": {"path": "/missing"}}))
    await instance.ask()
    await instance.shim.finish()
    assert not (await instance.report()).changed
    assert [failed.detail for failed in instance.shim.seen(UndoFailed)] == [
        "settings.yaml is back, but POST /missing gave 404"
    ]


@pytest.mark.parametrize(
    ("fault", "detail"),
    [
        (bad_config(file="setings.yaml"), "settings.yaml"),
        (bad_config("removeKey", key="queue.name"), "has no key queue.name"),
        (bad_config("setKey", key="queue.topic.name", value=1), "has no key queue.topic.name"),
        (bad_config("setKey", key="queue.size", value=3), "already"),
    ],
)
async def test_damage_that_cannot_be_done_is_explained(instance, fault, detail):
    await instance.shim.arm(fault)
    report = await instance.report()
    assert not report.changed
    assert detail in report.detail


def test_keys_reach_into_json_and_lists():
    changed = change_key("a.json", b'{"servers": [{"url": "a"}, {"url": "b"}]}', "servers.1.url", "c")
    assert json.loads(changed) == {"servers": [{"url": "a"}, {"url": "c"}]}


@pytest.mark.parametrize(("file", "content"), [("a.json", b'{"on":1}'), ("a.yaml", b"'on': 1  # a comment")])
def test_setting_the_same_value_is_no_damage_whatever_the_layout(file, content):
    with pytest.raises(Refused, match="already"):
        change_key(file, content, "on", 1)
    assert b"true" in change_key(file, content, "on", True)
