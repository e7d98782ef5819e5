"""A run's tasks and calls as OpenTelemetry traces: OTLP/JSON, one export request on each line. No bodies."""

import hashlib
from collections.abc import Iterator
from typing import Any

import msgspec

from chaos_agents.base.matching import INBOUND
from chaos_agents.checks.findings import reference
from chaos_agents.evidence.calls import general_path, has_failed
from chaos_agents.evidence.facts import FAILURES, TaskRecord
from chaos_agents.evidence.record import Record
from chaos_agents.history.events import Call
from chaos_agents.protocols.stores.catalog import is_store
from chaos_agents.report.hops import Hop, hop_tree

Json = dict[str, Any]
Service = tuple[str, str]
"""Its name, and its instance."""

_SERVER, _CLIENT, _ERROR = 2, 3, 2
# Collectors limit the size of a request, and of a line in a file.
_SPANS_IN_A_LINE = 500


def otlp_lines(record: Record) -> Iterator[bytes]:
    batch: list[tuple[Service, Json]] = []
    for task in record.tasks.values():
        batch += _spans(record, task)
        if len(batch) >= _SPANS_IN_A_LINE:
            yield _request(batch)
            batch = []
    if batch:
        yield _request(batch)


def _request(batch: list[tuple[Service, Json]]) -> bytes:
    by_service: dict[Service, list[Json]] = {}
    for service, span in batch:
        by_service.setdefault(service, []).append(span)
    resources = [
        {
            "resource": {"attributes": _attributes({"service.name": name, "service.instance.id": instance})},
            "scopeSpans": [{"scope": {"name": "chaos-agents"}, "spans": spans}],
        }
        for (name, instance), spans in by_service.items()
    ]
    return msgspec.json.encode({"resourceSpans": resources}) + b"\n"


def _spans(record: Record, task: TaskRecord) -> Iterator[tuple[Service, Json]]:
    """The root has the ids that the load sent, so the agents' own spans join the same trace."""
    sent, outcome = task.sent, record.grade(task).outcome
    _, trace, root, _ = record.names.traceparent(task.number).split("-")
    facts = {
        "chaos_agents.campaign": record.start.campaign,
        "chaos_agents.step": sent.step,
        "chaos_agents.task": task.number,
        "chaos_agents.purpose": sent.purpose,
        "chaos_agents.outcome": outcome,
    }
    span = {"traceId": trace, "spanId": root, "name": sent.name, "kind": _CLIENT}
    seconds = task.ended.seconds if task.ended else 0.0
    yield ("chaos-agents-load", record.start.run), span | _body(sent.at, seconds, facts, outcome in FAILURES)
    parents = dict(_parents(hop_tree(record, task), root))
    for call in task.calls:
        ids = {"traceId": trace, "spanId": _span_id(call), "parentSpanId": parents.get(reference(call), root)}
        yield (record.agent_of(call), record.instance_of(call)), ids | _call_span(record, call)


def _parents(hops: list[Hop], parent: str) -> Iterator[tuple[str, str]]:
    for hop in hops:
        above = parent
        for call in hop.ends:
            yield reference(call), above
            above = _span_id(call)
        yield from _parents(hop.children, above)


def _span_id(call: Call) -> str:
    return hashlib.blake2b(reference(call).encode(), digest_size=8).hexdigest()


def _call_span(record: Record, call: Call) -> Json:
    facts: dict[str, object] = {
        "http.request.method": call.method,
        "url.path": call.path,
        "http.response.status_code": call.status or None,
    }
    if is_store(call.protocol):
        facts = {
            "db.operation.name": call.method,
            "db.collection.name": call.path or None,
            "db.response.status_code": call.error or None,
        }
    facts |= {
        "gen_ai.usage.input_tokens": call.input_tokens or None,
        "gen_ai.usage.output_tokens": call.output_tokens or None,
        "chaos_agents.route": call.route,
        "chaos_agents.tools": ",".join(call.tools) or None,
        "chaos_agents.faults": ",".join(mark.name for mark in call.faults if mark.changed) or None,
    }
    span = {
        "name": f"{call.method} {general_path(call.path)}",
        "kind": _SERVER if call.route == INBOUND else _CLIENT,
    }
    return span | _body(record.time_of(call), call.seconds, facts, has_failed(call))


def _body(start: float, seconds: float, facts: Json, failed: bool) -> Json:
    return {
        "startTimeUnixNano": str(round(start * 1e6) * 1000),
        "endTimeUnixNano": str(round((start + seconds) * 1e6) * 1000),
        "attributes": _attributes(facts),
        "status": {"code": _ERROR} if failed else {},
    }


def _attributes(facts: Json) -> list[Json]:
    return [
        {"key": key, "value": {"intValue" if isinstance(value, int) else "stringValue": str(value)}}
        for key, value in facts.items()
        if value is not None
    ]
