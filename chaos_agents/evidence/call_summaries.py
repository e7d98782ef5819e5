"""What a recorded call said, whatever its protocol: as text for people, and as a summary for judging."""

import re
import zlib
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from chaos_agents.base.identity import TaskNames
from chaos_agents.base.lookup import parse_json
from chaos_agents.base.substitution import as_text
from chaos_agents.detectors import why_malformed
from chaos_agents.history.events import Call, CallSummary
from chaos_agents.protocols import sse
from chaos_agents.protocols.catalog import PROTOCOLS
from chaos_agents.protocols.messages import Request, Response
from chaos_agents.protocols.model import ModelProtocol
from chaos_agents.protocols.outcomes import stated_error
from chaos_agents.protocols.reading import data_in, documents_of
from chaos_agents.protocols.view import Part, Protocol, member

_BY_NAME = {protocol.name: protocol for protocol in PROTOCOLS}
_CUT = "…"
# A history holds no headers of replies. The rate-limit faults, OpenAI and Gemini say it in the body too.
_WAIT = re.compile(r'(?:try again in |retry_?(?:delay|after)"?: ?"?)(\d{1,6}(?:\.\d+)?)(ms|s|\b)', re.I)
_ERROR_TEXT = re.compile(r"\s*(error\b|traceback \(|\w*(error|exception):)", re.I)


class ToolResult(NamedTuple):
    tool: str
    arguments: str
    result: str
    failed: bool


@dataclass(slots=True)
class Reading:
    asked: str
    """Of a prompt, only what follows the model's last turn."""
    got: str
    error: str = ""
    malformed: str = ""
    results: list[ToolResult] = field(default_factory=list)


def summary_of(call: Call, names: TaskNames) -> CallSummary | None:
    """None where the call was recorded with no bodies."""
    if call.request is None:
        return call.summary and _shared(call.summary)

    def checksum(text: str) -> int:
        return zlib.crc32(names.strip(text).encode(errors="replace"))

    said = read_call(call)
    wait = _WAIT.search(call.response or "") if call.status in (429, 503, 529) else None
    summary = CallSummary(
        checksum(said.asked),
        checksum(said.got),
        said.error,
        said.malformed,
        float(wait[1]) / (1000 if wait[2] == "ms" else 1) if wait else 0.0,
        tuple((r.tool, checksum(r.arguments), checksum(r.result), r.failed) for r in said.results[:64]),
    )
    return _shared(summary)


@lru_cache(maxsize=8192)
def _shared(summary: CallSummary) -> CallSummary:
    """Tasks of one case repeat each other's calls."""
    return summary


def read_call(call: Call) -> Reading:
    """A body that was cut, or has no known shape, is given as it is."""
    said = Reading(call.request or "", call.response or "")
    if call.protocol not in _BY_NAME:
        said.error = stated_error(parse_json(said.got)) if '"error"' in said.got else ""
        return said
    body = said.asked.partition("\n")[2] if said.asked.startswith("?") else said.asked
    request = Request(method=call.method, target=call.path, headers=[], body=body.encode(errors="replace"))
    protocol = _BY_NAME[call.protocol](request)
    if isinstance(protocol.asked, dict):
        _read_request(protocol, said)
    if said.got and call.status < 400:
        _read_reply(protocol, said, is_whole=call.status == 200 and not said.got.endswith(_CUT))
    return said


def _read_request(protocol: Protocol, said: Reading) -> None:
    document = protocol.asked
    parts = list(protocol.request_parts(document))
    if not isinstance(protocol, ModelProtocol):
        # The envelope's id differs in every call.
        content = [_line(part) for part in parts] or [as_text(_without_meta(document.get("params", "")))]
        said.asked = " ".join([str(document.get("method", "")), *content]).strip()
        return
    turns = protocol.turns(document)
    roles = list(map(protocol.role_of, turns))
    if "assistant" in roles:
        old = {protocol.history_key: turns[: len(roles) - roles[::-1].index("assistant")]}
        known = sum(1 for _ in protocol.request_parts(document | old))
    else:
        known = 0
    arguments = {part.call_id: as_text(part.value) for part in parts if part.kind == "toolCall"}
    said.asked = "\n".join(map(_line, parts[known:]))
    said.results = [
        ToolResult(part.tool, arguments.get(part.call_id, ""), as_text(part.value), _is_failure(part))
        for part in parts[known:]
        if part.kind == "toolResult" and part.tool
    ]
    if not known and (offered := [offer.name for offer in protocol.offers(document)]):
        said.asked += f"\ntools: {', '.join(offered)}"


def _read_reply(protocol: Protocol, said: Reading, is_whole: bool) -> None:
    is_stream = sse.starts_stream(said.got)
    headers = [("content-type", sse.MEDIA_TYPE)] if is_stream else []
    response = Response(status=200, headers=headers, body=said.got.encode(errors="replace"))
    documents = [document for document in documents_of(protocol, response) if isinstance(document, dict)]
    said.error = next(filter(None, map(stated_error, documents)), "")
    if isinstance(protocol, ModelProtocol) and is_whole and not said.error:
        if is_stream and not protocol.last_event.search(response.body):
            said.malformed = "its stream ends early"
        else:
            said.malformed = _flaw(protocol, documents[0] if documents else {})
    parts = [part for document in documents for part in protocol.response_parts(document)]
    if parts and not (said.error and protocol.is_model):
        said.got = "\n".join(dict.fromkeys(map(_line, parts)))
    elif documents and not protocol.is_model:
        said.got = as_text(documents[-1].get("result", documents[-1].get("error", documents[-1])))


def _flaw(protocol: ModelProtocol, document: dict[str, Any]) -> str:
    reply, asked = protocol.read_reply(document), protocol.asked
    if reply is None:
        return "it is no reply of the model's API"
    offered = [offer.name for offer in protocol.offers(asked)]
    formats = (
        member(asked, "response_format").get("type"),
        member(member(asked, "text"), "format").get("type"),
        member(asked, "generationConfig").get("responseMimeType"),
    )
    calls = [(call.name, call.arguments) for call in reply.calls]
    return why_malformed(reply.text, calls, offered or None, any("json" in str(each) for each in formats))


def _line(part: Part) -> str:
    text = as_text(part.value)
    if part.kind == "text":
        return f"{part.role}: {text}" if part.role else text
    return f"{part.tool}({text})" if part.kind == "toolCall" else f"{part.tool or 'a tool'} gave: {text}"


def _without_meta(params: Any) -> Any:
    return (
        {key: item for key, item in params.items() if key != "_meta"} if isinstance(params, dict) else params
    )


def _is_failure(result: Part) -> bool:
    if result.error_flag and result.error_flag[0].get(result.error_flag[1]) == result.failed:
        return True
    return bool(stated_error(data_in(result.value)) or _ERROR_TEXT.match(as_text(result.value)))
