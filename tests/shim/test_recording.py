import base64
import gzip

import pytest
from aiohttp import web

from tests.support.placeholders import MASK, plain
from tests.support.shims import NAMES, running_shim, serving

KEY = "sk-made-up-0123456789"
CORRUPT = {"inject": {"corrupt": {"replace": {"from": "north", "to": "south"}}}}


async def blab(request):
    """Repeats the credential, as an error message might."""
    return web.json_response({"error": f"{KEY} may not see north"})


@pytest.mark.parametrize(
    "sent",
    [
        {"headers": {"Authorization": f"Bearer {KEY}"}},
        {"headers": {"X-Api-Key": KEY}},
        {"headers": {"Cookie": f"theme=dark; session={KEY}"}},
        {"params": {"api_key": KEY}},
        {"json": {"query": "a", "options": {"api_key": KEY}}},
        {"data": {"grant_type": "client_credentials", "client_secret": KEY}},
    ],
    ids=["bearer", "header", "cookie", "query", "json", "form"],
)
async def test_a_credential_reaches_the_upstream_and_no_event(sent):
    async with serving(blab) as tools, running_shim({"tools": tools.url}) as shim:
        await shim.arm(CORRUPT)
        assert KEY in await (await shim.http.post(f"{shim.url()}/keys/{KEY}", **sent)).text()
        call, _ = await shim.finish()
    assert KEY.encode() not in b"".join(shim.lines)
    assert plain(f"{call.path} {call.faults[0].edits[0].after}") == f"/keys/{MASK} {MASK} may not see south"
    assert f"{MASK} may not see south" in plain(call.response)


async def test_the_login_in_a_routes_url_is_sent_and_not_recorded():
    async with (
        serving(blab) as tools,
        running_shim({"tools": tools.url.replace("//", f"//me:{KEY}@")}) as shim,
    ):
        await shim.post()
        call, _ = await shim.finish()
    assert (
        tools.received[0].headers["Authorization"]
        == f"Basic {base64.b64encode(f'me:{KEY}'.encode()).decode()}"
    )
    assert plain(call.response) == f'{{"error": "{MASK} may not see north"}}'


async def test_what_a_pods_secrets_hold_is_masked_under_any_name(monkeypatch):
    monkeypatch.setenv("CHAOS_AGENTS_FROM_SECRET_LLM", "https://team.llm.test/api/t0k3n/v1")
    monkeypatch.setenv("CHAOS_AGENTS_FROM_SECRET_LICENSED_TO", "a1b2c3d4e5f6")
    monkeypatch.setenv("CHAOS_AGENTS_FROM_SECRET_MODEL", "gpt-4o")
    async with serving() as tools, running_shim({"tools": tools.url}) as shim:
        await shim.post("/api/t0k3n/v1", {"said": "gpt-4o at team.llm.test, a1b2c3d4e5f6"})
        (call,) = await shim.calls()
    assert plain(f"{call.path} {call.response}") == f'/api/{MASK}/v1 {{"said": "gpt-4o at {MASK}, {MASK}"}}'


async def test_a_token_that_the_upstream_hands_out_is_masked():
    async def log_in(_):
        return web.json_response({"access_token": KEY, "token_type": "a-bearer"})

    async with serving(log_in) as tools, running_shim({"tools": tools.url}) as shim:
        await shim.post()
        (call,) = await shim.calls()
    assert plain(call.response) == f'{{"access_token": "{MASK}", "token_type": "a-bearer"}}'


async def test_a_long_body_is_cut_and_no_half_of_a_credential_stays():
    async with serving() as tools, running_shim({"tools": tools.url}) as shim:
        body = "a" * (16 * 1024 - 12) + KEY + "b" * 100_000
        await (await shim.http.post(shim.url(), data=body, headers={"X-Api-Key": KEY})).read()
        (call,) = await shim.calls()
    assert plain(call.request) == plain(call.response) == "a" * (16 * 1024 - 12) + MASK + "…"


async def test_bodies_are_kept_decompressed_and_headers_by_allow_list():
    async with serving() as tools, running_shim({"tools": tools.url}) as shim:
        headers = {"Content-Encoding": "gzip", "Content-Type": "text/plain", "X-Customer": "someone"}
        await (await shim.http.post(f"{shim.url()}/a?b=1", data=gzip.compress(b"hi"), headers=headers)).read()
        (call,) = await shim.calls()
    assert (call.path, call.request, call.response) == ("/a", "?b=1\nhi", "hi")
    assert call.headers == {"content-encoding": "gzip", "content-type": "text/plain"}


async def test_without_bodies_no_content_leaves_the_shim():
    async with serving() as tools, running_shim({"tools": tools.url}, bodies=False) as shim:
        await shim.arm(CORRUPT)
        await shim.post("/a?q=private", {"region": "private north", "for": NAMES.marker(4)})
        call, _ = await shim.finish()
    assert (call.task, call.faults[0].changed) == (4, True)
    assert (call.request, call.response, call.headers, call.faults[0].edits) == (None, None, None, ())
    assert b"private" not in b"".join(shim.lines)
