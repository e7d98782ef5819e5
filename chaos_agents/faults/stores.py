"""What faults share on routes to databases and queues."""

from collections.abc import Awaitable, Callable

from chaos_agents.base.lookup import parse_json
from chaos_agents.faults.interfaces import Call, Forward
from chaos_agents.protocols.documents import dump
from chaos_agents.protocols.messages import Closed, Request, Response, json_response
from chaos_agents.protocols.stores.session import Detour
from chaos_agents.protocols.stores.view import StoreView, reply_of, request_for

CLOSED_BY_FAULT = "a fault closed the connection"
NO_RESULT = "no reply held a result of up to 1 MiB"


async def take_detour(call: Call, forward: Forward, detour: Detour | None) -> Response:
    """With no detour, the call passes."""
    if detour is None:
        return await forward(call.request)
    call.changed()
    answer = (await forward(request_for(detour.batch))).body if detour.batch else b""
    if not (reply := detour.reply(answer)):
        raise Closed(CLOSED_BY_FAULT)
    return reply_of(reply, detour.error, detour.closes)


async def edit_values(
    call: Call, store: StoreView, reply: Response, edit: Callable[[Call, Forward], Awaitable[Response]]
) -> Response:
    """Lets a fault for JSON edit the values in a result, and writes them back in the store's encoding."""
    if (result := store.result(reply)) is None:
        call.note = NO_RESULT
        return reply

    async def as_json(_: Request) -> Response:
        return json_response(200, dump(store.editable(result)))

    values = parse_json((await edit(call, as_json)).body)
    if not call.has_changed:
        call.note = "no reply held a value that it changes; binary values and ids stay as they are"
        return reply
    if (edited := store.edited(result, values)) == result:
        call.has_changed, call.note = False, "the edited value would not fit its column's type"
    return store.with_result(reply, edited)
