"""For each part of the kit, a campaign that fails without it and passes with it."""

from pathlib import Path

import pytest

from tests.matrix import defects
from tests.matrix.defects import BLIP, KILL, ORDERS, OUTAGE, SLOW_TOOL, STALL, WRITE_LOST, fault, step
from tests.support.campaigns import campaign

pytestmark = pytest.mark.slow

ONE_ORDER = {"effects": {"rules": [{"name": "order", "match": {"route": "store", "path": "/orders"}}]}}
IN_THE_STORE = {"name": "orders", "service": {"name": "backend"}, "path": "/state", "ids": "$.orders"}
ALL_BOOKED = {"reconcile": {"wait": "6s", "rules": [IN_THE_STORE]}}
COUNTED = {"reconcile": {"rules": [{"name": "count", "path": "/count", "counter": "$.count"}]}}
SUBSCRIPTIONS = {"leaks": {"gauges": [{"name": "open_subscriptions"}]}}
TWICE = step("twice", fault("duplicate", {"route": "inbound"}))
BUSY = step("busy", fault("delay", {"route": "tool"}, duration="500ms"), tasks=20)
SLOWER = step("slower", fault("delay", {"route": "tool"}, duration="100ms"))
ROLLOUT = step("rollout", fault("retire"), tasks=20)
HALF_A_FILE = step("half-a-file", fault("badConfig", file="settings.json", mode="truncated"))
NO_SKILLS = step("no-skills", fault("badConfig", file="settings.json", mode="removeKey", key="skills"))

# Each with its agent in shop.py, the step, more checks, and the check that fails without it.
PARTS = {
    "Hardened": ("hardened", BLIP, {}, "answers"),
    "Idempotency": ("idempotency", TWICE, ONE_ORDER, "effects"),
    "TaskTable": ("task_table", KILL, ALL_BOOKED, "reconcile"),
    "Lifecycle": ("retirement", ROLLOUT, ALL_BOOKED, "reconcile"),
    "Versions": ("versions", SLOWER, COUNTED, "reconcile"),
    "Reconciler": ("reconciler", WRITE_LOST, ALL_BOOKED, "reconcile"),
    "Pool": ("pool", SLOW_TOOL, {}, "isolation"),
    "Intake": ("intake", BUSY, {}, "hangs"),
    "Breaker": ("breaker", STALL | {"tasks": 20}, {}, "hangs"),
    "Tracker": ("tracking", OUTAGE, SUBSCRIPTIONS, "leaks"),
    "LiveConfig": ("live_config", HALF_A_FILE, {}, "ghosts"),
    "Health": ("health", NO_SKILLS, {}, "ghosts"),
}


@pytest.mark.parametrize("part", PARTS)
def test_a_campaign_fails_without_the_part_and_its_remedy_names_it(tmp_path, part):
    name, trouble, checks, check = PARTS[part]
    target = {"selector": {"matchLabels": {"app": "shop"}}, "service": {"name": "agent"}}
    load = {"rate": 20, "deadline": "4s", "tasks": ORDERS}
    plan = campaign(target=target, load=load, steps=[trouble], checks=checks)

    def run(folder, **variables):
        local = defects.agents(replicas=1)
        local["processes"][0]["command"][1] = str(Path(__file__).with_name("shop.py"))
        local["processes"][0]["env"] |= {"PART": name, **variables}
        folder.mkdir()
        return defects.run(folder, plan, local)

    without = run(tmp_path / "without", WITHOUT="yes")
    assert {failed for failed, _ in without.failures()} == {check}, without.output
    assert f"kit.{part}" in str([point["remedy"] for point in without.result["analysis"]["weakPoints"]])
    sound = run(tmp_path / "with")
    assert sound.code == 0, sound.output
    if part == "Hardened":
        _, blip = sound.result["analysis"]["repairs"]
        assert (blip["tasks"], blip["firstPass"], blip["afterRepair"], blip["used"]) == (
            12,
            0,
            1,
            {"retry": 12},
        )
        assert "after repair" in (sound.folder / "report.html").read_text()
