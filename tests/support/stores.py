"""Short forms for tests of routes to Redis and Postgres."""

from chaos_agents.evidence.calls import took_effect
from chaos_agents.history.events import Call
from tests.support.shims import NAMES

MARK, OTHER = NAMES.marker(7), NAMES.marker(8)


def fault(inject, calls=None, **match):
    return {"match": {"route": "db", **match}, "inject": inject} | ({"calls": calls} if calls else {})


def once(inject, **match):
    return fault(inject, {"first": 1}, **match)


def counting(**match):
    return {"effects": {"rules": [{"name": "rule", "match": {"route": "db", **match}}]}}


async def calls_of(shim):
    await shim.finish()
    return sorted(shim.seen(Call), key=lambda call: call.at)


async def fired(shim):
    return [(call.method, m.name) for call in await calls_of(shim) for m in call.faults if m.changed]


async def writes(shim):
    return [took_effect(call) for call in await calls_of(shim) if call.effects]
