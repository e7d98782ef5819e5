"""Streams that are not SSE, texts that are split over events, and compressed bodies."""

import asyncio
import gzip
import importlib
import json
import random
import sys
import zlib

import brotli
import pytest
from aiohttp import web
from botocore.eventstream import EventStreamBuffer

from chaos_agents.protocols import regrouping, sse
from chaos_agents.protocols.aws_frames import AWS_CHUNKS, AWS_EVENTS
from chaos_agents.protocols.framing import JSON_ARRAY, JSON_LINES, SSE
from chaos_agents.protocols.messages import BODY_LIMIT, Response, Unreadable
from tests.clients import providers
from tests.support.shims import Stream, running_shim, serving

FRAMINGS = {"sse": SSE, "lines": JSON_LINES, "list": JSON_ARRAY, "aws": AWS_EVENTS, "chunks": AWS_CHUNKS}
SOUTH = {"inject": {"corrupt": {"replace": {"from": "North America", "to": "South America"}}}}
zstd = importlib.import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
ENCODINGS = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress, "zstd": zstd.compress}


def fed(framing, content, chance):
    splitter, events, start = framing.splitter(), [], 0
    while start < len(content):
        events += splitter.feed(content[start : (start := start + chance.choice([1, 2, 7, 200]))])
    return events, bytes(splitter.unfinished)


@pytest.mark.parametrize("name", FRAMINGS)
def test_a_stream_is_read_the_same_however_it_is_cut(name):
    framing, chance = FRAMINGS[name], random.Random(name)
    for _ in range(60):
        texts = ("".join(chance.choices('a"\\{}[],\né', k=chance.randrange(9))) for _ in range(4))
        documents = [{"kind": {"text": text, "list": [[], {}]}} for text in texts]
        content = b"".join(framing.written(map(sse.event, documents)))
        events, rest = fed(framing, content, chance)
        assert b"".join(events) + rest == content
        assert [json.loads(data) for data in map(framing.data_of, events) if data] == documents


@pytest.mark.parametrize("name", FRAMINGS)
def test_no_byte_of_a_damaged_stream_is_lost(name):
    framing, chance = FRAMINGS[name], random.Random(name)
    for _ in range(200):
        content = bytearray(b"".join(framing.written([sse.event({"kind": {"text": "a"}})] * 3)))
        for _ in range(3):
            content[chance.randrange(len(content))] = chance.choice(b'\0\xff"]}[{\\\n')
        events, rest = fed(framing, bytes(content), chance)
        assert b"".join(events) + rest == content
        framing.as_sse(bytes(content))


def test_botocore_reads_the_frames_that_the_shim_writes():
    buffer = EventStreamBuffer()
    buffer.add_data(
        b"".join(AWS_EVENTS.written(map(sse.event, [{"start": {"a": 1}}, {"someException": {}}])))
    )
    assert [(each.headers[":message-type"], each.payload) for each in buffer] == [
        ("event", b'{"a": 1}'),
        ("exception", b"{}"),
    ]


def sending(media_type, *chunks, **headers):
    async def handler(request):
        response = web.StreamResponse(headers={"Content-Type": media_type, **headers})
        await response.prepare(request)
        for chunk in chunks:
            await response.write(chunk)
        return response

    return handler


def gemini_list():
    asked = {"contents": [{"role": "user", "parts": [{"functionCall": {}, "functionResponse": {}}]}]}
    items = [json.loads(event[5:]) for event in providers.gemini(asked, is_streamed=True)]
    return json.dumps(items, indent=2).encode()


async def test_a_stream_that_is_one_json_list_takes_the_faults_of_streams_and_of_models():
    def text_of(items):
        return "".join(item["candidates"][0]["content"]["parts"][0]["text"] for item in items)

    async def under(inject):
        await shim.arm({"inject": inject})
        return (await shim.post("/models/m:streamGenerateContent")).body

    async with (
        serving(sending("application/json", gemini_list())) as llm,
        running_shim({"llm": llm.url}) as shim,
    ):
        assert text_of(json.loads(await under(SOUTH["inject"]))) == providers.ANSWER.replace("North", "South")
        assert text_of(json.loads(await under({"cutStream": {"afterEvents": 2}}) + b"]")) == "North Amer"
        *said, failure = json.loads(await under({"streamError": {}}))
        assert (text_of(said), failure["error"]["code"]) == ("North", 503)
        assert await under({"drip": {"every": "1ms"}}) == gemini_list()
        assert await under({"stallStream": {"duration": "1ms"}}) == gemini_list()
        calls = await shim.calls(5)
    assert all(call.faults[0].changed for call in calls)
    assert calls[-1].output_tokens == providers.OUTPUT_TOKENS


def artifact_chunk(text):
    artifact = {"artifactId": "a", "parts": [{"text": text}]}
    return sse.event({"jsonrpc": "2.0", "id": 1, "result": {"artifactUpdate": {"artifact": artifact}}})


SPLIT = {
    "A2A": (sse.MEDIA_TYPE, artifact_chunk),
    "JSON events": (sse.MEDIA_TYPE, lambda text: b": ping\n\n" + sse.event({"id": "N", "text": text})),
    "bare events": (sse.MEDIA_TYPE, lambda text: f"data: {text}\n\n".encode()),
    "lines": (JSON_LINES.media_type, lambda text: json.dumps({"delta": {"text": text}}).encode() + b"\n"),
}


@pytest.mark.parametrize("shape", SPLIT)
async def test_a_text_that_is_split_over_events_is_found(shape):
    (media_type, event), asked = SPLIT[shape], {"jsonrpc": "2.0", "method": "SendMessage" * (shape == "A2A")}
    pieces = ["In No", "rth", " Ame", "rica, not North", " Pole or Nor"]
    async with (
        serving(sending(media_type, *map(event, pieces))) as peer,
        running_shim({"a": peer.url}) as shim,
    ):
        await shim.arm(SOUTH)
        edited = ["In South America", "", "", ", not North", " Pole or Nor"]
        assert (await shim.post(body=asked)).body == b"".join(map(event, edited))
        await shim.arm(
            {"match": {"contains": "North America", "phase": "response"}, "inject": {"httpError": {}}}
        )
        assert (await shim.post(body=asked)).status == 500


async def test_an_event_does_not_wait_for_good_for_the_rest_of_its_text(monkeypatch):
    monkeypatch.setattr(regrouping, "_PATIENCE_SECONDS", 0.01)
    stream = Stream()
    async with serving(stream) as feed, running_shim({"feed": feed.url}) as shim:
        await shim.arm(SOUTH)
        stream.send(b"data: North\n\n")
        reply = await shim.http.get(shim.url())
        assert await asyncio.wait_for(reply.content.readuntil(b"\n\n"), 30) == b"data: North\n\n"


@pytest.mark.parametrize("encoding", ENCODINGS)
async def test_a_compressed_stream_is_counted_and_edited(encoding):
    events = providers.chat(
        {"stream": True, "messages": [{"role": "tool", "tool_call_id": 1, "tool_calls": [{"id": 1}]}]}
    )
    packed = ENCODINGS[encoding]("".join(events).encode())
    handler = sending(sse.MEDIA_TYPE, packed[:50], packed[50:], **{"Content-Encoding": encoding})
    async with serving(handler) as llm, running_shim({"llm": llm.url}) as shim:
        accepts = {"Accept-Encoding": encoding}
        assert (await shim.post("/chat/completions", headers=accepts)).headers["Content-Encoding"] == encoding
        await shim.arm(SOUTH)
        assert b"South America" in (await shim.post("/chat/completions", headers=accepts)).body
        assert [call.output_tokens for call in await shim.calls(2)] == [providers.OUTPUT_TOKENS] * 2
    assert [each.headers["Accept-Encoding"] for each in llm.received] == [encoding] * 2


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_body_that_unpacks_past_the_limit_or_not_at_all_is_not_read(encoding):
    large = brotli.compress(bytes(BODY_LIMIT + 9), quality=1) if encoding == "br" else None
    for body, cause in [
        (large or ENCODINGS[encoding](bytes(BODY_LIMIT + 9)), "larger"),
        (b"\xff" * 9, "cannot"),
    ]:
        with pytest.raises(Unreadable, match=cause):
            Response(status=200, headers=[("Content-Encoding", encoding)], body=body).content()
