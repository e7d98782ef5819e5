import pytest
from aiohttp import web

from tests.support.shims import running_shim, serving


@pytest.mark.parametrize(
    ("named", "stays"),
    [
        ("http://0.0.0.0:8080/a2a?v=1", False),
        ("https://other.example/a2a", True),
    ],
)
async def test_an_idle_shim_keeps_a_client_on_itself_where_the_card_names_the_upstream(named, stays):
    grpc = {"url": "localhost:50051", "transport": "GRPC"}
    card = {"url": named, "additionalInterfaces": [grpc], "supportedInterfaces": [{"url": named}]}

    async def serve_card(request):
        return web.json_response(card if request.method == "GET" else {"jsonrpc": "2.0", "result": card})

    async with serving(serve_card) as peer, running_shim({"peer": peer.url}, join=False) as shim:
        public = await (await shim.http.get(f"{shim.url()}/.well-known/agent-card.json")).json()
        asked = {"jsonrpc": "2.0", "id": 1, "method": "GetExtendedAgentCard"}
        extended = await (await shim.http.post(shim.url(), json=asked)).json()
    url = named if stays else f"{shim.url()}/a2a?v=1"
    assert public == extended["result"]
    assert public == {"url": url, "additionalInterfaces": [grpc], "supportedInterfaces": [{"url": url}]}


async def test_a_card_that_names_another_port_leads_there_and_stays_on_the_route():
    async def serve_card(_):
        return web.json_response({"url": f"{worker.url}/a2a"})

    async with serving() as worker, serving(serve_card) as peer, running_shim({"peer": peer.url}) as shim:
        await shim.post(f"/.chaos-agents/http-{worker.url.rpartition(':')[2]}/unnamed")
        card = await (await shim.http.get(f"{shim.url()}/.well-known/agent-card.json")).json()
        assert await (await shim.http.post(card["url"], data="hello")).text() == "hello"
        calls = await shim.calls(3)
    assert [each.target for each in worker.received] == ["/a2a"]
    assert (calls[2].route, calls[2].path) == ("peer", "/a2a")


async def test_a_local_agent_that_names_its_own_port_is_still_called_through_both_shims():
    async def serve_card(_):
        return web.json_response({"url": f"{peer.url}/a2a"})

    async with (
        serving(serve_card) as peer,
        running_shim(inbound=peer.url, join=False) as its_shim,
        running_shim({"peer": its_shim.url("inbound")}, join=False) as shim,
    ):
        card = await (await shim.http.get(f"{shim.url()}/.well-known/agent-card.json")).json()
    assert card == {"url": f"{shim.url()}/a2a"}
