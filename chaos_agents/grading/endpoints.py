"""What the reply of an OpenAI-compatible or A2A endpoint says. A failure holds no text of the agent's."""

from dataclasses import dataclass
from typing import Any

from chaos_agents.base.substitution import as_text

_FAILED = ("failed", "rejected", "canceled", "auth-required")
_UNDER_WAY = ("submitted", "working")
_PAUSED = "input-required"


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


def openai_said(documents: list[Any], is_stream: bool, is_done: bool) -> Said:
    """The documents are a completion, or its chunks."""
    if any(_object(document).get("error") for document in documents):
        return Said(failure="the reply holds an error")
    choices = [
        choice
        for document in documents
        for choice in _objects(_object(document).get("choices"))
        if not choice.get("index")
    ]
    if not choices:
        return Said(failure="the reply is no chat completion")
    messages = [_object(choice.get("delta") or choice.get("message")) for choice in choices]
    reasons = [choice["finish_reason"] for choice in choices if choice.get("finish_reason")]
    said = Said("".join(_content(message.get("content")) for message in messages))
    if "content_filter" in reasons or any(message.get("refusal") for message in messages):
        said.failure = "the model refused"
    elif is_stream and not reasons and not is_done:
        said.failure = "the stream ended with no finish reason"
    return said


def _content(content: Any) -> str:
    return content if isinstance(content, str) else _text_of(_objects(content), "")


def a2a_said(documents: list[Any], is_stream: bool) -> Said:
    """The documents are JSON-RPC replies of version 0.3 or 1.0."""
    said, remark = Said(), None
    artifacts: dict[str, str] = {}
    for document in map(_object, documents):
        if error := document.get("error"):
            code = _object(error).get("code")
            return Said(failure="the reply is a JSON-RPC error" + (f" ({code})" if type(code) is int else ""))
        result = _object(document.get("result"))
        wrappers = (result.get(name) for name in ("task", "message", "statusUpdate", "artifactUpdate"))
        result = _object(next(filter(None, wrappers), result))
        said.context_id = str(result.get("contextId") or said.context_id)
        said.task_id = str(result.get("taskId") or result.get("id") or said.task_id)
        if "parts" in result:
            remark = _message_text(result)
        if status := _object(result.get("status")):
            said.state = str(status.get("state")).lower().removeprefix("task_state_").replace("_", "-")
            own = [m for m in _objects(result.get("history")) if m.get("role") in ("agent", "ROLE_AGENT")]
            if message := status.get("message") or (own and own[-1]):
                remark = _message_text(_object(message))
        for artifact in _objects(result.get("artifacts") or [result.get("artifact")]):
            name = str(artifact.get("artifactId"))
            start = artifacts.get(name, "") if result.get("append") else ""
            artifacts[name] = start + _message_text(artifact)
    said.text = "\n".join(artifacts.values()) if artifacts and not (said.is_paused and remark) else remark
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
    return _text_of(_objects(message.get("parts")), "" if "artifactId" in message else "\n")


def _text_of(parts: list[dict[str, Any]], separator: str) -> str:
    found = (part.get("text", part.get("data")) for part in parts)
    return separator.join(as_text(value) for value in found if value is not None)


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
