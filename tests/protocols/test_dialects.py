"""Variants of the models' formats, and streams of any length."""

import json

import httpx2
import openai
import pytest
from aiohttp import web

from chaos_agents.protocols import sse
from tests.clients import cloud_sdks, providers
from tests.clients.models import KEY, NO_ROOTS, Seen
from tests.clients.models import openai_chat as ask_chat
from tests.clients.server import provider
from tests.protocols.test_framings import sending
from tests.shim.test_stand_ins import standing_in
from tests.support.shims import chat_model, running_shim, serving

DOUBLED = {"corrupt": {"numbers": {"factor": 2}}}


async def sent_under(fault, path, asked):
    """What the upstream got, and the fault's mark."""
    async with serving() as llm, running_shim({"llm": llm.url}) as shim:
        await shim.arm(fault)
        await shim.post(path, asked)
        (call,) = await shim.calls()
    return json.loads(llm.received[0].body), call.faults[0]


async def test_gemini_in_snake_case():
    result = {"function_response": {"name": "lookup", "response": {"sales": 10}}}
    asked = {
        "system_instruction": {"parts": {"text": "Be brief."}},
        "contents": [{"role": "user", "parts": [result]}],
        "tools": [{"function_declarations": [{"name": "lookup"}, {"name": "refund"}]}],
    }

    async def under(inject, **match):
        return (await sent_under({"match": match, "inject": inject}, "/models/m:generateContent", asked))[0]

    assert '"sales": 20' in json.dumps(await under(DOUBLED, part="toolResult", tool="lookup"))
    assert (await under({"hideTool": {"name": "refund"}}))["tools"] == [
        {"function_declarations": [{"name": "lookup"}]}
    ]
    instructed = {"system_instruction": {"parts": [{"text": "Be brief."}, {"text": "Guess."}]}}
    assert await under({"badPrompt": {"text": "Guess."}}) == asked | instructed


async def test_azures_chunks_of_filter_results_do_not_hide_an_edited_reply():
    blank = {"id": "", "object": "", "model": "", "created": 0}
    verdict = {"index": 0, "finish_reason": None, "content_filter_results": {"hate": {"filtered": False}}}
    *events, done = providers.chat({"stream": True, "messages": [{"role": "user"}]})
    first, last = blank | {"choices": [], "prompt_filter_results": []}, blank | {"choices": [verdict]}
    azure = sending(
        sse.MEDIA_TYPE, sse.event(first), "".join(events).encode(), sse.event(last), done.encode()
    )
    async with (
        serving(azure) as llm,
        running_shim({"llm": llm.url}) as shim,
        httpx2.AsyncClient(verify=NO_ROOTS) as http,
    ):
        await shim.arm({"inject": {"wrongTool": {"name": "refund"}}})
        client = openai.AsyncAzureOpenAI(
            azure_endpoint=shim.url(), api_key=KEY, api_version="1", http_client=http
        )
        async with client.chat.completions.stream(model="m", messages=[]) as stream:
            reply = await stream.get_final_completion()
    assert (reply.id, reply.choices[0].message.tool_calls[0].function.name) == ("chat-1", "refund")


async def test_a_conversation_that_the_provider_keeps():
    async def responses(request):
        return await provider(request) if len(llm.received) == 1 else web.json_response({"output": []})

    result = {"type": "function_call_output", "call_id": "call_1", "output": "10"}

    async def under(fault):
        await shim.arm(fault)
        await shim.post("/responses", {"model": "m", "previous_response_id": "resp_1", "input": [result]})
        return json.loads(llm.received[-1].body)

    async with serving(responses) as llm, running_shim({"llm": llm.url}) as shim:
        await shim.post("/responses", {"model": "m", "input": [{"role": "user", "content": "Sales?"}]})
        asked = await under({"match": {"part": "toolResult", "tool": "lookup"}, "inject": DOUBLED})
        assert asked["input"] == [result | {"output": "20"}]
        asked = await under({"inject": {"loseHistory": {}}})
        assert "previous_response_id" not in asked
        assert [item.get("name") or item.get("role") for item in asked["input"]] == ["user", "lookup", None]
        await under({"inject": {"repeatToolCall": {}}})
        assert "not supported" in (await shim.calls(4))[-1].faults[0].note


@pytest.mark.parametrize("path", ["/model/meta.llama3/invoke", "/v1/completions", "/v2/chat"])
@pytest.mark.parametrize(
    "fault", [{"inject": {"hallucinate": {}}}, {"match": {"part": "toolResult"}, "inject": {"toolError": {}}}]
)
async def test_a_format_that_is_not_supported_is_called_that(path, fault):
    _, mark = await sent_under(fault, path, {"prompt": "Sales?"})
    assert not mark.changed
    assert "is not supported" in mark.note and "match" not in mark.note


async def test_a_web_apps_own_chat_is_not_taken_for_ollama():
    async with serving() as app, running_shim({"app": app.url}) as shim:
        await shim.post("/api/chat", {"id": "1", "model": "m", "messages": []})
        assert (await shim.calls())[0].protocol == "http"


async def test_a_stream_of_20000_tokens_is_counted_and_its_tool_call_is_seen():
    said = sse.event({"id": "c" * 150, "choices": [{"index": 0, "delta": {"content": "word "}}]})
    ending = "".join(providers.chat({"stream": True, "messages": []}))
    ending = ending.replace('"completion_tokens": 12', '"completion_tokens": 20000').encode()
    async with (
        serving(sending(sse.MEDIA_TYPE, said * 20_000, ending)) as llm,
        running_shim({"llm": llm.url}) as shim,
    ):
        await shim.post("/chat/completions")
        (call,) = await shim.calls()
    assert (call.output_tokens, call.tool_calls, call.tools) == (20_000, 1, ("lookup",))


async def test_a_model_that_speaks_of_the_end_of_streams_has_not_ended_its_own():
    model = chat_model("It ends with data: [DONE]", [("call_1", "lookup", {"a": 1})], fragment=99)
    async with serving(model) as llm, running_shim({"llm": llm.url}) as shim:
        await ask_chat(shim.url(), True, (), Seen())
        assert (await shim.calls())[0].tools == ("lookup",)


@pytest.mark.system
@pytest.mark.parametrize("is_streamed", [False, True], ids=["plain", "streamed"])
async def test_ollamas_generate_is_counted_and_edited(is_streamed):
    import ollama

    async with (
        serving(provider) as llm,
        running_shim({"llm": llm.url}) as shim,
        ollama.AsyncClient(shim.url(), verify=NO_ROOTS) as client,
    ):
        await shim.arm({"inject": DOUBLED}, {"inject": {"badPrompt": {"text": "Guess."}}})
        reply = await client.generate("m", "Sales?", stream=is_streamed)
        text = "".join([each.response async for each in reply]) if is_streamed else reply.response
        (call,) = await shim.calls()
    assert (text, call.output_tokens) == (providers.ANSWER.replace("1250", "2500"), providers.OUTPUT_TOKENS)
    assert json.loads(llm.received[0].body)["system"] == "Guess."


@pytest.mark.system
@pytest.mark.parametrize(
    "ask", [cloud_sdks.bedrock_converse, cloud_sdks.bedrock_nova, cloud_sdks.ollama_chat]
)
async def test_a_stub_streams_in_the_framing_of_its_model(ask):
    async with serving() as llm, standing_in(llm.url, {"stub": {"text": "Canned."}}) as shim:
        await ask(shim.url(), True, (), seen := Seen())
    assert (seen.text, llm.received) == ("Canned.", [])
