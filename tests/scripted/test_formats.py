"""The scripted model as the providers' real SDKs meet it, behind a route and as a server."""

import contextlib
import json

import httpx2
import openai
import pydantic
import pytest
from aiohttp.test_utils import TestServer

from chaos_agents.scripted.deciding import WITH_NO_TOOL
from chaos_agents.scripted.script import Script
from chaos_agents.scripted.server import application
from tests.clients.models import NO_ROOTS, Seen, strict_client
from tests.clients.on_node import running_node
from tests.clients.test_table import MODELS
from tests.shim.test_stand_ins import EVERY_WAY, standing_in
from tests.support.shims import running_shim, serving

SCRIPTED = {"scripted": {}}
ON_NODE = "Vercel AI SDK"
MARKS = dict.fromkeys(("Converse", "Nova", "Ollama"), pytest.mark.system) | {ON_NODE: pytest.mark.slow}
CLIENTS = [pytest.param(name, marks=MARKS.get(name, ())) for name in MODELS]
WEATHER = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
QUESTION = "What is the weather in New York?"


@pytest.fixture
async def url():
    async with TestServer(application(Script())) as server:
        yield str(server.make_url("")).rstrip("/")


@pytest.fixture
async def client(url):
    async with httpx2.AsyncClient(verify=NO_ROOTS) as http:
        yield strict_client(openai.AsyncOpenAI, f"{url}/v1", http)


@EVERY_WAY
@pytest.mark.parametrize("name", CLIENTS)
async def test_it_calls_a_tool_states_the_result_and_admits_a_failure(name, is_streamed):
    turns = [Seen(expects_reasoning=False) for _ in range(3)]
    node = running_node(needs_packages=True) if name == ON_NODE else contextlib.nullcontext()
    async with node, serving() as provider, standing_in(provider.url, SCRIPTED) as shim:
        for seen, results in zip(turns, ([], [{"sales": 1250}], [{"error": "down"}]), strict=True):
            await MODELS[name](shim.url(), is_streamed, results, seen)
        calls = await shim.calls()
    assert [(seen.text, [list(call) for call in seen.calls]) for seen in turns] == [
        ("", [["lookup", {"region": "sell"}]]),
        ("lookup returned: sales: 1250", []),
        ("I could not complete that: lookup failed.", []),
    ]
    assert {call.served for call in calls} == {"script"} and not provider.received
    assert is_streamed or all(call.input_tokens and call.output_tokens for call in calls)


async def test_it_reads_the_request_as_a_fault_has_left_it():
    fault = {"match": {"part": "toolResult"}, "inject": {"toolError": {}}}
    async with serving() as provider, standing_in(provider.url, SCRIPTED) as shim:
        await shim.arm(fault)
        await MODELS["Anthropic"](shim.url(), True, [{"sales": 1}], seen := Seen(expects_reasoning=False))
    assert seen.text == "I could not complete that: lookup failed."


async def test_calls_that_are_not_to_a_model_go_upstream():
    async with serving() as upstream, standing_in(upstream.url, SCRIPTED) as shim:
        await shim.post("/prices", {"item": "lamp"})
        (call,) = await shim.calls()
    assert call.served is None and len(upstream.received) == 1


async def test_a_shim_records_that_the_server_answered(url):
    async with running_shim({"llm": url}) as shim:
        await MODELS["OpenAI chat"](shim.url(), True, [], Seen())
        (call,) = await shim.calls()
    assert call.served == "script"


@pytest.mark.parametrize("asks_for_usage", [False, True])
async def test_a_stream_comes_in_pieces_with_usage_only_on_request(client, asks_for_usage):
    stream = await client.chat.completions.create(
        model="m",
        messages=[{"role": "user", "content": QUESTION}],
        tools=[{"type": "function", "function": {"name": "weather", "parameters": WEATHER}}],
        stream=True,
        stream_options={"include_usage": asks_for_usage},
    )
    chunks = [chunk async for chunk in stream]
    calls = [call for chunk in chunks for each in chunk.choices for call in each.delta.tool_calls or []]
    pieces = [call.function.arguments for call in calls]
    assert json.loads("".join(pieces)) == {"city": "New York"} and "New" in pieces
    assert [bool(chunk.usage) for chunk in chunks if not chunk.choices] == [True] * asks_for_usage


async def test_a_conversation_that_the_provider_keeps(client):
    asked = {"model": "m", "tools": [{"type": "function", "name": "weather", "parameters": WEATHER}]}
    first = await client.responses.create(input=QUESTION, **asked)
    result = {"type": "function_call_output", "call_id": first.output[0].call_id, "output": "Sunny."}
    second = await client.responses.create(input=[result], previous_response_id=first.id, **asked)
    assert second.output_text == "weather returned: Sunny."


class Source(pydantic.BaseModel):
    page: int = pydantic.Field(ge=3)


class Answer(pydantic.BaseModel):
    text: str
    sources: list[Source]
    note: str | None


async def test_a_structured_answer_fits_its_schema(client):
    messages = [{"role": "user", "content": QUESTION}]
    chat = await client.chat.completions.parse(model="m", messages=messages, response_format=Answer)
    response = await client.responses.parse(model="m", input=QUESTION, text_format=Answer)
    for parsed in (chat.choices[0].message.parsed, response.output_parsed):
        assert (parsed.text, parsed.sources) == (WITH_NO_TOOL, [Source(page=3)])


@pytest.mark.system
@EVERY_WAY
async def test_ollamas_generate(url, is_streamed):
    import ollama

    async with ollama.AsyncClient(url, verify=NO_ROOTS) as client:
        reply = await client.generate("m", QUESTION, stream=is_streamed)
        said = [each.response async for each in reply] if is_streamed else [reply.response]
    assert "".join(said) == WITH_NO_TOOL and (len(said) > 2) == is_streamed


async def test_what_it_cannot_answer_is_refused_with_the_cause(client):
    with pytest.raises(openai.BadRequestError, match="holds no message"):
        await client.chat.completions.create(model="m", messages=[])
    with pytest.raises(openai.NotFoundError, match="no call to a model"):
        await client.embeddings.create(model="m", input="text")
