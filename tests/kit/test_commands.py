"""The commands that tend the manual queue, on a table that an agent has filled."""

import json
import subprocess
import sys

import pytest

from chaos_agents import kit
from tests.support.campaigns import campaign, chaos_agents, write


@pytest.fixture
async def shop(tmp_path):
    async def price(task):
        if task["item"] not in prices:
            raise kit.Untrusted(f"no price for '{task['item']}'\x1b[2J")
        return prices[task["item"]]

    def tend(*arguments, code=0, file="shop.db"):
        command = [sys.executable, "-m", "chaos_agents.kit", tmp_path / file, *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        assert (done.returncode, "\x1b" in done.stdout, "Traceback" in done.stderr) == (code, False, False)
        return done.stderr if code else list(map(json.loads, done.stdout.splitlines()))

    prices = {"lamp": 42}
    with kit.TaskTable(tmp_path / "shop.db") as table:
        agent = kit.Hardened(price, table=table)
        for item in ("lamp", "desk", "sofa"):
            await agent({"item": item}, item)
        yield tend, agent, prices
        agent.close()


async def test_the_queue_is_listed_retried_and_resolved(shop):
    tend, agent, prices = shop
    assert [task["id"] for task in tend("list")] == ["desk", "sofa"]
    assert [failure["tasks"] for failure in tend("failures")] == [2]
    prices["desk"] = 170
    tend("retry", "desk")
    tend("resolve", "sofa", "655", "--json")
    await agent.resume()
    assert [task["output"] for task in tend("list", "--status", "success")] == [42, 170, 655]
    assert (tend("list"), tend("figures")[0]["hand_over"]) == ([], 1 / 3)


async def test_exported_failures_are_cases_of_a_campaign(shop, tmp_path):
    tend, *_ = shop
    tend("resolve", "desk", "170")
    tend("resolve", "sofa", "655")
    cases = tend("export")
    assert cases == [{"item": "desk", "expected": "170"}, {"item": "sofa", "expected": "655"}]
    (tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    task = {
        "name": "again",
        "request": {"json": {"item": "$(item)"}},
        "expect": [{"contains": "$(expected)"}],
    }
    plan = campaign(load={"tasks": [task | {"casesFrom": {"file": "cases.jsonl"}}]})
    assert chaos_agents("validate", write(tmp_path / "c.yaml", plan)).returncode == 0


async def test_mistakes_are_named(shop, tmp_path):
    tend, *_ = shop
    (tmp_path / "notes.txt").write_text("not a database, and long enough to have a header " * 9)
    assert "there is no such file" in tend("list", code=2, file="typo.db")
    assert "not a database" in tend("list", code=2, file="notes.txt")
    assert "the status of lamp is success" in tend("retry", "lamp", code=2)
    assert "leave out --json" in tend("resolve", "desk", "{", "--json", code=2)
