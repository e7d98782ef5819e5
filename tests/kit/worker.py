"""Adds tasks and works on them until it is killed. Its writes are lines in files, which honour no key."""

import asyncio
import sys
import uuid
from pathlib import Path

from chaos_agents import kit

folder, options = Path(sys.argv[1]), sys.argv[2:]
table, store = kit.TaskTable(folder / "kit.db"), kit.Idempotency(folder / "kit.db")


async def append(ledger, task):
    await asyncio.sleep(0.001)
    with (folder / ledger).open("a") as file:
        file.write(f"{task}\n")
    await asyncio.sleep(0.001)
    return task


@kit.tool(effect="write")
async def mail(task):
    """It cannot be looked up, so a kill in its midst leaves it to a person."""
    return await append("mails", task)


async def agent(task):
    def look_up():
        return task if task in (folder / "charges").read_text().split() else None

    if "unguarded" in options:
        await append("charges", task)
    else:
        await store.once(kit.Key(task, "charge"), lambda: append("charges", task), look_up=look_up)
    return await mail(task)


async def main():
    run = kit.Hardened(agent, table=table)
    (folder / "charges").touch()
    print("working", flush=True)
    while True:
        table.add(task := uuid.uuid4().hex, "agent", task)
        await append("accepted", task)
        await run.resume()
        if "finish" in options:
            break


asyncio.run(main())
