"""Sends draft tasks through the load, and hears from the agents' shims what calls they caused."""

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field

from chaos_agents.base.errors import CannotRun
from chaos_agents.base.identity import TaskNames, new_run_id
from chaos_agents.base.scrubber import Scrubber
from chaos_agents.base.waiting import cancel
from chaos_agents.checks.catalog import Checks
from chaos_agents.control.client import ControlClient, ControlError
from chaos_agents.control.learned import secret_in
from chaos_agents.control.messages import RENEW_SECONDS, Batch, Orders, SampleOrder
from chaos_agents.engine.link import Link
from chaos_agents.evidence.calls import has_failed, is_model
from chaos_agents.history.events import Call, Event, Sample, TaskEnded, TaskSent
from chaos_agents.history.file import decode
from chaos_agents.learning.requests import Written
from chaos_agents.spec.campaign import BASELINE
from chaos_agents.spec.files import parse_load
from chaos_agents.spec.load import Load
from chaos_agents.spec.routes import RouteRule

_START_SECONDS = 60
_AT_ONCE = 100.0


@dataclass
class Attempt:
    """One task that was sent."""

    sent: TaskSent
    ended: TaskEnded
    names: TaskNames
    calls: list[Call]
    """Its own, and those of no known task."""

    @property
    def is_healthy(self) -> bool:
        return bool(self.ended.grade and self.ended.grade[0] == "correct")


@dataclass
class Sender:
    client: ControlClient
    scrubber: Scrubber
    load_url: str
    agent_url: str
    settings: Written
    """The fields of `load` that all tasks share."""
    shim_urls: Sequence[str] = ()
    scripted: set[str] = field(default_factory=set)
    """The routes whose model calls the scripted model answers. One joins when its model does not answer."""
    calls: list[Call] = field(default_factory=list)
    bypasses: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """By agent."""
    has_met_server_error: bool = False
    first_reply_at: float = 0.0
    """By the monotonic clock."""
    quickest: dict[str, float] = field(default_factory=dict)
    """The seconds of the quickest healthy task, by its name."""
    _links: dict[Link, Orders] = field(default_factory=dict)
    _agents: dict[str, str] = field(default_factory=dict)
    """The agent of each source of events."""

    @property
    def sends_cookie(self) -> bool:
        return any(source["name"] == "Cookie" for source in self.settings.get("headersFrom", ()))

    def calls_of(self, agent: str) -> list[Call]:
        return [call for call in self.calls if self._agents[call.source] == agent]

    @contextlib.asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(_START_SECONDS):
                while not await self._renew():
                    await asyncio.sleep(0.05)
        except TimeoutError:
            raise CannotRun(f"The load did not answer within {_START_SECONDS}s.") from None
        renewing = asyncio.create_task(self._keep_renewing())
        try:
            yield
        except ControlError as error:
            raise CannotRun(f"The shim or the load stopped answering: {error}") from None
        finally:
            await cancel(renewing)

    async def send(self, task: Written, count: int = 1) -> list[Attempt]:
        """All at once."""
        load = parse_load("the task that was learned", self.settings | {"rate": _AT_ONCE, "tasks": [task]})
        attempts = await self._send(load, count)
        for attempt in filter(lambda attempt: attempt.is_healthy, attempts):
            seconds = attempt.ended.seconds
            self.quickest[task["name"]] = min(seconds, self.quickest.get(task["name"], seconds))
        asked = [call for attempt in attempts for call in attempt.calls if is_model(call)]
        if not all(map(has_failed, asked)) or {call.route for call in asked} <= self.scripted:
            return attempts
        self.scripted |= {call.route for call in asked}
        return await self._send(load, count)

    async def _send(self, load: Load, count: int) -> list[Attempt]:
        run, events = new_run_id(), list[Event]()
        batch = Batch(
            run=run,
            seed=0,
            load=load,
            step=BASELINE,
            cycle=0,
            purpose="load",
            first=0,
            count=count,
            url=self.agent_url,
        )
        async with contextlib.AsyncExitStack() as watching:
            for url in self.shim_urls:
                await watching.enter_async_context(self._watching(url, run, load, events))
            async for lines in self.client.lines("POST", f"{self.load_url}/batches", batch):
                self._take(lines, events)
        self.first_reply_at = self.first_reply_at or time.monotonic()
        calls = [event for event in events if isinstance(event, Call) and event.route != "inbound"]
        self.calls += calls
        for sample in (event for event in events if isinstance(event, Sample)):
            self.bypasses[self._agents[sample.source]].update(sample.bypasses)
        ends = {event.task: event for event in events if isinstance(event, TaskEnded)}
        self.has_met_server_error = any(each.status >= 500 or each.failure for each in ends.values())
        if len(ends) < count:
            raise CannotRun("The load gave no outcome for a task. That is a bug in chaos-agents; report it.")
        return [
            Attempt(sent, ends[sent.task], TaskNames(run), [c for c in calls if c.task in (sent.task, None)])
            for sent in events
            if isinstance(sent, TaskSent)
        ]

    @contextlib.asynccontextmanager
    async def _watching(self, url: str, run: str, load: Load, events: list[Event]) -> AsyncIterator[None]:
        """Each batch is a run of its own to the shim, which records unfinished calls when it leaves one."""
        orders = Orders(
            run=run,
            revision=1,
            seed=0,
            step=BASELINE,
            cycle=0,
            load_seconds=0.0,
            faults={},
            checks=Checks(),
            bodies=True,
            secret_headers=[source.name for source in load.headers_from],
            routes=[RouteRule.model_validate(rule) for rule in scripted_rules(sorted(self.scripted))],
        )
        link, _ = await Link.open(self.client, "agent", url, orders)
        self._links[link], self._agents[link.status.source] = orders, link.status.agent
        following = asyncio.ensure_future(link.follow(lambda lines: self._take(lines, events)))
        try:
            yield
            await link.tell("sample", SampleOrder(moment="quiet"))
            del self._links[link]
            await link.leave()
        finally:
            following.cancel()

    def _take(self, lines: list[bytes], events: list[Event]) -> list[Event]:
        for secret in filter(None, map(secret_in, lines)):
            self.scrubber.add(secret)
        events += (news := [decode(line) for line in lines if secret_in(line) is None])
        return news

    async def _keep_renewing(self) -> None:
        while True:
            await asyncio.sleep(RENEW_SECONDS)
            await self._renew()

    async def _renew(self) -> bool:
        try:
            await self.client.send("GET", f"{self.load_url}/ping")
            for link, orders in list(self._links.items()):
                await link.give(orders)
        except ControlError:
            return False
        return True


def scripted_rules(routes: Sequence[str]) -> list[Written]:
    return [{"match": {"route": route}, "scripted": {}} for route in routes]
