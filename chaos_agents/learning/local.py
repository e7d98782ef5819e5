"""Starts a command behind a shim, and learns its campaign and its LocalAgents."""

import asyncio
import contextlib
import math
import os
import tempfile
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from chaos_agents.base.durations import format_duration
from chaos_agents.base.errors import BadInput, CannotRun
from chaos_agents.base.waiting import cancel
from chaos_agents.control import loopback
from chaos_agents.control.client import ControlClient
from chaos_agents.evidence.calls import is_model
from chaos_agents.learning import browsing
from chaos_agents.learning.campaign import API_VERSION, PATIENCE, Learned, Row, campaign_of
from chaos_agents.learning.command import Command
from chaos_agents.learning.requests import Request, Written
from chaos_agents.learning.routes import Routing, unreached
from chaos_agents.learning.sender import Sender, scripted_rules
from chaos_agents.learning.study import Study, study, study_described
from chaos_agents.spec.campaign import Target
from chaos_agents.spec.files import parse_agents
from chaos_agents.spec.sources import HeaderSource, local_variables
from chaos_agents.stages.local.dotenv_file import read_dotenv
from chaos_agents.stages.local.launch import runs_python
from chaos_agents.stages.local.stage import LocalStage

# A call on a new route may lead the agent to one more.
_MOST_STARTS = 4
_USUAL_START, _LONGEST_START = 60, 300
_POLLS_BEFORE_ANY_PORT = 25


class _ListensElsewhere(Exception):
    """Its argument is the port."""


@dataclass
class LocalLearner:
    name: str
    command: Command
    requests: Sequence[Request]
    headers_from: list[Written]
    named_routes: Sequence[str] = ()
    deadline: float | None = None
    port: int | None = None
    """Set where the agent will listen on no other."""

    def __post_init__(self) -> None:
        given = {**os.environ, **self.command.given}
        self._routing = Routing.guessed(given, read_dotenv(Path.cwd()), self.named_routes)
        self._target = {"selector": {"matchLabels": {"app": self.name}}, "service": {"name": self.name}}
        self._settings: Written = {"headersFrom": self.headers_from} if self.headers_from else {}
        self._own_addresses: set[str] = set()
        """No route can name them, since they are new at each start."""

    async def learn(self) -> Learned:
        """It starts the agent again for a port or a route that only watching it could show."""
        for starts_left in reversed(range(_MOST_STARTS)):
            began = time.monotonic()
            try:
                async with self._started() as sender:
                    try:
                        found, source = await self._study(sender)
                    except (BadInput, CannotRun):
                        if starts_left and self._mend_routes(sender):
                            continue
                        raise
                    found.seconds_to_start = sender.first_reply_at - began
                    if not (starts_left and self._mend_routes(sender)):
                        return self._conclude(
                            found, source, sender, await browsing.health_path(sender.agent_url)
                        )
            except _ListensElsewhere as elsewhere:
                (self.port,) = elsewhere.args
        raise CannotRun("The agent listens on another port at each start; make it use the one in PORT.")

    def _mend_routes(self, sender: Sender) -> bool:
        """Says whether there was anything to mend."""
        if self._routing.follow(sender.bypasses - self._own_addresses):
            return True
        may_ignore_proxy = not runs_python(self.command.words) and not any(map(is_model, sender.calls))
        return may_ignore_proxy and self._routing.set_providers_urls()

    async def _study(self, sender: Sender) -> tuple[Study, str]:
        if self.requests:
            return await study(self.requests, sender), ""
        return await study_described(partial(browsing.document_at, sender.agent_url), sender)

    def _agents(self, shim: Written, env: dict[str, str], start_within: float) -> Written:
        fields: Written = {"command": self.command.words, "port": self.port, "env": self.command.env | env}
        fields["startWithin"] = format_duration(start_within) if start_within > _USUAL_START else None
        process: Written = {"name": self.name, "labels": {"app": self.name}}
        process |= {name: value for name, value in fields.items() if value} | {"shim": shim}
        return {"apiVersion": API_VERSION, "kind": "LocalAgents", "processes": [process]}

    @contextlib.asynccontextmanager
    async def _started(self) -> AsyncIterator[Sender]:
        routing, target = self._routing, Target.model_validate(self._target)
        agents = parse_agents(
            "the command",
            self._agents({"routes": routing.watching()}, routing.env(routing.routes), _LONGEST_START),
        )
        secrets = local_variables(map(HeaderSource.model_validate, self.headers_from), os.environ)
        async with contextlib.AsyncExitStack() as held:
            logs = Path(held.enter_context(tempfile.TemporaryDirectory(prefix="chaos-agents-")))
            stage = LocalStage(agents, Path.cwd(), target, logs, secrets)
            held.push_async_callback(stage.stop)
            await self._start(stage)
            hosts = ("localhost", "127.0.0.1", "[::1]")
            self._own_addresses = {f"{host}:{port}" for host in hosts for port in stage.drawn_ports()}
            held.push_async_callback((client := ControlClient(stage.credentials)).close)
            (instance,), (load,) = await stage.instances(), await stage.start_load()
            settings = self._settings | {"deadline": format_duration(self.deadline or PATIENCE)}
            url = await stage.service_url(target.service)
            sender = Sender(
                client, stage.scrubber, load, url, settings, instance.control_url, set(routing.keyless)
            )
            await held.enter_async_context(sender.connected())
            try:
                yield sender
            except CannotRun as cause:
                if sender.has_met_server_error:
                    raise CannotRun(f"{cause} {stage.last_output()}") from None
                raise

    async def _start(self, stage: LocalStage) -> None:
        usual = next((request.port for request in self.requests if request.port), 0)
        starting, polls = asyncio.create_task(stage.start()), 0
        try:
            while not (await asyncio.wait([starting], timeout=0.2))[0]:
                others = set() if self.port or self.command.takes_port else stage.other_ports()
                # It may open a port for something else before its own.
                polls = polls + 1 if others else 0
                if usual in others:
                    raise _ListensElsewhere(usual)
                if len(others) == 1 and polls > _POLLS_BEFORE_ANY_PORT * (6 if usual else 1):
                    raise _ListensElsewhere(others.pop())
            await starting
        except CannotRun as cause:
            if usual and not self.command.takes_port and await loopback.accepts_connections(usual):
                raise CannotRun(
                    f"{cause}\nPort {usual} is taken. If your agent is running, stop it first."
                ) from None
            raise
        finally:
            await cancel(starting)

    def _conclude(self, found: Study, source: str, sender: Sender, health: str | None) -> Learned:
        routing = self._routing
        used = {call.route for call in sender.calls}
        models = {call.route for call in sender.calls if is_model(call)}
        # An agent that has been given a provider's key may fall back to that provider.
        spare = {name for name in routing.keyless if models and not name.endswith("-api")}
        named = {name for name, route in routing.routes.items() if route in self.named_routes}
        routes = {name: route for name, route in routing.routes.items() if name in used | spare | named}
        shim = {"health": health, "pythonProbe": runs_python(self.command.words), "routes": routes}
        real = models - sender.scripted
        is_paid = any(map(routing.is_remote, real))
        learned = campaign_of(self.name, self._target, found, self._settings, self.deadline, is_paid)
        if scripted := sorted(sender.scripted & routes.keys()):
            learned.campaign["spec"]["routes"] = scripted_rules(scripted) if real else [{"scripted": {}}]
        env = routing.env(routes, has_keys=bool(models))
        learned.agents = self._agents(
            {name: value for name, value in shim.items() if value}, env, math.ceil(3 * found.seconds_to_start)
        )
        learned.rows[:0] = (
            [("request", f"made up from {source}; give a better one with --curl")] if source else []
        )
        learned.rows += self._rows(sender, used & routes.keys(), models, health)
        return learned

    def _rows(self, sender: Sender, used: set[str], models: set[str], health: str | None) -> Iterator[Row]:
        routes = ", ".join(f"{name} ({self._routing.source_of(name)})" for name in sorted(used))
        yield "routes", routes or "none: no call of the agent was seen; name its URL's variable with --route"
        if sender.bypasses & self._own_addresses:
            yield "no faults", "on the calls that it makes to its own port"
        if missed := unreached(sender.bypasses - self._own_addresses - {urlsplit(sender.agent_url).netloc}):
            fix = "put its URL in a variable, or call it by a host's name"
            yield "no faults", f"on {', '.join(missed)}, which it reaches around every route; {fix}"
        if scripted := models & sender.scripted:
            why = "no key is set" if scripted <= self._routing.keyless else "its own did not answer"
            yield "model", f"scripted, since {why}; take `routes` out of the campaign to use a real one"
        elif models:
            yield "model", "the agent's own, which every task will call"
        port = f"; it listens only on port {self.port}" if self.port else ""
        yield "health", (health or "no path found, so an open port counts") + port
