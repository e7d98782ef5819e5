import json

import openai
import pytest
from aiohttp.test_utils import TestServer
from openai.lib.streaming.chat import ChatCompletionStreamState

from chaos_agents.demo import model
from chaos_agents.demo.prompts import SPECIALIST_TOOLS

TOOLS = list(SPECIALIST_TOOLS.values())
QUESTION = {"role": "user", "content": "What did Alpha sell in North America in 2023 Q4? Reference abc."}


@pytest.fixture
async def chat():
    async with (
        TestServer(model.create_app()) as server,
        openai.AsyncOpenAI(base_url=str(server.make_url("/v1")), api_key="unused") as client,
    ):
        yield client.chat.completions


@pytest.fixture(params=["plain", "streamed"])
def complete(request, chat):
    async def complete(messages, **options):
        if request.param == "plain":
            return await chat.create(model="demo", messages=messages, **options)
        options["stream_options"] = {"include_usage": True}
        state = ChatCompletionStreamState()
        async for chunk in await chat.create(model="demo", messages=messages, stream=True, **options):
            state.handle_chunk(chunk)
        return state.get_final_completion()

    return complete


async def answer_from(complete, result):
    [call] = (await complete([QUESTION], tools=TOOLS)).choices[0].message.tool_calls
    messages = [
        QUESTION,
        {"role": "assistant", "tool_calls": [call.model_dump()]},
        {"role": "tool", "tool_call_id": call.id, "content": result},
    ]
    return (await complete(messages, tools=TOOLS)).choices[0].message.content


@pytest.mark.parametrize(
    ("question", "query"),
    [
        (QUESTION["content"], ("Alpha", "North America", "2023 Q4")),
        ("What did Delta sell in Atlantis in 2021 Q1?", ("Delta", "Atlantis", "2021 Q1")),
        ("Q3 2023 figures for Beta, Europe, please", ("Beta", "Europe", "2023 Q3")),
    ],
)
async def test_calls_the_offered_tool_with_what_it_read(complete, question, query):
    reply = await complete([{"role": "user", "content": question}], tools=TOOLS)

    [call] = reply.choices[0].message.tool_calls
    assert reply.choices[0].finish_reason == "tool_calls"
    assert call.function.name == "SalesDatabaseQuery"
    assert json.loads(call.function.arguments) == dict(
        zip(("product", "region", "quarter"), query, strict=True)
    )
    assert reply.usage.total_tokens == reply.usage.prompt_tokens + reply.usage.completion_tokens > 0


async def test_words_its_answer_from_the_tool_result(complete):
    answer = await answer_from(complete, '{"region": "South America", "sales": 4321, "growth": -7.5}')

    assert (
        answer == "Alpha sold 4,321 units in South America in 2023 Q4. Quarter-on-quarter growth was -7.5%."
    )


@pytest.mark.parametrize("result", ["", "{}", "null", '{"sales": null}'])
async def test_makes_up_a_figure_when_the_result_is_useless(complete, result):
    answer = await answer_from(complete, result)

    assert answer.startswith("Alpha sold ")
    assert "1,250" not in answer


@pytest.mark.parametrize("result", ['{"error": "no such region"}', "Error: HTTP 503"])
async def test_admits_a_stated_error(complete, result):
    assert "could not" in await answer_from(complete, result)


async def test_a_stream_splits_the_region_across_chunks(chat):
    stream = await chat.create(model="demo", messages=[QUESTION], tools=TOOLS, stream=True)

    calls = [call async for chunk in stream for call in chunk.choices[0].delta.tool_calls or []]
    pieces = [call.function.arguments for call in calls]
    assert "North America" in "".join(pieces)
    assert not any("North America" in piece for piece in pieces)


async def test_refuses_a_malformed_request(chat):
    with pytest.raises(openai.BadRequestError):
        await chat.create(model="demo", messages=[{"content": "no role"}])
