"""The plans of a search: which to try next, and what came of each."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, takewhile

from chaos_agents.base.draws import draw
from chaos_agents.base.matching import INBOUND
from chaos_agents.evidence.calls import has_failed
from chaos_agents.evidence.facts import TaskRecord
from chaos_agents.evidence.record import Record
from chaos_agents.history.events import Cell, PlanState
from chaos_agents.search import instance_plans
from chaos_agents.search.plans import EVERY_CALL, Injection, Plan, Site
from chaos_agents.search.survey import CallSite, Survey
from chaos_agents.search.templates import KILL, RETIREMENTS, UNAVAILABLE, slowness

# Lower ranks come first. Each further fault in a plan adds `_LONGER`.
_FIRST, _SINGLE, _UNTIED, _NEW_SITE, _RETRY, _OWN_STEP, _KNOWN_CALL = -1, 0, 1, 2, 4, 5, 8
_LONGER = 4
_MOST_TRIES = 2
_MOST_WAITING = 50_000
_CYCLES_FOR_A_LEAK = 3
_WORST_FIRST: tuple[PlanState, ...] = ("failed", "exposed", "unconfirmed", "held", "left", "pruned", "idle")


class Frontier:
    def __init__(self, survey: Survey, record: Record, depth: int) -> None:
        self.states: dict[Plan, PlanState] = {}
        self._survey = survey
        self._record = record
        self._depth = depth
        self._waiting: dict[Plan, tuple[int, float]] = {}
        self._tries: Counter[Plan] = Counter()
        self._failing: set[frozenset[Injection]] = set()
        self._behaviours: set[object] = set()
        self._usual: dict[tuple[str, CallSite], set[int]] = defaultdict(set)
        for task in record.baseline.load:
            for _, call_site in survey.path_of(task):
                for each in (call_site, CallSite(call_site.site, EVERY_CALL)):
                    self._usual[task.sent.name, each].add(task.sent.case)
        self._add_singles()
        self._add_own_steps()

    def priority(self, plan: Plan, rank: int) -> tuple[int, float]:
        return rank, draw(self._record.start.seed, plan.kind, sorted(map(str, plan.injections)))

    def _add(self, plan: Plan, rank: int) -> None:
        if plan not in self.states and (rank < _KNOWN_CALL or len(self._waiting) < _MOST_WAITING):
            self.states[plan] = "left"
        elif plan not in self._waiting or self._waiting[plan][0] <= rank:
            return
        self._waiting[plan] = self.priority(plan, rank)

    def _add_singles(self) -> None:
        survey = self._survey
        plans = [
            Plan(frozenset([injection]), kind, frozenset(cases))
            for (kind, call_site), cases in self._usual.items()
            if survey.is_tied(call_site.site)
            for injection in survey.injections_at(call_site)
        ]
        # One that waits for a timeout would hold back what its batch has shown, unless sending takes as long.
        holds_back = len(plans) < survey.tasks_in_a_deadline / 2
        for plan in plans:
            if not any(map(self._stalls_a_worker, plan.injections)):
                self._add(plan, _NEW_SITE if plan.is_slow and holds_back else _SINGLE)
            elif all(injection.place == 1 for injection in plan.injections):
                self._add(Plan(plan.injections), _OWN_STEP)
        for site in survey.outbound_sites:
            for injection in () if survey.is_tied(site) else survey.injections_at(CallSite(site, EVERY_CALL)):
                self._add(Plan(frozenset([injection])), _UNTIED)

    def _stalls_a_worker(self, injection: Injection) -> bool:
        """Stock workers wait minutes for their queue, so no later task of a batch would meet its plan."""
        site = injection.site
        return (
            bool(site.store) and site.agent in self._survey.workers and injection.template.family == "silence"
        )

    def _add_own_steps(self) -> None:
        """Races and leaks take many tasks under one fault, and a fault on an instance hits all tasks."""
        survey, slow = self._survey, slowness(self._survey.pause)
        abilities = {shim.agent: shim.abilities for shim in self._record.shims.values()}
        plans: list[Plan] = []
        early: list[Plan] = []
        first: list[Plan] = []
        for site in sorted(
            {Site(site.agent, site.route) for site in survey.outbound_sites if site.path and not site.store}
        ):
            plans.append(Plan(frozenset([Injection(site, EVERY_CALL, slow)])))
            if "processControl" in abilities[site.agent]:
                plans.append(
                    Plan(frozenset([Injection(site, EVERY_CALL, UNAVAILABLE)]), cycles=_CYCLES_FOR_A_LEAK)
                )
        # A kill hits other tasks too, so even one at a call takes a step of its own.
        plans += (
            Plan(frozenset([Injection(site, EVERY_CALL, KILL)]))
            for site in survey.handovers
            if "processControl" in abilities[site.agent]
            and site.agent in survey.workers
            and not survey.spares_instances(site.agent)
        )
        plans = [
            plan for plan in plans if not any(survey.spares(injection.site) for injection in plan.injections)
        ]
        if survey.tries_all and any("processControl" in each for each in abilities.values()):
            # The baseline is one cycle, and cannot show what every task leaks.
            plans.append(Plan(frozenset(), cycles=_CYCLES_FOR_A_LEAK))
        for agent in sorted(abilities):
            if "processControl" in abilities[agent] and not survey.spares_instances(agent):
                early += instance_plans.on_children(survey, self._record, agent)
                if "worker" in abilities[agent] and (timed := instance_plans.at_a_job(survey, agent)):
                    # Every worker is killed some day, and batches are slow where jobs wait for each other.
                    first += timed[:1]
                    early += timed
                    continue
                site = Site(agent)
                can_slow = survey.allows(slow.kind) and not survey.spares(site)
                has_calls = any(each.agent == agent for each in survey.outbound_sites)
                # A retirement tests little unless it finds work in flight.
                busy = [Injection(site, EVERY_CALL, slow)] if can_slow and has_calls else []
                plans.append(Plan(frozenset([Injection(site, EVERY_CALL, KILL)])))
                plans += (Plan(frozenset([*busy, Injection(site, EVERY_CALL, each)])) for each in RETIREMENTS)
        for plan in (*early, *plans):
            if all(survey.allows(injection.template.kind) for injection in plan.injections):
                self._add(plan, _FIRST if plan in first else _UNTIED if plan in early else _OWN_STEP)

    def upcoming(self, most: int) -> list[Plan]:
        """The next plans that can share a load, or else the one that takes a step of its own."""
        ranked = filter(self._is_wanted, sorted(self._waiting, key=self._waiting.__getitem__))
        if (first := next(ranked, None)) is None or not first.kind:
            return [first] if first else []
        # What a rank shows may add plans that should come before the next rank.
        rank = self._waiting[first][0]
        alike = takewhile(lambda plan: plan.kind and self._waiting[plan][0] == rank, ranked)
        return [first, *(plan for plan, _ in zip(alike, range(most - 1), strict=False))]

    def _is_wanted(self, plan: Plan) -> bool:
        parts = (
            frozenset(part)
            for size in range(1, len(plan.injections))
            for part in combinations(plan.injections, size)
        )
        if any(part in self._failing for part in parts):
            self.settle(plan, "pruned")
            return False
        return True

    def settle(self, plan: Plan, state: PlanState) -> None:
        self._waiting.pop(plan, None)
        self.states[plan] = state
        if state == "failed":
            self._failing.add(plan.injections)

    def try_again(self, plan: Plan) -> None:
        """For a plan whose faults did not all fire, or whose task says nothing."""
        self._tries[plan] += 1
        if self._tries[plan] >= _MOST_TRIES:
            self.settle(plan, "idle")
        elif plan in self._waiting and plan.kind:
            # With a later batch, so that none is spent on it alone.
            rank, order = self._waiting[plan]
            self._waiting[plan] = _NEW_SITE if rank == _SINGLE else rank + rank % 2 * _LONGER, order

    def prune(self, plans: Iterable[Plan]) -> None:
        for plan in list(plans):
            self.settle(plan, "pruned")

    @property
    def waiting(self) -> Iterable[Plan]:
        return self._waiting.keys()

    def extend(self, plan: Plan, task: TaskRecord) -> None:
        """Adds one more fault to a plan that held. Calls that only its faults brought about come first."""
        if (
            len(plan.injections) >= self._depth
            or plan.is_exposure
            or any(m.site.route == INBOUND for m in plan.injections)
        ):
            return
        path, kind = self._survey.path_of(task), plan.kind
        behaviour = (kind, *((call_site, has_failed(call)) for call, call_site in path))
        is_news = behaviour not in self._behaviours
        self._behaviours.add(behaviour)
        # Only after its last fault: an earlier one may end the task, and is extended in its own turn.
        first_strikes = {m.name: call.at for call, _ in reversed(path) for m in call.faults if m.changed}
        struck_at = max(first_strikes.values(), default=0)
        for call_site in self._open_call_sites(
            plan, [call_site for call, call_site in path if call.at + call.seconds >= struck_at]
        ):
            rank = _KNOWN_CALL
            if is_news and (kind, call_site) not in self._usual:
                rank = _RETRY if (kind, CallSite(call_site.site, EVERY_CALL)) in self._usual else _NEW_SITE
            cases = plan.cases & self._usual.get((kind, call_site), plan.cases) or frozenset([task.sent.case])
            for injection in self._survey.injections_at(call_site):
                if not injection.template.is_exposure and not self._stalls_a_worker(injection):
                    self._add(
                        Plan(plan.injections | {injection}, kind, cases),
                        rank + _LONGER * (len(plan.injections) - 1),
                    )

    def _open_call_sites(self, plan: Plan, call_sites: Sequence[CallSite]) -> Iterator[CallSite]:
        for call_site in dict.fromkeys(call_sites):
            taken = {injection.place for injection in plan.injections if injection.site == call_site.site}
            if (
                call_site.site.route != INBOUND
                and self._survey.is_tied(call_site.site)
                and not taken & {call_site.place, EVERY_CALL}
            ):
                yield call_site
                if not taken:
                    yield CallSite(call_site.site, EVERY_CALL)

    def cells(self) -> tuple[Cell, ...]:
        plans: dict[Injection, Counter[PlanState]] = defaultdict(Counter)
        alone: dict[Injection, PlanState] = {}
        for plan, state in self.states.items():
            for injection in plan.injections:
                plans[injection][state] += 1
                if len(plan.injections) == 1:
                    alone[injection] = min(state, alone.get(injection, state), key=_WORST_FIRST.index)
        return tuple(
            Cell(str(injection.site), injection.label, alone.get(injection), dict(plans[injection]))
            for injection in sorted(plans)
        )
