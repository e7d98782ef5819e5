"""URLs by which an upstream names itself must not lead a client around the shim."""

import httpx
import pytest
from aiohttp import web
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from chaos_agents.protocols.messages import Request
from chaos_agents.shim.relocation import Relocation
from chaos_agents.shim.upstream import Destination
from tests.clients.models import NO_ROOTS
from tests.clients.peers import hosting
from tests.support.shims import running_shim, serving


async def test_a_write_that_starlette_redirects_stays_on_the_route_with_its_credentials():
    async def order(request):
        return JSONResponse([await request.json(), request.headers["authorization"]])

    application = Starlette(routes=[Route("/orders/", order, methods=["POST"])])
    async with (
        hosting(lambda _: application) as url,
        running_shim({"orders": url}) as shim,
        httpx.AsyncClient(verify=NO_ROOTS, follow_redirects=True, headers={"Authorization": "a"}) as client,
    ):
        assert (await client.post(f"{shim.url()}/orders", json=1)).json() == [1, "a"]
        assert [(call.path, call.status) for call in await shim.calls(2)] == [
            ("/orders", 307),
            ("/orders/", 200),
        ]


async def test_links_and_cookies_work_on_the_idle_shims_url():
    async def page(request):
        own = f"http://{request.host}"
        headers = {
            "Link": f'<{own}/items?page=2>; rel="next", <https://other.example/a>; rel="help"',
            "Operation-Location": f"{own}/jobs/1",
            "Set-Cookie": "session=1; Domain=api.example; Secure; Path=/",
        }
        return web.Response(text=request.headers.get("Cookie", ""), headers=headers)

    async with (
        serving(page) as tools,
        running_shim({"tools": tools.url}, join=False) as shim,
        httpx.AsyncClient(verify=NO_ROOTS) as client,
    ):
        first = await client.get(f"{shim.url()}/items")
        assert {name: link["url"] for name, link in first.links.items()} == {
            "next": f"{shim.url()}/items?page=2",
            "help": "https://other.example/a",
        }
        assert first.headers["Operation-Location"] == f"{shim.url()}/jobs/1"
        assert (await client.get(first.links["next"]["url"])).text == "session=1"


@pytest.mark.parametrize(
    ("named", "moved"),
    [
        ("https://API.example:443/v1/a?b=%2F#c", "http://shim/a?b=%2F#c"),
        ("//api.example/v1/a", "http://shim/a"),
        ("/v1/a", "/a"),
        ("a/b", "a/b"),
        ("/login", "/.chaos-agents/https-443/login"),
        ("https://api.example/v1/", "http://shim/.chaos-agents/https-443/v1/"),
        ("https://api.example/v10", "http://shim/.chaos-agents/https-443/v10"),
        ("https://api.example:8443/v1/a", None),
        ("http://api.example/v1/a", None),
        ("https://api.example.org/v1/a", None),
        ("https://api.example:x/", None),
    ],
)
def test_where_the_shim_adds_the_path_of_a_url_that_the_agent_never_saw(named, moved):
    request = Request(method="GET", target="/", headers=[("Host", "shim")])
    relocation = Relocation(request, Destination("https://api.example/v1", adds_path=True), None)
    assert relocation.url(named) == (moved or named)
