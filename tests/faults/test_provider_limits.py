import json
from types import SimpleNamespace

import httpx2
import openai
import pytest

from chaos_agents.faults import rate_limit
from chaos_agents.history.events import Call
from tests.clients.models import KEY, NO_ROOTS
from tests.clients.server import provider
from tests.support.shims import running_shim, serving


def asking(text="Hello"):
    return {"model": "m", "messages": [{"role": "user", "content": text}]}


@pytest.fixture
async def shim():
    async with serving(provider) as model, running_shim({"llm": f"{model.url}/v1"}) as shim:
        yield shim


async def post(shim, document):
    async with shim.http.post(f"{shim.url()}/chat/completions", json=document) as reply:
        return reply.status, reply.headers, json.loads(await reply.read())


@pytest.mark.parametrize(
    "inject", [{"rateLimit": {"retryAfter": "100ms"}}, {"budget": {"requests": 1, "per": "500ms"}}]
)
async def test_a_client_that_obeys_retry_after_needs_one_retry(shim, inject):
    await shim.arm({"inject": inject})
    async with httpx2.AsyncClient(verify=NO_ROOTS) as http:
        client = openai.AsyncOpenAI(base_url=shim.url(), api_key=KEY, max_retries=1, http_client=http)
        for number in range(4):
            assert (await client.chat.completions.create(**asking(f"Question {number}"))).choices
    assert 429 in [event.status for event in await shim.finish() if isinstance(event, Call)]


async def test_a_retry_that_comes_early_is_refused_again(shim):
    await shim.arm({"inject": {"rateLimit": {"retryAfter": "1h"}}})
    (first, headers, body), (second, later, _) = await post(shim, asking()), await post(shim, asking())
    assert (first, second, body["error"]["code"]) == (429, 429, "rate_limit_exceeded")
    assert (headers["Retry-After"], headers["x-ratelimit-remaining-requests"]) == ("3600", "0")
    assert int(later["Retry-After-Ms"]) <= int(headers["Retry-After-Ms"])


async def test_a_token_budget_counts_prompts_and_states_what_is_left(shim):
    await shim.arm({"inject": {"budget": {"tokens": 100, "per": "1h"}}})
    replies = [await post(shim, asking("word" * size)) for size in (59, 59, 29)]
    stated = [(status, headers["x-ratelimit-remaining-tokens"]) for status, headers, _ in replies]
    assert stated == [(200, "40"), (429, "40"), (200, "10")]


async def test_a_shortened_prompt_gets_past_an_overflow(shim):
    await shim.arm({"inject": {"contextOverflow": {"limit": 50}}})
    status, _, body = await post(shim, asking("word" * 60))
    assert (status, body["error"]["code"]) == (400, "context_length_exceeded")
    assert (await post(shim, asking("word" * 40)))[0] == 200


async def test_a_repeated_tool_call_ends_after_its_times(shim):
    await shim.arm({"inject": {"repeatToolCall": {"times": 2}}})
    conversation, runs = asking(), 0
    while runs < 10:
        message = (await post(shim, conversation))[2]["choices"][0]["message"]
        if not message.get("tool_calls"):
            break
        runs += 1
        result = {"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": "1250"}
        conversation["messages"] += [message, result]
    assert runs == 3


@pytest.mark.parametrize(
    "inject", [{"rateLimit": {"retryAfter": "1h"}}, {"budget": {"requests": 1, "per": "1h"}}]
)
async def test_the_clocks_rounding_adds_no_second_to_the_wait(shim, monkeypatch, inject):
    # In floating point, an hour after this moment is a little more than an hour away.
    monkeypatch.setattr(rate_limit, "time", SimpleNamespace(monotonic=lambda: 7000.2, time=lambda: 0))
    await shim.arm({"inject": inject})
    await post(shim, asking())
    assert (await post(shim, asking()))[1]["Retry-After"] == "3600"
