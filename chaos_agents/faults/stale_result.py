import hashlib
from collections import Counter
from functools import cached_property

from chaos_agents.base.lookup import parse_json
from chaos_agents.faults.differences import excerpt
from chaos_agents.faults.editing import ResultFault
from chaos_agents.faults.interfaces import Call, Forward
from chaos_agents.faults.stores import NO_RESULT
from chaos_agents.protocols.documents import dump
from chaos_agents.protocols.messages import Response
from chaos_agents.protocols.stores.view import StoreView
from chaos_agents.protocols.view import Part

_MOST_TOOLS = 256
_MOST_READS, _LARGEST_READ = 2048, 16 * 1024


class StaleResult(ResultFault):
    """A tool keeps giving the first result that the fault saw, as a cache that never expires would. On
    Redis and Postgres each read keeps giving its first result, as a replica that has fallen behind would."""

    media = frozenset({"http", "commands"})

    @cached_property
    def _first(self) -> dict[object, str]:
        return {}

    @cached_property
    def _first_reads(self) -> dict[bytes, bytes]:
        return {}

    def fits(self, store: StoreView) -> bool:
        return store.operation.role == "read"

    async def apply(self, call: Call, forward: Forward) -> Response:
        if not (store := call.store):
            return await super().apply(call, forward)
        reply, reads = await forward(call.request), self._first_reads
        if (result := store.result(reply)) is None:
            call.note = NO_RESULT
            return reply
        call.note = "no read was repeated after its result had changed"
        key = hashlib.sha256(store.session.identity(store.operation)).digest()
        if len(reads) < _MOST_READS and len(result) <= _LARGEST_READ:
            reads.setdefault(key, result)
        if (first := reads.get(key, result)) == result:
            return reply
        call.changed(excerpt(*(dump(store.editable(each)).decode() for each in (result, first))))
        return store.with_result(reply, first)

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
