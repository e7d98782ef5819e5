from functools import partial
from typing import Any

from pydantic import Field

from chaos_agents.faults.editing import EditResults, ResultFault, edit_data
from chaos_agents.faults.interfaces import Call
from chaos_agents.protocols.reading import data_in
from chaos_agents.protocols.view import Part

_FILLER = "This line of the log says nothing new. "


class OversizedResult(ResultFault):
    """Pads a tool's result with filler, in a field `log` or after its text. The facts stay as they are."""

    kibibytes: int = Field(default=256, ge=1, le=2048)
    """How much filler."""

    def edit_results(self, call: Call, results: list[Part]) -> None:
        call.note = "no result was a text or held an object"
        filler = _FILLER * (self.kibibytes * 1024 // len(_FILLER) + 1)
        for result in results:
            if data_in(result.value) is not None:
                edit_data(result, partial(_pad, filler))
            elif isinstance(result.value, str):
                result.value += f"\n{filler}"

    def alternatives(self) -> list[EditResults]:
        """Where the data may have no further field, its copy as text is padded."""
        return [
            lambda call, results: self.edit_results(call, [r for r in results if isinstance(r.value, str)])
        ]


def _pad(filler: str, data: Any) -> None:
    for holder in data[:1] if isinstance(data, list) else [data]:
        if isinstance(holder, dict):
            holder["log" if "log" not in holder else "further_log"] = filler
