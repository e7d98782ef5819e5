from typing import Any, ClassVar

from chaos_agents.base.matching import Phase
from chaos_agents.faults.interfaces import Call, CallFault, Forward
from chaos_agents.faults.stores import take_detour
from chaos_agents.protocols.messages import Response
from chaos_agents.protocols.stores.session import Failure
from chaos_agents.protocols.stores.view import StoreView


class ServerError(CallFault):
    """Redis or Postgres answers as in a failover or a conflict. The call takes no effect, and its transaction
    fails on the server too."""

    effect = "fails"
    media = frozenset({"commands"})
    phases: ClassVar[tuple[Phase, ...]] = ("request",)
    example: ClassVar[dict[str, Any]] = {"cause": "readOnly"}

    cause: Failure = "readOnly"
    """`readOnly` refuses writes. `loading` refuses all, as a server that is starting. `conflict` fails a
    Postgres write or COMMIT with 40001, or a Redis EXEC after WATCH. `shutdown` ends the connection."""

    def fits(self, store: StoreView) -> bool:
        return store.session.failure(store.batch, store.operation, self.cause) is not None

    async def apply(self, call: Call, forward: Forward) -> Response:
        store = call.store
        detour = store.session.failure(store.batch, store.operation, self.cause) if store else None
        return await take_detour(call, forward, detour)
