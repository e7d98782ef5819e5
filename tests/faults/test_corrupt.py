import gzip
import json

import openai
import pytest
from aiohttp import web

from tests.support.shims import Stream, chat_model, running_shim, serving

plain_and_streamed = pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
QUESTION = [{"role": "user", "content": "Sales in the north?"}]


def corrupt(old="north", new="south", **match):
    return {"match": match, "inject": {"corrupt": {"replace": {"from": old, "to": new}}}}


async def complete(shim, stream=False, messages=QUESTION):
    """The message as the SDK puts it together."""
    async with openai.AsyncOpenAI(base_url=shim.url(), api_key="none", max_retries=0) as client:
        if not stream:
            return (await client.chat.completions.create(model="m", messages=messages)).choices[0].message
        async with client.chat.completions.stream(model="m", messages=messages) as events:
            return (await events.get_final_completion()).choices[0].message


@pytest.mark.parametrize("gzipped", [False, True], ids=["identity", "gzip"])
@pytest.mark.parametrize(("stream", "fragment"), [(False, 1), (True, 1), (True, 4), (True, 99)])
async def test_a_models_text_is_changed_wherever_it_is_cut(stream, fragment, gzipped):
    model = chat_model("nonorth é north, nor nort", fragment=fragment, gzipped=gzipped)
    async with serving(model) as llm, running_shim({"llm": llm.url}) as shim:
        await shim.arm(corrupt())
        assert (await complete(shim, stream)).content == "nosouth é south, nor nort"
        (mark,) = (await shim.calls())[0].faults
        assert (mark.changed, mark.altered_request) == (True, False)
        await shim.undo()
        assert (await complete(shim, stream)).content == "nonorth é north, nor nort"


@plain_and_streamed
@pytest.mark.parametrize(("match", "mailed"), [({}, 'so"uth'), ({"tool": "north_sales"}, "north")])
async def test_tool_arguments_stay_json_and_names_stay_as_they_are(stream, match, mailed):
    calls = [("north_1", "north_sales", {"north": "far north", "n": 1}), ("2", "mail", {"to": "north"})]
    async with serving(chat_model(tool_calls=calls)) as llm, running_shim({"llm": llm.url}) as shim:
        await shim.arm(corrupt(new='so"uth', **match))
        message = await complete(shim, stream)
    assert [(c.id, c.function.name, json.loads(c.function.arguments)) for c in message.tool_calls] == [
        ("north_1", "north_sales", {"north": 'far so"uth', "n": 1}),
        ("2", "mail", {"to": mailed}),
    ]


async def test_a_request_to_a_model_is_changed_and_its_reply_is_not():
    async with serving(chat_model("north")) as llm, running_shim({"llm": llm.url}) as shim:
        await shim.arm(corrupt(phase="request"))
        assert (await complete(shim)).content == "north"
        assert (await shim.calls())[0].faults[0].altered_request
    assert json.loads(llm.received[0].body)["messages"][0]["content"] == "Sales in the south?"


async def test_the_result_of_a_tool_that_ran_in_process_is_reached_in_the_next_request():
    asked = {"id": "1", "type": "function", "function": {"name": "sales", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": "Is it 1250?"},
        {"role": "assistant", "tool_calls": [asked]},
        {"role": "tool", "tool_call_id": "1", "content": '{"units": 1250}'},
    ]
    async with serving(chat_model("ok")) as llm, running_shim({"llm": llm.url}) as shim:
        await shim.arm(corrupt("1250", "860", phase="request", tool="sales"))
        await complete(shim, messages=messages)
    question, _, result = json.loads(llm.received[0].body)["messages"]
    assert (question["content"], json.loads(result["content"])) == ("Is it 1250?", {"units": 860})


async def test_a_plain_request_is_changed_in_its_path_query_and_gzipped_body():
    async with serving() as db, running_shim({"db": db.url}) as shim:
        await shim.arm(corrupt(new="far south", phase="request"))
        body = gzip.compress(b'{"north": ["north", 1]}')
        headers = {"Content-Encoding": "gzip", "Content-Type": "application/json"}
        await shim.http.post(f"{shim.url()}/north/sales?north=north", data=body, headers=headers)
    assert db.received[0].target == "/far%20south/sales?north=far+south"
    assert json.loads(db.received[0].body) == {"north": ["far south", 1]}


async def test_a_stream_stays_a_stream_and_the_undo_reaches_it_midway():
    stream = Stream("text/plain")
    async with serving(stream) as tools, running_shim({"tools": tools.url}) as shim:
        await shim.arm(corrupt())
        reply = await shim.http.get(shim.url())
        stream.send(b"go no")
        assert await reply.content.readexactly(3) == b"go "
        stream.send(b"rth!")
        assert await reply.content.readexactly(6) == b"south!"
        await shim.undo()
        stream.send(b" north", None)
        assert await reply.content.read() == b" north"


@pytest.mark.parametrize(
    ("body", "encoding", "note"),
    [(b'{"a":  "east"}', "identity", "no response held 'north'"), (b"north", "rot13", "encoded as rot13")],
)
async def test_a_reply_that_is_not_changed_is_untouched_and_says_why(body, encoding, note):
    async def answer(_):
        return web.Response(body=body, headers={"Content-Encoding": encoding})

    async with serving(answer) as tools, running_shim({"tools": tools.url}) as shim:
        await shim.arm(corrupt())
        assert (await shim.post()).body == body
        (mark,) = (await shim.calls())[0].faults
    assert (mark.applied, mark.changed) == (True, False)
    assert note in mark.note
