"""Decides from the baseline whether a fault can spare other people's calls."""

from chaos_agents.evidence.calls import is_covered
from chaos_agents.evidence.record import Record
from chaos_agents.history.events import Call
from chaos_agents.spec.campaign import FaultSpec


def aimed(record: Record, fault: FaultSpec) -> FaultSpec:
    """The fault with `match.traffic` set, unless the campaign has set it."""
    if fault.match.traffic or not fault.watches_calls:
        return fault
    traffic = "all" if untied_routes(record, fault) else "campaign"
    return fault.model_copy(update={"match": fault.match.model_copy(update={"traffic": traffic})})


def untied_routes(record: Record, fault: FaultSpec) -> list[str]:
    """The routes on which it cannot tell this run's calls from others."""
    match = fault.match
    if match.traffic or fault.tasks or not fault.watches_calls:
        return []
    own = [call for call in record.baseline.calls if match.covers_agent(record.agent_of(call))]
    meant = [call for call in own if is_covered(match, call) and _is_meant(fault, call)]
    if not meant:
        # A call that only a fault brings about is taken to be tied as the agent's other calls are.
        is_tied = any(call.task is not None for call in own if not call.entry)
        return [] if is_tied else [match.route or "every route"]
    return sorted({call.route for call in meant} - {call.route for call in meant if call.task is not None})


def _is_meant(fault: FaultSpec, call: Call) -> bool:
    """On one MCP path, calls of tools may be tied to tasks where listings are not."""
    return call.protocol != "mcp" or bool(call.tools) != fault.fault.acts_on_listings
