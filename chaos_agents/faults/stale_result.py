from collections import Counter
from functools import cached_property

from chaos_agents.base.lookup import parse_json
from chaos_agents.faults.editing import ResultFault
from chaos_agents.faults.interfaces import Call
from chaos_agents.protocols.documents import dump
from chaos_agents.protocols.view import Part

_MOST_TOOLS = 256


class StaleResult(ResultFault):
    """A tool keeps giving the first result that the fault saw, as a cache that never expires would."""

    @cached_property
    def _first(self) -> dict[object, str]:
        return {}

    def edit_results(self, call: Call, results: list[Part]) -> None:
        call.note = "no result differed from the first; add cases with other answers"
        position: Counter[str] = Counter()
        for result in results:
            position[result.call_id] += 1
            key = (call.request.method, call.request.path, result.tool, position[result.call_id])
            # Another task's marker would be our doing, and `isolation` would blame the agent for it.
            text = call.names.strip(dump(result.value).decode())
            if len(self._first) < _MOST_TOOLS:
                self._first.setdefault(key, text)
            if self._first.get(key, text) != text:
                result.value = parse_json(self._first[key])
