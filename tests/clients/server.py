"""One handler for every mock model, and for a plain tool."""

import json

from aiohttp import web

from tests.clients import clouds, providers


def figures(region):
    return {
        "region": region,
        "sales": 1250 if "North" in region else 860,
        "final": True,
        "rows": [{"week": 1}],
    }


def _answer(asked, path):
    """A plain reply, or a stream's events, with the media type of a stream."""
    if path.startswith("/model/"):
        return clouds.bedrock(asked, path), clouds.AWS_STREAM
    if path.startswith("/api/"):
        return clouds.ollama(asked), "application/x-ndjson"
    if path == "/lookup":
        found = figures(asked["region"])
        return [f"{json.dumps(found)}\n"] if asked["stream"] else found, "application/x-ndjson"
    if path.endswith("enerateContent"):
        return providers.gemini(asked, path.endswith("streamGenerateContent")), "text/event-stream"
    answer = {"completions": providers.chat, "responses": providers.responses}.get(path.split("/")[-1])
    return (answer or providers.anthropic)(asked), "text/event-stream"


async def provider(request):
    try:
        reply, media_type = _answer(await request.json(), request.path)
    except AssertionError:
        return web.json_response({"error": {"message": "the conversation is not valid"}}, status=400)
    if isinstance(reply, dict):
        return web.json_response(reply)
    stream = web.StreamResponse(headers={"Content-Type": media_type})
    await stream.prepare(request)
    for event in reply:
        await stream.write(event.encode() if isinstance(event, str) else event)
    return stream
