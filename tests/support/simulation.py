"""A stage on a virtual clock. The real engine, evidence and checks run on it; shims and load are modelled.

    result = simulate(campaign(steps=[...]), Agent(noise=0.05, spoils=1 / 3), folder).result

Each task calls the route `tool`. Shims choose calls with the real `Armed`.
"""

import asyncio
import contextlib
import heapq
import itertools
import json
import random
import selectors
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from unittest import mock

from msgspec.structs import replace

from chaos_agents.base.identity import TaskNames
from chaos_agents.base.scrubber import Scrubber
from chaos_agents.control.client import ControlError, Credentials
from chaos_agents.control.messages import ShimStatus
from chaos_agents.engine import run as engine
from chaos_agents.engine.stage import Instance
from chaos_agents.engine.steering import Steering
from chaos_agents.grading.grades import UNCLEAR
from chaos_agents.history import events as e
from chaos_agents.history.file import encode
from chaos_agents.report.folder import judge_folder
from chaos_agents.shim.armed import Armed
from chaos_agents.spec.campaign import FaultCampaign
from chaos_agents.spec.rota import kind_and_case

_EPOCH = 1.8e9
_EXPECTED = (e.Condition("equals", "42"),)
_REPLIES = {
    "correct": (200, "42"),
    "wrong": (200, "41"),
    "error": (503, ""),
    "hang": (0, ""),
    "ungraded": (200, "?"),
}


@dataclass
class Visit:
    """What the agent's behaviour may depend on."""

    task: int
    step: str
    kind: int
    case: int
    instance: str
    is_touched: bool
    is_resumed: bool
    now: float
    first_touch: float | None
    """When a fault first touched a task."""
    last_touch: float | None
    chance: random.Random


@dataclass
class Agent:
    noise: float = 0.0
    """The share of wrong answers with no fault."""
    spoils: float = 0.0
    """The share of touched tasks that get `harm`."""
    lasting: float = 0.0
    """The share of all tasks that get `harm`, ever after the first touch."""
    harm: str = "wrong"
    only_in: str | None = None
    """The step whose faults do harm. Default: all."""
    behave: Callable[[Visit], str | None] | None = None
    """Gives an outcome, in place of the usual one."""
    seconds: Callable[[Visit], float] = lambda _: 0.02
    calls: Callable[[Visit], int] = lambda _: 1
    model: Callable[[Visit], dict] | None = None
    """With it, its calls go to a model, and have these fields."""
    holds: Callable[[int, int], dict] | None = None
    """Its resources, from the tasks and the touched tasks that it has served."""
    cpu: Callable[[Visit], tuple[float, float]] = lambda _: (0, 0)
    """The seconds for which a task uses a CPU, and queues for one. From 1 s, it is starved throughout."""
    replicas: int = 1
    is_tied: bool = True
    has_sessions: bool = False
    is_sticky: bool = False
    """All tasks of a cycle go to one replica, but for those that start together."""
    is_behind: bool = False
    """No task can be sent straight to a replica."""

    def outcome(self, visit):
        if self.behave and (outcome := self.behave(visit)):
            return outcome
        is_at_risk = visit.is_touched and self.only_in in (None, visit.step)
        if is_at_risk and visit.chance.random() < self.spoils:
            return self.harm
        if visit.first_touch is not None and visit.chance.random() < self.lasting:
            return self.harm
        return "wrong" if visit.chance.random() < self.noise else "correct"


@dataclass
class Shim:
    name: str
    orders: object = None
    armed: list = field(default_factory=list)
    strikes: dict = field(default_factory=dict)
    """When each fault on the instance is due."""
    lines: list = field(default_factory=list)
    news: asyncio.Event = field(default_factory=asyncio.Event)
    served: int = 0
    touched: int = 0
    cpu_used: float = 0
    cpu_awaited: float = 0
    starved: list = field(default_factory=list)
    starved_until: float = 0
    process: str = "1"
    is_retiring: bool = False
    has_ended: bool = False

    def add(self, event):
        if self.has_ended:
            return
        event.source, event.seq, event.at = self.name, len(self.lines), event.at or time.time()
        event.step, event.cycle = self.orders.step, self.orders.cycle
        self.lines.append(encode(event)[:-1])
        self.has_ended |= isinstance(event, e.Sealed)
        self.news.set()

    def status(self):
        status = ShimStatus(
            source=self.name,
            agent="agent",
            routes=["tool"],
            abilities=["inbound", "health", "processControl"],
            now=time.time(),
            missed_calls=0,
            events=len(self.lines),
            acting=[],
        )
        return status.model_dump_json()


class _NoSecrets(Scrubber):
    """Simulated events hold none, and looking for them takes a seventh of a run."""

    def may_change(self, document):
        return False


class World:
    """The stage, and the engine's client for all that runs on it."""

    name, relays_tasks, credentials = "simulated", False, Credentials()

    def __init__(self, agent, seed):
        self.scrubber = _NoSecrets()
        self.agent, self.chance = agent, random.Random(seed)
        self.shims = {f"agent-{n}": Shim(f"agent-{n}") for n in range(1, agent.replicas + 1)}
        self.first_touch = self.last_touch = None
        self._turn = itertools.count()

    async def instances(self):
        def instance(shim):
            url = f"sim://{shim.name}"
            entry = None if self.agent.is_behind else url
            return Instance(shim.name, url, not shim.is_retiring, shim.is_retiring, entry)

        return list(map(instance, self.shims.values()))

    async def service_url(self, service):
        return "sim://service"

    async def start_load(self):
        return ["sim://load"]

    async def restart(self):
        serials = itertools.count(1 + max(int(name.partition("-")[2]) for name in self.shims))
        for shim in self.shims.values():
            shim.add(e.Sealed())
        self.shims = {(name := f"agent-{next(serials)}"): Shim(name) for _ in self.shims}
        self.first_touch = self.last_touch = None
        return True

    async def start(self):
        pass

    stop = close = start

    async def send(self, method, url, message=None, seconds=5, is_urgent=False):
        name, *_, what = url.removeprefix("sim://").split("/")
        if name == "load":
            return b""
        if (shim := self.shims.get(name)) is None or shim.has_ended:
            raise ControlError("it is gone", 410)
        if what == "orders" and (shim.orders is None or message.revision > shim.orders.revision):
            self._arm(shim, message)
        elif what == "sample":
            held = self.agent.holds(shim.served, shim.touched) if self.agent.holds else {}
            sample = e.Sample(moment=message.moment, alive=True, healthy=True, resources=held)
            sample.starved, shim.starved = tuple(shim.starved), []
            shim.add(
                replace(sample, process=shim.process, cpu_used=shim.cpu_used, cpu_awaited=shim.cpu_awaited)
            )
        elif method == "DELETE":
            shim.add(e.Sealed())
        return shim.status()

    def _arm(self, shim, orders):
        shim.orders = orders
        shim.armed = [Armed(n, f, orders.seed, "agent") for n, f in orders.faults.items() if f.fault.on_calls]
        halfway = time.time() + orders.load_seconds / 2
        shim.strikes = {name: halfway for name, fault in orders.faults.items() if not fault.fault.on_calls}

    async def lines(self, method, url, message=None):
        name = url.removeprefix("sim://").partition("/")[0]
        if name == "load":
            async for lines in self._send_batch(message):
                yield lines
            return
        shim, sent = self.shims[name], int(url.rpartition("=")[2])
        while True:
            await shim.news.wait()
            shim.news.clear()
            lines, sent = shim.lines[sent:], len(shim.lines)
            yield lines

    async def _send_batch(self, batch):
        """It goes on in strides of half a second, which is as often as the engine needs to hear."""
        began = time.time()
        due = [
            (began + batch.start_of(i), next(self._turn), None, i) for i in range(batch.start, batch.count)
        ]
        while due:
            await asyncio.sleep(max(due[0][0], min(max(due)[0], time.time() + 0.5)) - time.time())
            lines = []
            while due and due[0][0] <= time.time() + 1e-6:
                at, _, shim, event = heapq.heappop(due)
                if isinstance(event, int):
                    for moment, shim, later in self._task(batch, event, at):
                        heapq.heappush(due, (moment, next(self._turn), shim, later))
                else:
                    shim.add(event) if shim else lines.append(encode(event)[:-1])
            yield lines

    def _task(self, batch, index, at):
        number, agent = batch.first + index, self.agent
        resumes = batch.resumed[index].task if batch.resumed else None
        named = number if resumes is None else resumes
        kind, case = kind_and_case(batch.load, batch.seed, batch.like.get(str(number), named))
        serving = [shim for shim in self.shims.values() if not shim.is_retiring]
        instance = destination.instance if (destination := batch.destination_of(number)) else None
        turn = batch.cycle + index % batch.abreast if agent.is_sticky else number
        shim = self.shims.get(instance) or serving[turn % len(serving)]
        touches = self.first_touch, self.last_touch
        visit = Visit(
            number, batch.step, kind, case, shim.name, False, named != number, at, *touches, self.chance
        )
        calls = [self._call(shim, named if agent.is_tied else None, at, n) for n in range(agent.calls(visit))]
        if agent.model:
            calls = [replace(call, protocol="openai-chat", **agent.model(visit)) for call in calls]
        struck = [name for name, moment in shim.strikes.items() if moment <= at]
        for name in struck:
            del shim.strikes[name]
            yield at, shim, e.FaultActed(at=at, fault=name, changed=True, detail="struck")
        visit.is_touched = bool(struck) or any(mark.changed for call in calls for mark in call.faults)
        shim.served, shim.touched = shim.served + 1, shim.touched + visit.is_touched
        if visit.is_touched and agent.only_in in (None, batch.step):
            self.first_touch, self.last_touch = self.first_touch or at, at
        outcome = agent.outcome(visit)
        seconds = batch.load.deadline if outcome == "hang" else agent.seconds(visit)
        status, body = _REPLIES[outcome]
        place = number, batch.step, batch.cycle, batch.purpose, batch.load.tasks[kind].name, case
        sent = e.TaskSent(*place, at, 0.0, "POST", "/ask", TaskNames(batch.run).marker(named))
        sent.expect, sent.instance, sent.resumes = _EXPECTED, instance, resumes
        yield at, None, sent
        entry = e.Call(at=at, route="inbound", method="POST", path="/ask", seconds=seconds, task=named)
        entry.entry, entry.status, entry.upstream_status = True, status, status
        entry.delivery = "acknowledged" if status else "unknown"
        yield from ((at + seconds, shim, call) for call in (*calls, entry))
        ended = e.TaskEnded(number, seconds, status, body, grade=(outcome, "", False))
        if outcome == "ungraded":
            ended.grade_rule, ended.pinned_grade = UNCLEAR, (outcome, "it is unclear", False, UNCLEAR)
        ended.failure = "deadline" if outcome == "hang" else None
        ended.is_resumable = agent.has_sessions and outcome == "error" and batch.purpose in ("load", "extra")
        used, awaited = agent.cpu(visit)
        shim.cpu_used, shim.cpu_awaited = shim.cpu_used + used, shim.cpu_awaited + awaited
        if awaited >= 1 and (end := at + max(seconds, awaited)) > shim.starved_until:
            shim.starved.append((max(at, shim.starved_until), end))
            shim.starved_until = end
        yield at + seconds, None, ended

    def _call(self, shim, task, at, attempt):
        call = e.Call(at=at, route="tool", method="POST", path="/work", seconds=0.001, task=task)
        call.status, call.upstream_status, call.delivery = 200, 200, "acknowledged"
        for armed in shim.armed:
            if armed.is_for(task) and (task is not None or armed.match.traffic != "campaign"):
                is_chosen = armed.chooses(task, "tool", str(attempt))
                call.faults += (e.FaultMark(armed.name, is_chosen, is_chosen),)
                if is_chosen and armed.fault.effect == "fails":
                    call.status, call.upstream_status, call.delivery = 503, 0, "unsent"
        return call


class _Clock(selectors.DefaultSelector):
    """Where the loop would wait for a timer, time jumps."""

    now = 0.0

    def select(self, timeout=None):
        self.now += timeout
        return []


class _VirtualLoop(asyncio.SelectorEventLoop):
    def run_in_executor(self, executor, work, *arguments):
        """Work for a thread takes no time."""
        done = self.create_future()
        done.set_result(work(*arguments))
        return done


@dataclass
class Simulated:
    record: object
    result: object

    def step(self, name):
        return next(step for step in self.result.steps if step.name == name)

    def codes(self):
        return {(finding.code, finding.step) for finding in self.result.findings}

    def finding(self, code):
        return next(each for each in (*self.result.findings, *self.result.notes) if each.code == code)

    def __repr__(self):
        return json.dumps([each.message for each in (*self.result.findings, *self.result.notes)], indent=1)


def simulate(campaign, agent, folder, seed=0, meanwhile=None):
    """`meanwhile` is a coroutine function of the world and the steering, which runs beside the campaign."""
    loaded, clock = FaultCampaign.model_validate(campaign), _Clock()

    async def run():
        world, steering = World(agent, seed), Steering()
        beside = asyncio.create_task(meanwhile(world, steering)) if meanwhile else None
        await asyncio.sleep(0)  # So that it can listen from the first event.
        with mock.patch.object(engine, "ControlClient", lambda _: world):
            await engine.run_campaign(loaded, world, folder, lambda _: None, steering=steering)
        if beside and not beside.cancel():
            beside.result()

    with (
        mock.patch.object(time, "monotonic", lambda: clock.now),
        mock.patch.object(time, "time", lambda: _EPOCH + clock.now),
        contextlib.closing(_VirtualLoop(clock)) as loop,
    ):
        loop.run_until_complete(run())
    return Simulated(*judge_folder(folder))


def fault(kind="httpError", settings=None, **fields):
    settings = settings or {"httpError": {"status": 503}, "delay": {"duration": "10ms"}}.get(kind, {})
    return {"match": {} if kind == "kill" else {"route": "tool"}, "inject": {kind: settings}, **fields}


def step(name="s", *faults, **fields):
    return {"name": name, "faults": list(faults or [fault()]), **fields}
