"""What a campaign means for the instances at hand. Nothing here acts."""

import time
from collections.abc import Callable, Iterator, Mapping, Set
from functools import partial

from chaos_agents.base.draws import draw
from chaos_agents.base.errors import suggest
from chaos_agents.base.matching import INBOUND, CallMatch
from chaos_agents.control.messages import ShimStatus
from chaos_agents.evidence.facts import StepRecord
from chaos_agents.faults.freeze import Freeze
from chaos_agents.faults.kill import Kill
from chaos_agents.faults.timed import TimedFault
from chaos_agents.history.events import FORMAT, FaultPlan, RunStarted, StepAdded, StepPlan
from chaos_agents.protocols.stores.catalog import STORES, UNPARSED
from chaos_agents.spec.campaign import BASELINE, CampaignSpec, FaultCampaign, FaultSpec, Step
from chaos_agents.spec.route_faults import why_not_on, why_unmatched_on
from chaos_agents.spec.safety import count_of

Shims = Mapping[str, ShimStatus]
Placements = dict[str, tuple[FaultSpec, set[str] | None]]
"""Each fault with its instances, where None means all."""

_MOST_NAMED = 10
_WIRING_FOR = {
    "inbound": "inbound: PORT",
    "config": "config: FOLDER",
    "processControl": "processControl: true",
    "pythonProbe": "pythonProbe: true",
}


def first_event(campaign: FaultCampaign, run: str, stage: str) -> RunStarted:
    spec = campaign.spec
    baseline = StepPlan(BASELINE, "correct", spec.baseline.task_count(spec.load.rate))
    return RunStarted(
        format=FORMAT,
        at=time.time(),
        run=run,
        campaign=campaign.metadata.name,
        stage=stage,
        seed=spec.seed,
        deadline=spec.load.deadline,
        steps=(baseline, *(_step_plan(step, spec.load.rate) for step in spec.steps)),
        checks=spec.checks.written(),
        bodies=spec.record.bodies,
    )


def added_step(step: Step, rate: float) -> StepAdded:
    return StepAdded(_step_plan(step, rate), step.written())


def _step_plan(step: Step, rate: float) -> StepPlan:
    faults = tuple(
        FaultPlan(name, fault.kind, fault.fault.on_calls, fault.match.written())
        for name, fault in step.named_faults().items()
    )
    return StepPlan(step.name, step.require, step.task_count(rate), step.repeat, faults)


def _has_route(shim: ShimStatus, route: str | None) -> bool:
    if route == INBOUND:
        return INBOUND in shim.abilities
    return route in shim.routes if route else bool(shim.routes)


def _protocols(shim: ShimStatus, route: str | None) -> dict[str, str]:
    """Of each route that is meant."""
    return {name: shim.stores.get(name, "http") for name in ([route] if route else shim.routes)}


def _why_nowhere(shim: ShimStatus, route: str | None, why_not: Callable[[str], str]) -> str:
    """Empty where at least one of the routes that are meant has a protocol that will do."""
    causes = [(name, protocol, why_not(protocol)) for name, protocol in _protocols(shim, route).items()]
    if not causes or not all(cause for _, _, cause in causes):
        return ""
    name, protocol, cause = causes[0]
    kind = f"a {STORES[protocol].title}" if protocol in STORES else "an HTTP"
    return f"{name} is {kind} route of {shim.agent}, and {cause}."


def _why_unfit(shim: ShimStatus, fault: FaultSpec) -> str:
    return (
        _why_nowhere(shim, fault.match.route, partial(why_not_on, spec=fault)) if fault.watches_calls else ""
    )


def _why_blind(match: CallMatch, shims: Shims, why_not: Callable[[str], str]) -> str:
    """Empty where a rule sees some calls."""
    if cause := _unmatched(match, shims, on_calls=True):
        return cause
    causes = [
        _why_nowhere(
            shim, match.route, lambda protocol: why_not(protocol) or why_unmatched_on(protocol, match)
        )
        for shim in shims.values()
        if _sees(shim, match)
    ]
    return causes[0] if all(causes) else ""


def _why_no_stand_in(protocol: str) -> str:
    return "only HTTP calls are replayed or stubbed; remove the rule" if protocol in STORES else ""


def _why_no_writes(protocol: str) -> str:
    fix = "set its protocol to redis or postgres, or use `reconcile`"
    return f"the shim does not parse its bytes; {fix}" if protocol == UNPARSED else ""


def _childs_route(fault: FaultSpec) -> str | None:
    return fault.fault.child.route if isinstance(fault.fault, Kill | Freeze) and fault.fault.child else None


def can_take(shim: ShimStatus, fault: FaultSpec) -> bool:
    return (
        fault.match.covers_agent(shim.agent)
        and (not fault.watches_calls or _has_route(shim, fault.match.route))
        and not _why_unfit(shim, fault)
        and _childs_route(fault) in (None, *shim.routes)
        and fault.fault.needs() <= set(shim.abilities)
    )


def place(fault: FaultSpec, shims: Shims, busy: Set[str], *facts: object) -> set[str] | None:
    """The instances that get the fault, those that tasks reach first. None means all, newcomers included."""
    wanted = fault.instances or (None if fault.fault.on_calls else 1)
    if wanted is None:
        return None
    able = sorted(name for name, shim in shims.items() if can_take(shim, fault))
    ranks = {name: (name not in busy, draw(*facts, at)) for at, name in enumerate(able)}
    ranked = sorted(able, key=ranks.__getitem__)
    return set(ranked[: count_of(wanted, len(able))])


def reached(placements: Placements, shims: Shims) -> set[str]:
    """The instances that get any of the faults."""
    return {
        name
        for fault, instances in placements.values()
        for name, shim in shims.items()
        if can_take(shim, fault) and (instances is None or name in instances)
    }


def most_reached(step: Step, shims: Shims) -> int:
    """However its faults are placed."""
    placed = {name: (fault, place(fault, shims, set())) for name, fault in step.named_faults().items()}
    everywhere = reached({name: each for name, each in placed.items() if each[1] is None}, shims)
    anywhere = reached({name: (fault, None) for name, (fault, _) in placed.items()}, shims)
    return min(len(anywhere), len(everywhere) + sum(len(some or ()) for _, some in placed.values()))


def dry_run(step: Step, shims: Shims) -> Iterator[str]:
    """What each fault would hit. Which of the able instances get one is decided only as its step begins."""
    for name, fault in step.named_faults().items():
        able, placed = sorted(reached({name: (fault, None)}, shims)), place(fault, shims, set())
        some = "all" if placed is None or len(placed) == len(able) else str(len(placed))
        more = f" and {len(able) - _MOST_NAMED} more" if len(able) > _MOST_NAMED else ""
        calls = f"{fault.probability:.0%} of the matching calls of " if fault.fault.on_calls else ""
        label = name if name == fault.kind else f"{name} ({fault.kind})"
        yield f"{step.name}: {label} would hit {calls}{some} of: {', '.join(able[:_MOST_NAMED])}{more}"


def after_pause(placements: Placements, step: StepRecord, cycle: int) -> Placements:
    """Leaves out what is spent: no instance is struck twice, and no count of first calls starts again."""
    fired = fired_in(step, cycle)
    return {
        name: (fault, instances)
        for name, (fault, instances) in placements.items()
        if name not in fired
        or not (
            isinstance(fault.fault, TimedFault)
            or (fault.calls and fault.calls.first and fault.calls.per == "instance")
        )
    }


def fired_in(step: StepRecord, cycle: int) -> set[str]:
    return step.cycles[cycle].fired | {act.fault for act in step.cycles[cycle].acts}


def obstacles(spec: CampaignSpec, shims: Shims) -> Iterator[str]:
    """What would make a fault or a rule do nothing, found before any task is sent."""
    yield from dict.fromkeys(f"{shim.agent}: {cause}" for shim in shims.values() for cause in shim.obstacles)
    for step in spec.steps:
        for name, fault in step.named_faults().items():
            if not any(can_take(shim, fault) for shim in shims.values()):
                cause = _unmatched(fault.match, shims, fault.watches_calls)
                cause = cause or _unknown_child(fault, shims) or _unable(fault, shims)
                yield f"The fault {name} of step {step.name} cannot act: {cause}"
    for number, served in enumerate(spec.routes):
        if cause := _why_blind(served.match, shims, _why_no_stand_in):
            yield f"The rule routes[{number}] cannot act: {cause}"
    checks = spec.checks
    for rule in checks.effects.rules if checks.effects and checks.effects.enabled else ():
        if cause := _why_blind(rule.match, shims, _why_no_writes):
            yield f"The effects rule {rule.name} cannot see its writes: {cause}"
    for capability in checks.ghosts.capabilities:
        if cause := _unmatched(CallMatch(agent=capability.agent), shims, on_calls=False):
            yield f"The capability at {capability.path} cannot be read: {cause}"


def _unknown_child(fault: FaultSpec, shims: Shims) -> str:
    if not (route := _childs_route(fault)):
        return ""
    routes = {
        route for shim in shims.values() if fault.match.covers_agent(shim.agent) for route in shim.routes
    }
    fix = suggest(route, routes) if routes else "add one with `protocol: stdio`, or use child.command."
    return "" if route in routes else f"child.route is {route}, and the wiring has no such route; {fix}"


def _sees(shim: ShimStatus, match: CallMatch) -> bool:
    return match.covers_agent(shim.agent) and _has_route(shim, match.route)


def _unmatched(match: CallMatch, shims: Shims, on_calls: bool) -> str:
    meant = [shim for shim in shims.values() if match.covers_agent(shim.agent)]
    if not meant:
        agents = (shim.agent for shim in shims.values())
        return f"the selector matches no agent named {match.agent}; {suggest(match.agent or '', agents)}"
    if not on_calls or any(_has_route(shim, match.route) for shim in meant):
        return ""
    owner = match.agent or "any targeted agent"
    if match.route == INBOUND and all("worker" in shim.abilities for shim in meant):
        return f"{meant[0].agent} is a worker, and gets no inbound calls; name one of its routes."
    if match.route == INBOUND:
        return f"add `inbound: PORT` to the wiring of {owner}."
    routes = {route for shim in meant for route in shim.routes}
    if not routes:
        return f"add `routes` to the wiring of {owner}, or set match.route to inbound."
    lack = f"the wiring of {owner} has no" if match.agent else "no targeted agent has a"
    return f"{lack} route {match.route}; {suggest(match.route or '', routes)}"


def _unable(fault: FaultSpec, shims: Shims) -> str:
    meant = (shim for shim in shims.values() if fault.match.covers_agent(shim.agent))
    shim = next(shim for shim in meant if not fault.watches_calls or _has_route(shim, fault.match.route))
    if _childs_route(fault) not in (None, *shim.routes):
        return f"{shim.agent} has no route {_childs_route(fault)}; name the child's own agent in match.agent."
    lacking = sorted(fault.fault.needs() - set(shim.abilities))
    if not lacking:
        return _why_unfit(shim, fault)
    if "inbound" in lacking and "worker" in shim.abilities:
        return (
            f"it needs a port, and {shim.agent} is a worker; aim it at another agent, or change its settings."
        )
    settings = " and ".join(f"`{_WIRING_FOR[ability]}`" for ability in lacking)
    return f"add {settings} to the wiring of {shim.agent}."
