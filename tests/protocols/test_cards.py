import pytest
from aiohttp import web

from tests.support.shims import running_shim, serving


@pytest.mark.parametrize(
    ("named", "stays"),
    [
        ("http://0.0.0.0:8080/a2a?v=1", False),
        ("https://localhost/a2a?v=1", False),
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
