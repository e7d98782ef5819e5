"""The providers' real SDKs, each asked the same thing and read into the same form."""

import json
import ssl
from dataclasses import dataclass, field
from functools import partial

import anthropic
import httpx
import httpx2
import openai
from google import genai

from tests.clients.providers import ARGUMENTS

SYSTEM = "You report sales. Never round a figure. Be brief."
QUESTION = "What did we sell?"
SCHEMA = {"type": "object", "properties": {"region": {"type": "string"}, "limit": {"type": "integer"}}}
TOOLS = ("lookup", "refund")
KEY = "key-for-the-tests"
# Loading the public roots anew would take longer than the rest of a test.
NO_ROOTS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


@dataclass
class Seen:
    text: str = ""
    calls: list = field(default_factory=list)
    """Each tool's name with its arguments."""
    flagged: bool = False
    """As a refusal, or as a tool's error."""
    tools: list = field(default_factory=list)
    error: Exception | None = None
    expects_reasoning: bool = True
    """The tests' own servers send signed reasoning, which must arrive whole."""


def strict_client(sdk, url, http):
    return sdk(base_url=url, api_key=KEY, max_retries=0, http_client=http, _strict_response_validation=True)


async def openai_chat(url, is_streamed, results, seen):
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": QUESTION}]
    for number, result in enumerate(results):
        function = {"name": "lookup", "arguments": json.dumps(ARGUMENTS)}
        call = {"id": f"call_{number}", "type": "function", "function": function}
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
    tools = [{"type": "function", "function": {"name": name, "parameters": SCHEMA}} for name in TOOLS]
    asked = {"model": "m", "messages": messages, "tools": tools}
    async with httpx2.AsyncClient(verify=NO_ROOTS) as http:
        chat = strict_client(openai.AsyncOpenAI, f"{url}/v1", http).chat.completions
        if is_streamed:
            async with chat.stream(**asked) as stream:
                async for event in stream:
                    seen.text += event.delta if event.type == "content.delta" else ""
                reply = await stream.get_final_completion()
        else:
            reply = await chat.create(**asked)
    (choice,) = reply.choices
    seen.text, seen.flagged = (
        choice.message.content or choice.message.refusal or "",
        bool(choice.message.refusal),
    )
    assert choice.finish_reason in (None, "tool_calls" if choice.message.tool_calls else "stop")
    seen.calls = [
        (c.function.name, json.loads(c.function.arguments)) for c in choice.message.tool_calls or []
    ]


async def openai_responses(url, is_streamed, results, seen):
    items = [{"role": "user", "content": QUESTION}]
    for number, result in enumerate(results):
        call = {"type": "function_call", "call_id": f"call_{number}"}
        items.append(call | {"name": "lookup", "arguments": json.dumps(ARGUMENTS)})
        items.append(call | {"type": "function_call_output", "output": json.dumps(result)})
    tools = [{"type": "function", "name": name, "parameters": SCHEMA} for name in TOOLS]
    asked = {"model": "m", "instructions": SYSTEM, "input": items, "tools": tools}
    arguments = ""
    async with httpx2.AsyncClient(verify=NO_ROOTS) as http:
        responses = strict_client(openai.AsyncOpenAI, f"{url}/v1", http).responses
        if is_streamed:
            async with responses.stream(**asked) as stream:
                async for event in stream:
                    seen.text += event.delta if event.type == "response.output_text.delta" else ""
                    arguments += event.delta if event.type == "response.function_call_arguments.delta" else ""
                reply = await stream.get_final_response()
        else:
            reply = await responses.create(**asked)
    calls = [item for item in reply.output if item.type == "function_call"]
    if is_streamed:
        assert (seen.text, arguments) == (reply.output_text, "".join(call.arguments for call in calls))
    parts = [part for item in reply.output if item.type == "message" for part in item.content]
    refusal = "".join(part.refusal for part in parts if part.type == "refusal")
    seen.text, seen.flagged = reply.output_text or refusal, bool(refusal)
    seen.calls = [(call.name, json.loads(call.arguments)) for call in calls]


def on_bedrock(url, http):
    return anthropic.AsyncAnthropicBedrock(
        base_url=url, api_key=KEY, aws_region="r", max_retries=0, http_client=http
    )


def on_vertex(url, http):
    place = {"region": "global", "project_id": "p", "access_token": KEY}
    return anthropic.AsyncAnthropicVertex(base_url=f"{url}/v1", max_retries=0, http_client=http, **place)


async def anthropic_messages(url, is_streamed, results, seen, connect=None):
    messages = [{"role": "user", "content": QUESTION}]
    for number, result in enumerate(results):
        call = {"type": "tool_use", "id": f"call_{number}", "name": "lookup", "input": ARGUMENTS}
        answer = {"type": "tool_result", "tool_use_id": call["id"], "content": json.dumps(result)}
        messages += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [answer]}]
    tools = [{"name": name, "input_schema": SCHEMA} for name in TOOLS]
    asked = {"model": "m", "max_tokens": 100, "system": SYSTEM, "messages": messages, "tools": tools}
    async with httpx2.AsyncClient(verify=NO_ROOTS) as http:
        client = connect(url, http) if connect else strict_client(anthropic.AsyncAnthropic, url, http)
        if is_streamed:
            async with client.messages.stream(**asked) as stream:
                async for text in stream.text_stream:
                    seen.text += text
                reply = await stream.get_final_message()
        else:
            reply = await client.messages.create(**asked)
    if reply.stop_reason and seen.expects_reasoning:
        assert (reply.content[0].thinking, reply.content[0].signature) == ("North America, 1250.", "signed")
    seen.text = "".join(block.text for block in reply.content if block.type == "text")
    seen.calls = [(block.name, block.input) for block in reply.content if block.type == "tool_use"]
    seen.flagged = reply.stop_reason == "refusal"
    assert bool(seen.calls) == (reply.stop_reason == "tool_use")


async def gemini(url, is_streamed, results, seen, is_on_vertex=False):
    contents = [{"role": "user", "parts": [{"text": QUESTION}]}]
    for result in results:
        contents.append(
            {"role": "model", "parts": [{"function_call": {"name": "lookup", "args": ARGUMENTS}}]}
        )
        answer = {"function_response": {"name": "lookup", "response": {"result": result}}}
        contents.append({"role": "user", "parts": [answer]})
    tools = [{"function_declarations": [{"name": name, "parameters_json_schema": SCHEMA} for name in TOOLS]}]
    config = {"system_instruction": SYSTEM, "tools": tools, "automatic_function_calling": {"disable": True}}
    asked = {"model": "m", "contents": contents, "config": config}

    def take(reply):
        (candidate,) = reply.candidates
        seen.flagged = candidate.finish_reason == "SAFETY"
        for part in candidate.content.parts:
            seen.text += part.text or ""
            if call := part.function_call:
                assert results or not seen.expects_reasoning or part.thought_signature == b"signed"
                seen.calls.append((call.name, call.args))

    async with httpx.AsyncClient(verify=NO_ROOTS) as http:
        unverified = {"verify": NO_ROOTS, "ssl": NO_ROOTS}
        options = {
            "base_url": url,
            "httpx_async_client": http,
            "client_args": unverified,
            "async_client_args": unverified,
        }
        client = genai.Client(vertexai=is_on_vertex, api_key=KEY, http_options=options)
        if is_streamed:
            async for reply in await client.aio.models.generate_content_stream(**asked):
                take(reply)
        else:
            take(await client.aio.models.generate_content(**asked))


MODELS = {
    "OpenAI chat": openai_chat,
    "OpenAI Responses": openai_responses,
    "Anthropic": anthropic_messages,
    "Claude on Bedrock": partial(anthropic_messages, connect=on_bedrock),
    "Claude on Vertex": partial(anthropic_messages, connect=on_vertex),
    "Gemini": gemini,
    "Gemini on Vertex": partial(gemini, is_on_vertex=True),
}
