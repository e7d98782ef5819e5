"""Writes into a call's event whose call it is: its task, its tools, its client and its attempt."""

from functools import partial

from chaos_agents.base.credentials import shortened
from chaos_agents.base.lookup import parse_json
from chaos_agents.base.matching import INBOUND
from chaos_agents.control.messages import ATTEMPT_HEADER, ENTRY
from chaos_agents.history.events import Call
from chaos_agents.protocols.messages import Request
from chaos_agents.protocols.reading import texts_of
from chaos_agents.protocols.view import Protocol
from chaos_agents.shim.attribution import Attribution
from chaos_agents.shim.lineage import ids_in

_ATTEMPT = ATTEMPT_HEADER.lower()
_LONGEST_USER_AGENT = 100


def identify(event: Call, attribution: Attribution, protocol: Protocol, request: Request, text: str) -> None:
    event.task, event.via = attribution.by_name(protocol.traceparent, lambda: request.target + text)
    if protocol.is_model and event.route != INBOUND:
        _identify_prompt(event, attribution, protocol, text)
    elif event.route != INBOUND:
        event.task, tool = attribution.by_arguments(event.task, partial(texts_of, protocol, request))
        event.tools = (tool,) if tool else ()
    if event.route != INBOUND:
        event.user_agent = shortened(request.header("user-agent"), _LONGEST_USER_AGENT)
    if protocol.tool:
        event.tools = (protocol.tool,)
    if event.task is not None:
        event.via = event.via or "lineage"
        if event.route == INBOUND and attribution.lineage.is_in_use:
            attribution.lineage.learn(ids_in(request.target + " " + text), event.task)


def _identify_prompt(event: Call, attribution: Attribution, protocol: Protocol, text: str) -> None:
    parts = list(protocol.request_parts(parse_json(text)))
    markers = attribution.names.markers_in(text)
    if event.task is None and not markers:
        event.task = attribution.by_conversation(parts)
    if len({*markers, event.task} - {None}) > 1:
        event.markers = tuple(sorted(markers))[:16]
    event.tools = tuple({part.tool: None for part in parts if part.tool})
    attribution.note_request(event.task, parts)


def number_attempt(event: Call, attribution: Attribution, protocol: Protocol, request: Request) -> None:
    """Also takes the caller's attempt out of the request's headers, or puts ours in for the next shim."""
    callers = ""
    if event.route == INBOUND:
        if callers := request.header(_ATTEMPT)[:200]:
            request.headers = [pair for pair in request.headers if pair[0].lower() != _ATTEMPT]
        event.entry = callers == ENTRY
    if event.task is not None:
        event.attempt = attribution.next_attempt(event.task, event.route, "" if event.entry else callers)
        if event.attempt and event.route != INBOUND and not protocol.is_model:
            request.headers.append((ATTEMPT_HEADER, event.attempt))
