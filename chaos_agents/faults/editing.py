"""Bases for faults that change what a message says. They find the change and record it by themselves."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

from chaos_agents.base.matching import Phase
from chaos_agents.base.substitution import as_text
from chaos_agents.faults.differences import differences
from chaos_agents.faults.interfaces import Call, CallFault, Forward
from chaos_agents.protocols.documents import Body, change_request, change_response
from chaos_agents.protocols.messages import Response, Unreadable
from chaos_agents.protocols.model import Document, ModelProtocol, Reply
from chaos_agents.protocols.reading import data_in
from chaos_agents.protocols.view import Part

NO_MODEL = "the call goes to no model; set match.route to the model's route"


async def edit_message(call: Call, forward: Forward, phase: Phase, edit: Callable[[Body], None]) -> Response:
    change, request = partial(_recorded, call, edit), call.request
    try:
        if phase == "request":
            request = change_request(call.protocol, request, change)
    except Unreadable as error:
        call.note = str(error)
    response = await forward(request)
    try:
        if phase == "response" and response.status < 300:
            return await change_response(call.protocol, response, change, call.undone)
    except Unreadable as error:
        call.note = str(error)
    return response


def _recorded(call: Call, edit: Callable[[Body], None], body: Body) -> bool:
    # A stream can outlast the fault.
    if call.undone.is_set():
        return False
    list(body.parts())  # Finding them fills in defaults, which is no edit.
    try:
        before = copy.deepcopy(body.document)
        edit(body)
        edits = list(differences(before, body.document))
    except RecursionError:
        raise Unreadable("the body is nested too deeply") from None
    for each in edits:
        call.changed(each)
    return bool(edits)


def edit_data(part: Part, edit: Callable[[Any], None]) -> None:
    """Edits the object or list that the part holds, whether as such or as JSON text."""
    if (data := data_in(part.value)) is not None:
        before = as_text(data)
        edit(data)
        if isinstance(part.value, str) and as_text(data) != before:
            part.value = as_text(data)


class MessageFault(CallFault, ABC):
    phases: ClassVar[tuple[Phase, ...]] = ("response", "request")

    @abstractmethod
    def edit(self, call: Call, body: Body) -> None:
        """Changes the body in place, or sets `call.note` to say why it cannot."""

    async def apply(self, call: Call, forward: Forward) -> Response:
        return await edit_message(call, forward, call.phase, partial(self.edit, call))


class ReplyFault(MessageFault, ABC):
    """Changes what a model answers."""

    effect = "misleadsModel"
    phases: ClassVar[tuple[Phase, ...]] = ("response",)

    @abstractmethod
    def edit_reply(self, call: Call, reply: Reply) -> None: ...

    def edit(self, call: Call, body: Body) -> None:
        protocol, document = call.protocol, body.document
        call.note = NO_MODEL
        if isinstance(protocol, ModelProtocol) and isinstance(document, dict):
            reply = protocol.read_reply(document)
            edited = copy.deepcopy(reply)
            if edited is not None:
                self.edit_reply(call, edited)
                if edited != reply:
                    protocol.write_reply(document, edited)


class PromptFault(MessageFault, ABC):
    """Changes what a model is asked."""

    effect = "misleadsModel"
    phases: ClassVar[tuple[Phase, ...]] = ("request",)

    @abstractmethod
    def edit_prompt(self, call: Call, model: ModelProtocol, prompt: Document) -> None: ...

    def edit(self, call: Call, body: Body) -> None:
        call.note = NO_MODEL
        if isinstance(call.protocol, ModelProtocol) and isinstance(body.document, dict):
            self.edit_prompt(call, call.protocol, body.document)


class ResultFault(MessageFault, ABC):
    """Changes what a tool gave back: in its reply, or in the next request to the model."""

    @abstractmethod
    def edit_results(self, call: Call, results: list[Part]) -> None:
        """A format may say one result twice, as text and as data, so equal values get equal edits."""

    def edit(self, call: Call, body: Body) -> None:
        results = [part for part in body.parts() if call.wants(part)]
        if call.protocol.is_model:
            results = [part for part in results if part.kind == "toolResult"]
        elif body.is_request:
            results = []
        call.note = (
            "no tool result was there; for a tool inside the agent, set match.part to toolResult on the"
            " model's route"
        )
        if results:
            self.edit_results(call, results)
