from typing import ClassVar, Self

from pydantic import Field, model_validator

from chaos_agents.base.matching import Phase
from chaos_agents.base.model import Model, Text
from chaos_agents.faults.interfaces import Call, CallFault, Forward
from chaos_agents.history.events import Edit
from chaos_agents.protocols.messages import Response, Unreadable
from chaos_agents.protocols.rewriting import Editor, rewrite_request, rewrite_response
from chaos_agents.protocols.view import Part

_CONTEXT = 60


class Replace(Model):
    """Replaces every occurrence of a text."""

    old: Text = Field(alias="from")
    """The text to find. Case matters."""
    new: str = Field(alias="to", max_length=4096)
    """The text to put in its place."""

    @model_validator(mode="after")
    def _differ(self) -> Self:
        if self.old == self.new:
            raise ValueError("from and to are the same, which changes nothing; change one")
        return self


class Corrupt(CallFault):
    """Changes what a message says and keeps it well-formed."""

    phases: ClassVar[tuple[Phase, ...]] = ("response", "request")

    replace: Replace

    async def apply(self, call: Call, forward: Forward) -> Response:
        editor = _Replacer(self.replace, call)
        if call.phase == "request":
            request = call.request
            try:
                request = rewrite_request(call.protocol, request, editor)
            except Unreadable as error:
                call.note = str(error)
            return await forward(request)
        response = await forward(call.request)
        try:
            return await rewrite_response(call.protocol, response, editor)
        except Unreadable as error:
            call.note = str(error)
            return response


class _Replacer(Editor):
    def __init__(self, replace: Replace, call: Call) -> None:
        self._old, self._new, self._call = replace.old, replace.new, call
        other = "request" if call.phase == "response" else "response"
        call.note = f"no {call.phase} held {self._old!r}; check the text, or set match.phase to {other}"

    def wants(self, part: Part) -> bool:
        # Under `match.tool`, the rest of a conversation with a model stays as it is.
        return not (self._call.tool and self._call.protocol.is_model) or part.tool == self._call.tool

    def edit(self, text: str) -> str:
        start = text.find(self._old)
        # A stream can outlast the fault.
        if start < 0 or self._call.undone.is_set():
            return text
        # Whole words only: half of a credential would not be recognised and masked.
        end = start + len(self._old)
        head = text[:start] if start <= _CONTEXT else text[start - _CONTEXT : start].partition(" ")[2]
        tail = text[end:] if len(text) - end <= _CONTEXT else text[end : end + _CONTEXT].rpartition(" ")[0]
        excerpt = head + self._old + tail
        self._call.changed(Edit(excerpt, excerpt.replace(self._old, self._new)))
        return text.replace(self._old, self._new)

    def undecided(self, text: str) -> int:
        after_last = text.split(self._old)[-1]
        longest = min(len(after_last), len(self._old) - 1)
        return next((size for size in range(longest, 0, -1) if after_last.endswith(self._old[:size])), 0)
