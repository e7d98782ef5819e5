"""The requests behind `say`, for OpenAI-compatible and A2A endpoints."""

import uuid
from typing import Any, Protocol

from chaos_agents.base.substitution import fill, fill_text
from chaos_agents.load.messages import Outgoing, Values, with_json
from chaos_agents.protocols.replies import Said
from chaos_agents.spec.load import Task
from chaos_agents.spec.requests import A2a, OpenAi

_EVENT_STREAM = {"Accept": "text/event-stream"}
_A2A_METHODS = {
    "0.3": ("message/send", "message/stream", "tasks/get"),
    "1.0": ("SendMessage", "SendStreamingMessage", "GetTask"),
}


class Endpoint(Protocol):
    """One task's side of a conversation."""

    def say(self, text: str, values: Values) -> Outgoing: ...

    def hear(self, text: str, said: Said) -> None:
        """Takes note of the reply to that text, for the next turn."""

    def hear_failure(self, said: Said | None) -> None:
        """Takes note of a turn that failed, before it is asked again."""

    def ask_again(self, said: Said, values: Values) -> Outgoing | None:
        """The request to poll with, where the reply says that work is under way."""


def endpoint_of(task: Task) -> Endpoint | None:
    if task.openai:
        return _Chat(task.openai)
    return _Peer(task.a2a) if task.a2a else None


class _Chat:
    def __init__(self, settings: OpenAi) -> None:
        self._settings = settings
        self._history: list[dict[str, str]] = []

    def say(self, text: str, values: Values) -> Outgoing:
        settings = self._settings
        system = [_message("system", fill_text(settings.system, values))] if settings.system else []
        body = {
            "model": fill_text(settings.model, values),
            "messages": [*system, *self._history, _message("user", text)],
            **({"stream": True} if settings.stream else {}),
            **fill(settings.options, values),
        }
        headers = (_EVENT_STREAM if settings.stream else {}) | settings.headers
        return with_json(settings.path, headers, body, values)

    def hear(self, text: str, said: Said) -> None:
        self._history += [_message("user", text), _message("assistant", said.text or "")]

    def hear_failure(self, said: Said | None) -> None:
        return None

    def ask_again(self, said: Said, values: Values) -> None:
        return None


def _message(role: str, content: str) -> dict[str, str]:
    return {"role": role, "content": content}


class _Peer:
    def __init__(self, settings: A2a) -> None:
        self._settings = settings
        self._turn = 0
        self._thread: dict[str, str] = {}

    def say(self, text: str, values: Values) -> Outgoing:
        settings = self._settings
        # Servers drop a message whose id they have seen, so each turn needs its own.
        own_id = values["task.uuid"]
        own_id = str(uuid.uuid5(uuid.UUID(own_id), str(self._turn))) if self._turn else own_id
        message: dict[str, Any] = {"role": "ROLE_USER", "parts": [{"text": text}]}
        if settings.version == "0.3":
            message = {"kind": "message", "role": "user", "parts": [{"kind": "text", "text": text}]}
        parameters = {"message": {**message, "messageId": own_id, **self._thread}}
        return self._call(
            _A2A_METHODS[settings.version][settings.stream], parameters, values, settings.stream
        )

    def hear(self, text: str, said: Said) -> None:
        self._turn += 1
        # A finished task takes no more messages, and its context does.
        thread = {"contextId": said.context_id, "taskId": said.task_id if said.is_paused else ""}
        self._thread = {name: value for name, value in thread.items() if value}

    def hear_failure(self, said: Said | None) -> None:
        self._turn += 1
        context = (said and said.context_id) or self._thread.get("contextId")
        self._thread = {"contextId": context} if context else {}

    def ask_again(self, said: Said, values: Values) -> Outgoing | None:
        if not (said.is_under_way and said.task_id):
            return None
        return self._call(_A2A_METHODS[self._settings.version][2], {"id": said.task_id}, values, False)

    def _call(self, method: str, parameters: dict[str, Any], values: Values, is_stream: bool) -> Outgoing:
        settings = self._settings
        body = {"jsonrpc": "2.0", "id": values["task.id"], "method": method, "params": parameters}
        headers = {"A2A-Version": settings.version, **(_EVENT_STREAM if is_stream else {})}
        return with_json(settings.path, headers | settings.headers, body, values)
