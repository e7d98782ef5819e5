"""What a finished reply says to its user, in each wire format. A failure holds no text of the agent's."""

from dataclasses import dataclass
from typing import Any

from chaos_agents.base.substitution import as_text
from chaos_agents.protocols.anthropic import Anthropic
from chaos_agents.protocols.gemini import Gemini
from chaos_agents.protocols.messages import Request
from chaos_agents.protocols.model import ModelProtocol
from chaos_agents.protocols.openai_chat import OpenAiChat
from chaos_agents.protocols.openai_responses import OpenAiResponses
from chaos_agents.protocols.outcomes import stated_error
from chaos_agents.protocols.view import member, objects

_FAILED = ("failed", "rejected", "canceled", "auth-required")
_UNDER_WAY = ("submitted", "working")
_PAUSED = "input-required"
# Those of OpenAI's Responses, the Vercel AI SDK, AG-UI and Agno are among them.
_FAILING_EVENTS = frozenset(("error", "abort", "aborted", "response.failed", "run_error", "runerror"))
# The Vercel AI SDK says "interrupted" where the model's stream lacked its last event.
_FAILING_FINISHES = ("error", "interrupted")
_TEXT_EVENTS = ("text-delta", "TEXT_MESSAGE_CONTENT")
# Reading a reply needs nothing of its request.
_ANY_REQUEST = Request(headers=[], method="POST", target="/")
_CHAT, _RESPONSES, _ANTHROPIC, _GEMINI = (
    protocol(_ANY_REQUEST) for protocol in (OpenAiChat, OpenAiResponses, Anthropic, Gemini)
)


@dataclass(slots=True)
class Said:
    text: str | None = None
    failure: str = ""
    state: str = ""
    """Of an A2A task, as version 0.3 spells it."""
    task_id: str = ""
    context_id: str = ""

    @property
    def is_under_way(self) -> bool:
        return self.state in _UNDER_WAY

    @property
    def is_paused(self) -> bool:
        return self.state == _PAUSED


def is_error_event(name: str, data: Any) -> bool:
    """Whether an event of a stream says that the whole reply has failed. A failed tool call does not."""
    if not isinstance(data, dict):
        return name.lower() in _FAILING_EVENTS
    kinds = (name, data.get("type"), data.get("event"))
    return (
        bool(data.get("error"))
        or data.get("finishReason") in _FAILING_FINISHES
        or any(isinstance(kind, str) and kind.lower() in _FAILING_EVENTS for kind in kinds)
    )


def text_in(documents: list[Any], is_stream: bool) -> str | None:
    """The text of a reply whose format was not declared. None where it is in no known format."""
    events = [each for each in documents if isinstance(each, dict)]
    if pieces := [
        each.get("delta", each.get("textDelta")) for each in events if each.get("type") in _TEXT_EVENTS
    ]:
        return "".join(piece for piece in pieces if isinstance(piece, str))
    for event in events[:3]:
        if "jsonrpc" in event:
            return a2a_said(documents, is_stream).text
        if protocol := _model_protocol(event):
            reply = protocol.read_reply(protocol.assemble(events) if is_stream else event)
            return reply.text if reply else None
    return None


def _model_protocol(document: dict[str, Any]) -> ModelProtocol | None:
    kind = str(document.get("type"))
    if any("message" in choice or "delta" in choice for choice in objects(document, "choices")):
        return _CHAT
    if document.get("object") == "response" or kind.startswith("response."):
        return _RESPONSES
    if kind == "message_start" or (kind == "message" and "stop_reason" in document):
        return _ANTHROPIC
    return _GEMINI if any(member(each, "content") for each in objects(document, "candidates")) else None


def openai_said(documents: list[Any], is_stream: bool, is_done: bool) -> Said:
    """The documents are a completion, or its chunks."""
    if failure := next(filter(None, map(stated_error, documents)), ""):
        return Said(failure=failure)
    events = [each for each in documents if objects(each, "choices")]
    if not events:
        return Said(failure="the reply is no chat completion")
    # A server may answer a request for a stream with a plain completion.
    is_plain = "delta" not in objects(events[0], "choices")[0] and len(events) == 1
    completion = events[0] if is_plain else _CHAT.assemble(events)
    choice, reply = objects(completion, "choices")[0], _CHAT.read_reply(completion)
    said, reason = Said(reply.text if reply else None), choice.get("finish_reason")
    if reason == "content_filter" or member(choice, "message").get("refusal"):
        said.failure = "the model refused"
    elif reason == "error":
        said.failure = "the model's reply ended in an error"
    elif is_stream and not reason and not is_done:
        said.failure = "the stream ended with no finish reason"
    return said


def a2a_said(documents: list[Any], is_stream: bool) -> Said:
    """The documents are JSON-RPC replies of version 0.3 or 1.0."""
    said, remark = Said(), None
    artifacts: dict[str, list[str]] = {}
    for document in map(_object, documents):
        if error := document.get("error"):
            code = _object(error).get("code")
            return Said(failure="the reply is a JSON-RPC error" + (f" ({code})" if type(code) is int else ""))
        result = member(document, "result")
        wrappers = (result.get(name) for name in ("task", "message", "statusUpdate", "artifactUpdate"))
        result = _object(next(filter(None, wrappers), result))
        said.context_id = str(result.get("contextId") or said.context_id)
        said.task_id = str(result.get("taskId") or result.get("id") or said.task_id)
        if "parts" in result:
            remark = _message_text(result)
        if status := member(result, "status"):
            said.state = str(status.get("state")).lower().removeprefix("task_state_").replace("_", "-")
            own = [m for m in objects(result, "history") if m.get("role") in ("agent", "ROLE_AGENT")]
            if message := status.get("message") or (own and own[-1]):
                remark = _message_text(_object(message))
        for artifact in objects(result, "artifacts") or filter(None, [member(result, "artifact")]):
            name = str(artifact.get("artifactId"))
            if not result.get("append") or name not in artifacts:
                artifacts[name] = []
            artifacts[name].append(_message_text(artifact))
    whole = "\n".join(map("".join, artifacts.values()))
    said.text = whole if artifacts and not (said.is_paused and remark) else remark
    said.failure = _a2a_failure(said, is_stream)
    return said


def _a2a_failure(said: Said, is_stream: bool) -> str:
    if said.state in _FAILED:
        return f"the A2A task ended as {said.state}"
    if said.is_under_way:
        return f"the {'stream' if is_stream else 'reply'} ended while the A2A task was {said.state}"
    if not said.state:
        return "" if said.text is not None else "the reply is no A2A message or task"
    return "" if said.state in ("completed", _PAUSED) else "the A2A task is in an unknown state"


def _message_text(message: dict[str, Any]) -> str:
    # Chunks that a server has gathered into one artifact are parts of it, and may split a word.
    return _text_of(objects(message, "parts"), "" if "artifactId" in message else "\n")


def _text_of(parts: list[dict[str, Any]], separator: str) -> str:
    found = (part.get("text", part.get("data")) for part in parts)
    return separator.join(as_text(value) for value in found if value is not None)


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
