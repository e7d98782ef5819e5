"""The plans that strike a worker while it holds a job, or one of an agent's child processes."""

from collections.abc import Iterator

from chaos_agents.base.durations import format_duration
from chaos_agents.evidence.record import Record
from chaos_agents.faults.child import ChildProcess
from chaos_agents.search.plans import EVERY_CALL, FaultTemplate, Injection, Plan, Site
from chaos_agents.search.survey import Survey
from chaos_agents.search.templates import KILL, RETIREMENTS

_LONGEST_FREEZE, _FREEZE_SHARE_OF_DEADLINE = 2.0, 0.25


def at_a_job(survey: Survey, agent: str) -> list[Plan]:
    """The kill, then the retirements. A worker idles between jobs, so its call for a task sets each off."""
    tied = [s for s in survey.outbound_sites if s.agent == agent and survey.has_tied_calls(s)]
    # A call over HTTP is the job's own, where one to the queue may come before the job or after it.
    site = min(
        (site for site in tied if not survey.spares(site)),
        key=lambda site: bool(site.store),
        default=None,
    )
    if site is None:
        return []
    where, match = Site(agent, site.route), {"traffic": "campaign"}
    return [
        _alone(where, FaultTemplate.of(f"{each.label}, at a job", each.kind, "instance", match))
        for each in (KILL, *RETIREMENTS)
    ]


def on_children(survey: Survey, record: Record, agent: str) -> Iterator[Plan]:
    """For each child that outlasted the baseline's load. A task can wait the freeze out."""
    samples = (sample for sample in record.baseline.samples if record.agent_of(sample) == agent)
    seconds = round(min(_LONGEST_FREEZE, _FREEZE_SHARE_OF_DEADLINE * record.start.deadline), 3)
    for written in {str(each): each for sample in samples for each in sample.children}.values():
        child, site = ChildProcess.model_validate(written), Site(agent)
        if not survey.spares(Site(agent, child.route or "")):
            yield _alone(site, FaultTemplate.of(f"{child} killed", "kill", "instance", child=written))
            settings = {"child": written, "duration": format_duration(seconds)}
            yield _alone(site, FaultTemplate.of(f"{child} frozen", "freeze", "instance", None, **settings))


def _alone(site: Site, template: FaultTemplate) -> Plan:
    return Plan(frozenset([Injection(site, EVERY_CALL, template)]))
