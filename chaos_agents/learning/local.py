"""Starts a command and its workers behind shims, and learns its campaign and its LocalAgents."""

import asyncio
import contextlib
import math
import os
import tempfile
import time
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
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
    workers: Mapping[str, Command] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._commands = {self.name: self.command, **self.workers}
        dotenv = read_dotenv(Path.cwd())
        self._routings = {
            name: Routing.guessed({**os.environ, **command.given}, dotenv, self._named_for(command))
            for name, command in self._commands.items()
        }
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

    def _named_for(self, command: Command) -> list[str]:
        """A variable that only another command assigns is that command's route."""
        assigned = {name for each in self._commands.values() for name in each.given}
        return [name for name in self.named_routes if name in command.given or name not in assigned]

    def _mend_routes(self, sender: Sender) -> bool:
        """Says whether there was anything to mend."""
        routings = self._routings.items()
        if [name for name, its in routings if its.follow(sender.bypasses[name] - self._own_addresses)]:
            return True
        if any(map(is_model, sender.calls)):
            return False
        may_ignore_proxy = [its for name, its in routings if not runs_python(self._commands[name].words)]
        return bool([its for its in may_ignore_proxy if its.set_providers_urls()])

    async def _study(self, sender: Sender) -> tuple[Study, str]:
        if self.requests:
            return await study(self.requests, sender), ""
        return await study_described(partial(browsing.document_at, sender.agent_url), sender)

    def _process(self, name: str, shim: Written, env: dict[str, str], start_within: float) -> Written:
        command, is_worker = self._commands[name], name in self.workers
        fields: Written = {"worker": is_worker, "command": command.words, "port": not is_worker and self.port}
        fields["env"] = command.env | env
        fields["startWithin"] = format_duration(start_within) if start_within > _USUAL_START else None
        process: Written = {"name": name, "labels": {"app": self.name}}
        return process | {key: value for key, value in fields.items() if value} | {"shim": shim}

    @contextlib.asynccontextmanager
    async def _started(self) -> AsyncIterator[Sender]:
        target = Target.model_validate(self._target)
        processes = [
            self._process(name, {"routes": routing.watching()}, routing.env(routing.routes), _LONGEST_START)
            for name, routing in self._routings.items()
        ]
        agents = parse_agents("the command", _local_agents(processes))
        secrets = local_variables(map(HeaderSource.model_validate, self.headers_from), os.environ)
        async with contextlib.AsyncExitStack() as held:
            logs = Path(held.enter_context(tempfile.TemporaryDirectory(prefix="chaos-agents-")))
            stage = LocalStage(agents, Path.cwd(), target, logs, secrets)
            held.push_async_callback(stage.stop)
            await self._start(stage)
            hosts = ("localhost", "127.0.0.1", "[::1]")
            self._own_addresses = {f"{host}:{port}" for host in hosts for port in stage.drawn_ports()}
            held.push_async_callback((client := ControlClient(stage.credentials)).close)
            shims = [each.control_url for each in await stage.instances() if each.control_url]
            (load,) = await stage.start_load()
            settings = self._settings | {"deadline": format_duration(self.deadline or PATIENCE)}
            url = await stage.service_url(target.service)
            keyless = {name for routing in self._routings.values() for name in routing.keyless}
            sender = Sender(client, stage.scrubber, load, url, settings, shims, keyless)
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
        processes, scripted, has_real, is_paid = [], set[str](), False, False
        for name, routing in self._routings.items():
            calls = sender.calls_of(name)
            models = {call.route for call in calls if is_model(call)}
            # An agent that has been given a provider's key may fall back to that provider.
            spare = {each for each in routing.keyless if models and not each.endswith("-api")}
            named = {each for each, route in routing.routes.items() if route in self.named_routes}
            kept = {call.route for call in calls} | spare | named
            routes = {each: route for each, route in routing.routes.items() if each in kept}
            shim: Written = {"health": name == self.name and health}
            shim |= {"pythonProbe": runs_python(self._commands[name].words), "routes": routes}
            # A front may share its worker's code, and so need a key that it never uses.
            env = routing.env(routes, has_keys=any(map(is_model, sender.calls)))
            shim = {key: value for key, value in shim.items() if value}
            processes.append(self._process(name, shim, env, math.ceil(3 * found.seconds_to_start)))
            scripted |= sender.scripted & routes.keys()
            has_real |= bool(models - sender.scripted)
            is_paid |= any(map(routing.is_remote, models - sender.scripted))
        learned = campaign_of(self.name, self._target, found, self._settings, self.deadline, is_paid)
        if scripted:
            rules = scripted_rules(sorted(scripted)) if has_real else [{"scripted": {}}]
            learned.campaign["spec"]["routes"] = rules
        learned.agents = _local_agents(processes)
        learned.rows[:0] = (
            [("request", f"made up from {source}; give a better one with --curl")] if source else []
        )
        learned.rows += (row for name in self._routings for row in self._route_rows(name, sender))
        learned.rows += self._other_rows(sender, health)
        return learned

    def _route_rows(self, name: str, sender: Sender) -> Iterator[Row]:
        routing, bypasses = self._routings[name], sender.bypasses[name]
        used = {call.route for call in sender.calls_of(name)} & routing.routes.keys()
        routes = ", ".join(f"{each} ({routing.source_of(each)})" for each in sorted(used))
        routes = routes or "none: no call of the agent was seen; name its URL's variable with --route"
        yield "routes", f"of {name}: {routes}" if self.workers else routes
        if bypasses & self._own_addresses:
            yield "no faults", "on the calls that it makes to its own port"
        if missed := unreached(bypasses - self._own_addresses - {urlsplit(sender.agent_url).netloc}):
            fix = "put its URL in a variable, or call it by a host's name"
            yield "no faults", f"on {', '.join(missed)}, which it reaches around every route; {fix}"

    def _other_rows(self, sender: Sender, health: str | None) -> Iterator[Row]:
        models = {call.route for call in sender.calls if is_model(call)}
        if scripted := models & sender.scripted:
            keyless = {name for routing in self._routings.values() for name in routing.keyless}
            why = "no key is set" if scripted <= keyless else "its own did not answer"
            yield "model", f"scripted, since {why}; take `routes` out of the campaign to use a real one"
        elif models:
            yield "model", "the agent's own, which every task will call"
        port = f"; it listens only on port {self.port}" if self.port else ""
        yield "health", (health or "no path found, so an open port counts") + port


def _local_agents(processes: list[Written]) -> Written:
    return {"apiVersion": API_VERSION, "kind": "LocalAgents", "processes": processes}
