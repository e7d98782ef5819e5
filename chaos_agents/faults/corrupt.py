import copy
from functools import partial
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from chaos_agents.base.lookup import JsonPath, places
from chaos_agents.base.matching import Phase
from chaos_agents.base.model import Model, Text
from chaos_agents.faults.editing import edit_data, edit_message, why_redirect
from chaos_agents.faults.editors import BooleanFlipper, NumberChanger, Replacer
from chaos_agents.faults.interfaces import Call, CallFault, Forward
from chaos_agents.faults.stores import edit_values
from chaos_agents.protocols.documents import Body
from chaos_agents.protocols.holding import gather_until
from chaos_agents.protocols.messages import Message, Response, Unreadable
from chaos_agents.protocols.reading import parts_of, texts_of, values_of
from chaos_agents.protocols.rewriting import Editor, rewrite_request, rewrite_response
from chaos_agents.protocols.stores.view import StoreView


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


class Swap(Model):
    """Makes two texts change places."""

    between: list[Text] = Field(min_length=2, max_length=2)
    """The two texts."""

    @model_validator(mode="after")
    def _differ(self) -> Self:
        if self.between[0] == self.between[1]:
            raise ValueError("the two texts are the same, which changes nothing; change one")
        return self


class ChangeNumbers(Model):
    """Changes every number that is not part of a word, a date or a time."""

    factor: float = Field(default=1.1, ge=0, le=1_000_000)
    """What each is multiplied by. It changes by at least one in its last digit."""


class FlipBooleans(Model):
    """Flips true and false, and a yes or no that begins a text."""


class RemoveField(Model):
    """Removes a field from JSON: a plain body, a tool's arguments or result, or a model's JSON answer."""

    at: JsonPath
    """A JSONPath into that JSON, not into the protocol's envelope."""


class SetField(RemoveField):
    """Sets a field that is there in JSON: a plain body, a tool's arguments or result, or a model's answer."""

    value: Any = None
    """Its new value. Default: null."""


class Corrupt(CallFault):
    """Changes what a message says and keeps it well-formed. With no settings, it puts a value from the
    baseline in place of another of the same field, or else changes the numbers."""

    example: ClassVar[dict[str, Any]] = {"replace": {"from": "North America", "to": "South America"}}
    phases: ClassVar[tuple[Phase, ...]] = ("response", "request")
    media = frozenset({"http", "commands"})
    at_most_one_of: ClassVar[tuple[str, ...]] = ("replace", "swap", "numbers", "booleans", "set", "remove")

    replace: Replace | None = None
    swap: Swap | None = None
    numbers: ChangeNumbers | None = None
    booleans: FlipBooleans | None = None
    set_field: SetField | None = Field(default=None, alias="set")
    remove: RemoveField | None = None

    @property
    def learns_values(self) -> bool:
        return not self.given(self.at_most_one_of)

    def fits(self, store: StoreView) -> bool:
        return store.operation.role in ("read", "receive")

    async def apply(self, call: Call, forward: Forward) -> Response:
        if call.store:
            return await edit_values(call, call.store, await forward(call.request), self._edit)
        return await self._edit(call, forward)

    async def _edit(self, call: Call, forward: Forward) -> Response:
        if field := self.set_field or self.remove:
            return await edit_message(call, forward, call.phase, partial(_edit_fields, call, field))
        if call.phase == "request":
            request = call.request
            try:
                request = rewrite_request(call.protocol, request, self._editor(call, request))
            except Unreadable as error:
                call.note = str(error)
            return await forward(request)
        response = await forward(call.request)
        if note := why_redirect(response):
            call.note = note
            return response
        if self.learns_values:
            await gather_until(response, call.undone)
        try:
            return await rewrite_response(call.protocol, response, self._editor(call, response), call.undone)
        except Unreadable as error:
            call.note = str(error)
            return response

    def _editor(self, call: Call, message: Message) -> Editor:
        if self.replace:
            return Replacer(call, {self.replace.old: self.replace.new})
        if self.swap:
            return Replacer(call, dict(zip(self.swap.between, reversed(self.swap.between), strict=True)))
        if self.booleans:
            return BooleanFlipper(call)
        if not self.numbers and (confusions := list(call.vocabulary.confusions(_said(call, message)))):
            return Replacer(call, dict([confusions[int(call.chance * len(confusions))]]))
        return NumberChanger(call, (self.numbers or ChangeNumbers()).factor)


def _said(call: Call, message: Message) -> str:
    if call.protocol.is_bare:
        return "\n".join(texts_of(call.protocol, message))
    parts = filter(call.wants, parts_of(call.protocol, message))
    return "\n".join(value for part in parts if part.role != "system" for value in values_of(part))


def _edit_fields(call: Call, field: RemoveField, body: Body) -> None:
    def edit(data: Any) -> None:
        # From the back, so that removing an item leaves the earlier indexes right.
        for holder, key in reversed(places(field.at, data)):
            if isinstance(field, SetField):
                holder[key] = copy.deepcopy(field.value)
            else:
                del holder[key]

    call.note = f"no JSON in a {call.phase} had anything to change at {field.at}"
    for part in filter(call.wants, body.parts()):
        edit_data(part, edit)
