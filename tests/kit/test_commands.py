"""The commands that tend the manual queue, on a table that an agent has filled."""

import json
import re
import shlex
import subprocess
import sys

import pytest

from chaos_agents import kit
from chaos_agents.kit.__main__ import main
from tests.kit.checkout import checkout, order
from tests.kit.scripts import run, script
from tests.support.campaigns import ROOT, campaign, chaos_agents, write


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


@pytest.mark.system
async def test_a_task_in_doubt_is_settled_before_it_is_retried(shop, tmp_path):
    tend, *_ = shop
    pay = script(TimeoutError())
    with kit.TaskTable(tmp_path / "shop.db") as table:
        await run(lambda: kit.tool(name="pay")(pay)(euros=5), table)
        assert "may have taken effect" in tend("retry", "task", code=2)
        task, write = tend("show", "task")
        assert (task["status"], write["state"], write["arguments"]) == ("manual", "in doubt", '{"euros": 5}')
        assert f"it has: {write['name']}" in tend("settle", "task", "pay", "--not-made", code=2)
        assert "is no JSON" in tend("settle", "task", write["name"], "--made", "paid", code=2)
        tend("settle", "task", write["name"], "--made", '"paid"')
        tend("retry", "task")
        outcome, _, _ = await run(lambda: kit.tool(name="pay")(pay)(euros=5), table)
    assert (outcome.output, len(pay.calls)) == ("paid", 1)


async def test_the_manuals_commands_empty_a_queue_of_tasks_in_doubt(tmp_path, monkeypatch):
    ids, made = ("order-7", "order-8", "order-9"), []
    monkeypatch.chdir(tmp_path)
    with kit.TaskTable("tasks.db") as table:
        troubles = dict.fromkeys(ids, ("raises", "in charge"))
        agent = kit.Hardened(checkout(made, troubles), table=table)
        for id in ids:
            await agent(order(id), id)
        troubles.clear()
        for line in re.findall(
            r"^python -m (chaos_agents.kit [^>\n]*)", (ROOT / "docs/kit.md").read_text(), re.M
        ):
            monkeypatch.setattr(sys, "argv", shlex.split(line, comments=True))
            main()
        await agent.resume()
        agent.close()
        assert [task.output for task in table.tasks("success")] == ["25.00", "25.00", "170 euros"]
    assert [write[0] for write in made if write[1] == "charge"] == [*ids, "order-8"]


async def test_no_credential_reaches_events_errors_or_what_is_printed(shop, tmp_path):
    tend, *_ = shop
    key, events = "sk-proj-" + "Zq7x" * 12, []
    input = {
        "item": "vase",
        "headers": {"Authorization": "Bearer Zq7x.in.the.input"},
        "pin_password": "Zq7x by name",
    }

    @kit.tool()
    async def log_in(password: str, refreshToken: str):
        raise ConnectionError(f"Incorrect key {key} for {password}, {refreshToken} and Zq7x by name")

    async def agent(_):
        await log_in("correct horse battery staple", "Zq7x-refreshing")

    with kit.TaskTable(tmp_path / "shop.db") as table:
        hardened = kit.Hardened(
            agent, kit.Policy(sinks=[events.append]), table=table, goal=lambda _: "Log in."
        )
        outcome = await hardened(input, "task")
        hardened.close()
        stored = [table.get("task").error, table.get("task").history, table.writes("task")]
    printed = [tend("export"), tend("list"), tend("show", "task"), tend("failures")]
    assert "Incorrect key" in outcome.error and printed[0][-1]["item"] == "vase"
    assert not re.findall("Zq7x|horse|staple", str([events, outcome.error, stored, printed]))


async def test_mistakes_are_named(shop, tmp_path):
    tend, *_ = shop
    (tmp_path / "notes.txt").write_text("not a database, and long enough to have a header " * 9)
    assert "there is no such file" in tend("list", code=2, file="typo.db")
    assert "not a database" in tend("list", code=2, file="notes.txt")
    assert "the status of lamp is success" in tend("retry", "lamp", code=2)
    assert "leave out --json" in tend("resolve", "desk", "{", "--json", code=2)
