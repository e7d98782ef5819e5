"""Learns the call graph, and the values that flow through it, from recorded calls."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any, NamedTuple
from urllib.parse import quote, unquote_plus

from chaos_agents.base.lookup import parse_json
from chaos_agents.base.matching import INBOUND
from chaos_agents.base.scrubber import is_masked
from chaos_agents.evidence.call_summaries import read_call
from chaos_agents.evidence.calls import general_path, has_failed, is_model
from chaos_agents.evidence.facts import TaskRecord
from chaos_agents.evidence.record import Record
from chaos_agents.faults.vocabulary import Vocabulary
from chaos_agents.history.events import Call
from chaos_agents.protocols import sse
from chaos_agents.protocols.plain import leaves
from chaos_agents.protocols.reading import data_in
from chaos_agents.protocols.stores.catalog import is_store
from chaos_agents.scripted.choosing import changes_something
from chaos_agents.search.plans import EVERY_CALL, Injection, Site
from chaos_agents.search.templates import Traits, options
from chaos_agents.spec.campaign import CampaignSpec
from chaos_agents.spec.explore import Explore

_TIED_SHARE = 0.9
_MOST_PLACES = 8
# The first calls of a task meet a stale pool or a lock, and later ones mostly repeat that.
_MOST_PLACES_ON_A_STORE = 2
_MOST_SWAPS = 3
_JSON_NUMBER = re.compile(r'": ?-?[0-9]')
_TOOL_CALL = re.compile(r"^([\w.-]+)\(", re.M)
_KEY_PARTS = re.compile("([:/])")
_WRITES = ("PUT", "PATCH", "DELETE")


class CallSite(NamedTuple):
    """One call of a task."""

    site: Site
    place: int


def _overlap(one: str, other: str) -> bool:
    return fnmatchcase(one, other) or fnmatchcase(other, one)


def _is_site_of_its_own(call: Call) -> bool:
    """Redis's other commands are mostly a queue's bookkeeping, dozens for each job."""
    if call.protocol == "redis":
        return call.role in ("send", "receive", "ack") or call.method.startswith(("INCR", "HINCR", "EVAL"))
    return call.role in ("write", "receive") or (call.role == "commit" and bool(call.path))


class Survey:
    def __init__(self, spec: CampaignSpec, settings: Explore, record: Record) -> None:
        self._settings = settings
        self._record = record
        self._cases = {task.name: task.cases or [{}] for task in spec.load.tasks}
        self._traits: dict[CallSite, Traits] = {}
        self._values: dict[Site, Vocabulary] = defaultdict(lambda: Vocabulary(record.names))
        self._repeated: set[tuple[Site, str]] = set()
        self._writes: set[Site] = set()
        self._calls: Counter[tuple[Site, bool]] = Counter()
        self._tools: dict[Site, set[str]] = defaultdict(set)
        self._remote_tools: set[str] = set()
        self._tied_stores: set[Site] = set()
        self.workers: set[str] = set()
        """The agents that take jobs from a queue."""
        self._asked_for: dict[CallSite, set[str]] = defaultdict(set)
        has_no_script = any(rule.scripted and not rule.scripted.written() for rule in spec.routes)
        self._has_stand_in = has_no_script and any(
            call.served == "script" and call.tool_calls for call in record.baseline.calls
        )
        baseline = [task for task in record.baseline.load if task.ended]
        slowest = max((task.ended.seconds for task in baseline if task.ended), default=0.0)
        calls = max(
            1.0, len(record.baseline.calls) / len(record.baseline.tasks), *(len(t.calls) for t in baseline)
        )
        self.tasks_in_a_deadline = spec.load.deadline * spec.load.rate
        affordable = (spec.load.deadline - slowest) / (2 * calls)
        self.pause = round(max(0.01, min(affordable, max(0.2, 3 / spec.load.rate))), 2)
        """Long enough for tasks to overlap, and too short for all of a task's calls to miss its deadline."""

    @property
    def sites(self) -> list[Site]:
        return sorted({call_site.site for call_site in self._traits})

    @property
    def outbound_sites(self) -> list[Site]:
        return [site for site in self.sites if site.route != INBOUND]

    @property
    def handovers(self) -> list[Site]:
        """Where a worker takes a job, and where it acknowledges one."""
        return sorted({at.site for at, traits in self._traits.items() if traits.role in ("receive", "ack")})

    def is_tied(self, site: Site) -> bool:
        return self._calls[site, True] >= _TIED_SHARE * (self._calls[site, True] + self._calls[site, False])

    def has_tied_calls(self, site: Site) -> bool:
        return self._calls[site, True] > 0

    def learn(self, calls: Sequence[Call]) -> None:
        """`calls` still have their bodies."""
        self._remote_tools.update(
            tool for call in calls if not is_model(call) and call.route != INBOUND for tool in call.tools
        )
        fronts = {self._record.agent_of(call) for call in calls if call.entry}
        for call in (call for call in calls if call.role and call.task is not None):
            self._tied_stores.add(Site(agent := self._record.agent_of(call), call.route, store=call.protocol))
            # A caller that waits for a result gets a published message too.
            if call.role == "receive" and (call.method != "MESSAGE" or agent not in fronts):
                self.workers.add(agent)
        for call, call_site in self._call_sites(calls):
            self._calls[call_site.site, call.task is not None] += 1
            task = self._record.task_of(call)
            self._tools[call_site.site].update(() if is_model(call) else call.tools)
            is_healthy = not has_failed(call) and not any(mark.changed for mark in call.faults)
            if is_healthy and not is_model(call) and call.route != INBOUND:
                self._learn_values(call_site.site, call, task)
            for each in (call_site, CallSite(call_site.site, EVERY_CALL)):
                known = self._traits.setdefault(
                    each,
                    Traits(
                        call.protocol,
                        is_model(call),
                        is_inbound=call.route == INBOUND,
                        role=call.role if call_site.site.method else None,
                    ),
                )
                # The first few calls show all that there is, and reading a prompt takes time.
                if is_healthy and self._calls[call_site.site, call.task is not None] <= 64:
                    self._traits[each] = self._with(known, call)
                    self._asked_for[each].update(
                        _TOOL_CALL.findall(read_call(call).got) if call.tool_calls else ()
                    )

    def path_of(self, task: TaskRecord) -> list[tuple[Call, CallSite]]:
        return list(self._call_sites(task.calls))

    def injections_at(self, call_site: CallSite) -> Iterator[Injection]:
        """Those on that one call, or with `EVERY_CALL` those on all calls of its site."""
        most = _MOST_PLACES_ON_A_STORE if call_site.site.store else _MOST_PLACES
        if call_site.place > most or call_site not in self._traits or self.spares(call_site.site):
            return
        writing = {tool for site in self._writes for tool in self._tools[site]}
        traits = self._traits[call_site]._replace(
            swaps=tuple(self._swaps(call_site.site)),
            acts=any(tool in writing or changes_something(tool) for tool in self._asked_for[call_site]),
            meets_stand_in=self._has_stand_in,
            is_of_worker=call_site.site.agent in self.workers,
        )
        for template, once, always in options(traits, self.pause):
            # Calls that are tied to no task have no place in one.
            fits = once if call_site.place else always or not self.is_tied(call_site.site)
            if fits and self.allows(template.kind) and (self._settings.exposure or not template.is_exposure):
                yield Injection(call_site.site, call_site.place, template)

    @property
    def tries_all(self) -> bool:
        return not self._settings.faults

    def allows(self, kind: str) -> bool:
        return self.tries_all or kind in self._settings.faults

    def spares(self, site: Site) -> bool:
        """A site that stands for many calls is spared where any of those is."""
        return any(
            match.covers_agent(site.agent)
            and (not site.route or match.route in (None, site.route))
            and not (site.route and (match.is_for_http if site.store else match.is_for_stores))
            and (not site.method or (match.method or match.command or site.method).upper() == site.method)
            and (not site.path or _overlap(match.path or match.key or match.table or "*", site.path))
            and (not site.path or not match.tool or match.tool in self._tools[site])
            for match in self._settings.spare
        )

    def spares_instances(self, agent: str) -> bool:
        return any(match.written() == {"agent": agent} for match in self._settings.spare)

    def _call_sites(self, calls: Iterable[Call]) -> Iterator[tuple[Call, CallSite]]:
        places: Counter[tuple[str, int | None, Site]] = Counter()
        for call in sorted(calls, key=lambda call: call.at):
            for site in self._sites(call):
                places[call.source, call.task, site] += 1
                yield call, CallSite(site, 1 if call.task is None else places[call.source, call.task, site])

    def _sites(self, call: Call) -> list[Site]:
        if not is_store(call.protocol):
            # A fault cannot tell the other calls of MCP from those of tools, which have the same path.
            is_ours = call.route != INBOUND or call.task is not None
            return [self._site(call)] if is_ours and (call.protocol != "mcp" or call.tools) else []
        whole = Site(self._record.agent_of(call), call.route, store=call.protocol)
        if call.task is None:
            # Beside calls of tasks, these are a client's own heartbeats and polls.
            return [] if call.role and whole in self._tied_stores else [whole]
        return [whole, self._site(call)] if _is_site_of_its_own(call) else [whole]

    def _site(self, call: Call) -> Site:
        agent = self._record.agent_of(call)
        task = self._record.task_of(call)
        cases = [self._case(task)] if task else [case for cases in self._cases.values() for case in cases]
        values = {quote(str(value), safe="") for case in cases for value in case.values()}
        if is_store(call.protocol):
            parts = _KEY_PARTS.split(general_path(call.path).replace("[", "[[]"))
            target = "".join(
                "*" if quote(part, safe="") in values or is_masked(part) else part for part in parts
            )
            return Site(agent, call.route, call.method, target, store=call.protocol)
        segments = (
            "*"
            if segment in values or is_masked(segment) or self._record.names.tasks_in(segment)
            else segment
            for segment in general_path(call.path).split("/")
        )
        path = "/" + "/".join(islice(segments, 1, None)).replace("[", "[[]")
        return Site(agent, call.route, call.method, path, call.tools[0] if call.protocol == "mcp" else "")

    def _case(self, task: TaskRecord) -> dict[str, Any]:
        return self._cases[task.sent.name][task.sent.case]

    def _with(self, known: Traits, call: Call) -> Traits:
        said, reply = read_call(call), call.response or ""
        inside = {result.tool for result in said.results} - self._remote_tools
        names = self._record.names
        ids = () if call.task is None else (names.id(call.task), names.uuid(call.task))
        return known._replace(
            events=known.events or (len(sse.read(reply.encode())[0]) if sse.starts_stream(reply) else 0),
            has_json=known.has_json or "{" in said.got,
            has_number=known.has_number or bool(_JSON_NUMBER.search(said.got)),
            calls_tools=known.calls_tools or call.tool_calls > 0,
            follows_tool=known.follows_tool or bool(said.results),
            names_its_request=any(name in f"{call.path} {call.request}" for name in ids),
            results=tuple(sorted({*known.results, *inside})),
        )

    def _learn_values(self, site: Site, call: Call, task: TaskRecord | None) -> None:
        if call.effects or call.method in _WRITES or call.status == 201:
            self._writes.add(site)
        asked = unquote_plus(f"{call.path} {call.request or ''}")
        fields: list[tuple[object, object]] = list(self._case(task).items()) if task else []
        for leaf in leaves(parse_json(call.request or "")):
            fields += [(each.key, each.value) for each in (leaf, *leaves(data_in(leaf.value)))]
        for name, value in fields:
            if isinstance(value, str) and value in asked and not is_masked(value):
                self._values[site].learn([(name, value)])
                if value in (call.response or ""):
                    self._repeated.add((site, value))

    def _swaps(self, site: Site) -> Iterator[tuple[str, str, bool]]:
        """A write with a wrong value would really be made."""
        pairs = {} if site in self._writes else {pair[1:]: None for pair in self._values[site].pairs()}
        for one, other in islice(pairs, _MOST_SWAPS):
            yield one, other, {(site, one), (site, other)} <= self._repeated
