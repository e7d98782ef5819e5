"""stored/format-1.jsonl was written by commit 9858764, from these requests. Never write it again."""

import json
from pathlib import Path

import aiohttp
import pytest

from chaos_agents.history.recording import encode_replies, parse_recording
from chaos_agents.stages.local.ports import free_port, url_of
from tests.clients.cloud_sdks import conversation
from tests.shim.test_stand_ins import RECORD, REPLAY, standing_in
from tests.support.shims import NAMES, serving

USER = {"role": "user", "content": f"Sales for {NAMES.marker(1)}?"}
UPLOAD = b'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\nNorth\r\n--b--\r\n'
REQUESTS = {
    "chat": ("/v1/chat/completions", {"model": "m", "messages": [USER]}),
    "chat stream": ("/v1/chat/completions", {"model": "m", "messages": [USER], "stream": True}),
    "responses": ("/v1/responses", {"model": "m", "input": [USER], "stream": True}),
    "anthropic": ("/v1/messages", {"model": "m", "messages": [USER], "stream": True}),
    "gemini": ("/models/m:generateContent", {"contents": [{"role": "user", "parts": [{"text": "Sales?"}]}]}),
    "vertex": ("/models/m:rawPredict", {"anthropic_version": "1", "messages": [USER]}),
    "converse": ("/model/m/converse", conversation([])),
    "converse, with a result": ("/model/m/converse", conversation([{"sales": 1250}])),
    "ollama": ("/api/chat", {"model": "m", "messages": [USER]}),
    "mcp": ("/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "lookup"}}),
    "tool": ("/lookup", {"region": "North", "stream": False}),
    "upload": ("/files", UPLOAD),
}


async def send(shim, name):
    path, body = REQUESTS[name]
    kind = "multipart/form-data; boundary=b" if body is UPLOAD else "application/json"
    headers = {"Content-Type": kind} | ({"anthropic-version": "1"} if name == "anthropic" else {})
    data = body if body is UPLOAD else json.dumps(body)
    async with shim.http.post(shim.url() + path, data=data, headers=headers) as reply:
        return reply.status, await reply.text()


async def test_a_recording_of_format_1_replays_whole():
    path = Path(__file__).with_name("stored") / "format-1.jsonl"
    replies = parse_recording(path.name, path.read_bytes())
    async with standing_in(url_of(free_port()), REPLAY, recording=encode_replies(replies)) as shim:
        for name, reply in zip(REQUESTS, replies, strict=True):
            assert await send(shim, name) == (200, reply.body), name


@pytest.mark.parametrize(("second", "paid"), [(b"\xff\x00 one", 1), (b"\xff\x00 two", 2)])
async def test_an_upload_is_the_same_under_another_boundary(second, paid):
    async def transcribe(_):
        return aiohttp.web.json_response({"text": "North"})

    async with serving(transcribe) as api, standing_in(api.url, RECORD) as shim:
        for content in (b"\xff\x00 one", second):
            form = aiohttp.FormData({"model": "m"})
            form.add_field("file", content, filename="a.wav")
            assert await (await shim.http.post(shim.url(), data=form)).json() == {"text": "North"}
    assert len(api.received) == paid
