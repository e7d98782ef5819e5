from functools import partial
from typing import Any, ClassVar, Literal, Self

from pydantic import model_validator

from chaos_agents.base.lookup import parse_json
from chaos_agents.base.model import Text
from chaos_agents.base.substitution import as_text
from chaos_agents.faults.editing import EditResults, ResultFault, edit_data
from chaos_agents.faults.interfaces import Call
from chaos_agents.faults.values import of_another_type
from chaos_agents.protocols.plain import leaves
from chaos_agents.protocols.reading import data_in
from chaos_agents.protocols.view import Part


class PartialResult(ResultFault):
    """A tool reports success, and its result is incomplete."""

    example: ClassVar[dict[str, Any]] = {"mode": "missing", "field": "sales"}

    mode: Literal["nulled", "missing", "wrongType", "empty"] = "nulled"
    """A field is null, absent or of another type. With `empty`, every list is empty, or else the result.
    Where an MCP tool's output schema forbids that, the field is null, absent, or else 0 or empty."""
    field: Text | None = None
    """The field's name, at any depth. Default: the first that holds a number, or else the last."""

    @model_validator(mode="after")
    def _every_field_has_an_effect(self) -> Self:
        if self.field and self.mode == "empty":
            raise ValueError("`empty` acts on the whole result; remove field")
        return self

    def edit_results(self, call: Call, results: list[Part]) -> None:
        self._spoil(self.mode, call, results)

    def alternatives(self) -> list[EditResults]:
        others = {"nulled": ["missing", "blank"], "missing": ["nulled", "blank"], "empty": ["allBlank"]}
        return [partial(self._spoil, mode) for mode in others.get(self.mode, [])]

    def _spoil(self, mode: str, call: Call, results: list[Part]) -> None:
        call.note = (
            f"no result had the field {self.field}" if self.field else "the results were empty already"
        )
        for result in results:
            if data_in(result.value) is not None:
                edit_data(
                    result, {"empty": _empty, "allBlank": _blank_all}.get(mode, partial(self._field, mode))
                )
            elif not self.field:
                result.value = _in_place_of(mode, result.value)

    def _field(self, mode: str, data: Any) -> None:
        fields = [leaf for leaf in leaves(data) if isinstance(leaf.key, str)]
        numbers = (leaf.key for leaf in fields if type(leaf.value) in (int, float))
        name = self.field or next(numbers, fields[-1].key if fields else None)
        for holder in _containers(data):
            if isinstance(holder, dict) and name in holder:
                if mode == "missing":
                    del holder[name]
                elif mode == "blank":
                    holder[name] = type(holder[name])()
                else:
                    holder[name] = None if mode == "nulled" else of_another_type(holder[name])


def _in_place_of(mode: str, scalar: Any) -> Any:
    if mode == "wrongType":
        return "n/a"
    if mode in ("blank", "allBlank"):
        stated = parse_json(scalar) if isinstance(scalar, str) else None
        return as_text(type(stated)()) if isinstance(stated, int | float) else type(scalar)()
    return ("null" if mode == "nulled" else "") if isinstance(scalar, str) else None


def _blank_all(data: Any) -> None:
    for leaf in list(leaves(data)):
        leaf.value = type(leaf.value)()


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
