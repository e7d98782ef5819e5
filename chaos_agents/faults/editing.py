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
from chaos_agents.protocols.catalog import MODEL_FORMATS, why_unsupported
from chaos_agents.protocols.documents import Body, change_request, change_response
from chaos_agents.protocols.messages import Response, Unreadable
from chaos_agents.protocols.model import Document, ModelProtocol, Reply
from chaos_agents.protocols.reading import data_in
from chaos_agents.protocols.view import Part


def why_no_model(call: Call) -> str:
    return why_unsupported(call.protocol) or (
        f"no call was in a supported format of models ({MODEL_FORMATS}); if the agent uses one of these, set"
        " match.route to the model's route"
    )


def why_redirect(response: Response) -> str:
    """Empty for any other reply. A client follows a redirect without reading its body."""
    if 300 <= response.status < 400 and response.header("location"):
        return f"the reply was a redirect ({response.status}), whose body nobody reads; match where it leads"
    return ""


async def edit_message(call: Call, forward: Forward, phase: Phase, edit: Callable[[Body], None]) -> Response:
    change, request = partial(_recorded, call, edit), call.request
    try:
        if phase == "request":
            request = change_request(call.protocol, request, change)
    except Unreadable as error:
        call.note = str(error)
    response = await forward(request)
    if phase == "response" and response.status >= 300:
        call.note = why_redirect(response) or f"the reply had the status {response.status}, and no result"
        return response
    try:
        if phase == "response":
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
        call.note = why_no_model(call)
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
        call.note = why_no_model(call)
        if isinstance(call.protocol, ModelProtocol) and isinstance(body.document, dict):
            self.edit_prompt(call, call.protocol, body.document)


EditResults = Callable[[Call, list[Part]], None]


class ResultFault(MessageFault, ABC):
    """Changes what a tool gave back: in its reply, or in the next request to the model."""

    @abstractmethod
    def edit_results(self, call: Call, results: list[Part]) -> None:
        """A format may say one result twice, as text and as data, so equal values get equal edits."""

    def alternatives(self) -> list[EditResults] | None:
        """What to try where a typed tool's client would refuse the edit. With None, it is made regardless."""
        return None

    def edit(self, call: Call, body: Body) -> None:
        call.note = (
            "no tool result was there; for a tool inside the agent, set match.part to toolResult on the"
            " model's route"
        )
        if not (results := _results(call, body)):
            call.note = why_unsupported(call.protocol) or call.note
            return
        if (alternatives := self.alternatives()) is None or not call.protocol.memory.output_schemas:
            self.edit_results(call, results)
            return
        for way in (self.edit_results, *alternatives):
            trial = Body.parse(call.protocol, body.dump(), body.is_request)
            way(call, _results(call, trial))
            if call.protocol.accepts(trial.document) or not call.protocol.accepts(body.document):
                way(call, results)
                return
        call.note = "the tool's output schema allows no such result, so its client would only raise an error"


def _results(call: Call, body: Body) -> list[Part]:
    results = [part for part in body.parts() if call.wants(part)]
    if call.protocol.is_model:
        return [part for part in results if part.kind == "toolResult"]
    return [] if body.is_request else results
