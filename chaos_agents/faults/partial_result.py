from typing import Any, ClassVar, Literal, Self

from pydantic import model_validator

from chaos_agents.base.model import Text
from chaos_agents.faults.editing import ResultFault, edit_data
from chaos_agents.faults.interfaces import Call
from chaos_agents.faults.values import of_another_type
from chaos_agents.protocols.plain import leaves
from chaos_agents.protocols.reading import data_in
from chaos_agents.protocols.view import Part


class PartialResult(ResultFault):
    """A tool reports success, and its result is incomplete."""

    example: ClassVar[dict[str, Any]] = {"mode": "missing", "field": "sales"}

    mode: Literal["nulled", "missing", "wrongType", "empty"] = "nulled"
    """A field is null, absent or of another type. With `empty`, every list is empty, or else the result."""
    field: Text | None = None
    """The field's name, at any depth. Default: the first that holds a number, or else the last."""

    @model_validator(mode="after")
    def _every_field_has_an_effect(self) -> Self:
        if self.field and self.mode == "empty":
            raise ValueError("`empty` acts on the whole result; remove field")
        return self

    def edit_results(self, call: Call, results: list[Part]) -> None:
        call.note = (
            f"no result had the field {self.field}" if self.field else "the results were empty already"
        )
        for result in results:
            if data_in(result.value) is not None:
                edit_data(result, _empty if self.mode == "empty" else self._spoil_field)
            elif not self.field:
                result.value = self._in_place_of(result.value)

    def _in_place_of(self, scalar: Any) -> Any:
        if self.mode == "wrongType":
            return "n/a"
        return ("null" if self.mode == "nulled" else "") if isinstance(scalar, str) else None

    def _spoil_field(self, data: Any) -> None:
        fields = [leaf for leaf in leaves(data) if isinstance(leaf.key, str)]
        numbers = (leaf.key for leaf in fields if type(leaf.value) in (int, float))
        name = self.field or next(numbers, fields[-1].key if fields else None)
        for holder in _containers(data):
            if isinstance(holder, dict) and name in holder:
                if self.mode == "missing":
                    del holder[name]
                else:
                    holder[name] = None if self.mode == "nulled" else of_another_type(holder[name])


def _containers(data: Any) -> list[Any]:
    found = [data]
    for holder in found:
        found += (
            v for v in (holder.values() if isinstance(holder, dict) else holder) if isinstance(v, dict | list)
        )
    return found


def _empty(data: Any) -> None:
    for holder in [each for each in _containers(data) if isinstance(each, list)] or [data]:
        holder.clear()
