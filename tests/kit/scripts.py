"""Scripted models and tools, and one task run on them."""

import asyncio

from json_repair import repair_json

from chaos_agents import kit

QUICK = (kit.Mend(repair_json), kit.Retry(wait=lambda _: 0), *kit.LADDER[2:])
ASK = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "How many?"}]


class Status(Exception):
    def __init__(self, status, retry_after=None):
        super().__init__(f"status {status}")
        self.status, self.headers = status, {"Retry-After": retry_after} if retry_after else {}


def script(*replies):
    """Gives or raises each in turn, and the last for ever."""

    async def scripted(messages=None, **arguments):
        scripted.calls.append(messages or arguments)
        reply = replies[min(len(scripted.calls), len(replies)) - 1]
        if isinstance(reply, Exception):
            raise reply
        return await reply() if callable(reply) else reply

    scripted.calls = []
    return scripted


async def forever():
    await asyncio.Event().wait()


async def run(agent, table=None, id="task", check=None, **policy):
    """Gives the outcome, and the names of the alerts and of the repairs."""
    events = []
    policy = kit.Policy(**{"ladder": QUICK, "sinks": [events.append], **policy})
    hardened = kit.Hardened(lambda _: agent(), policy, table=table, check=check, hand_over=lambda _: None)
    outcome = await hardened("Count them.", id)
    hardened.close()
    alerts = [event.action for event in events if event.type == "alert"]
    return outcome, alerts, [repair.split()[0] for repair in outcome.history]
