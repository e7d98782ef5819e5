"""The SDKs of AWS, Azure and Ollama. Each is imported when it is used, since that takes long."""

import asyncio
import functools
import json

from tests.clients.models import NO_ROOTS, QUESTION, SCHEMA, SYSTEM, TOOLS
from tests.clients.providers import ARGUMENTS


@functools.cache
def _boto_session():
    import boto3

    return boto3.Session(region_name="us-east-1")


def conversation(results):
    messages = [{"role": "user", "content": [{"text": QUESTION}]}]
    for number, result in enumerate(results):
        call = {"toolUseId": f"call_{number}", "name": "lookup", "input": ARGUMENTS}
        answer = {"toolUseId": call["toolUseId"], "content": [{"json": result}]}
        messages.append({"role": "assistant", "content": [{"toolUse": call}]})
        messages.append({"role": "user", "content": [{"toolResult": answer}]})
    tools = [{"toolSpec": {"name": name, "inputSchema": {"json": SCHEMA}}} for name in TOOLS]
    return {"system": [{"text": SYSTEM}], "messages": messages, "toolConfig": {"tools": tools}}


def _read_converse(reply, seen):
    blocks = reply["output"]["message"]["content"]
    assert (
        not seen.expects_reasoning or blocks[0]["reasoningContent"]["reasoningText"]["signature"] == "signed"
    )
    seen.text = "".join(block.get("text", "") for block in blocks)
    seen.calls = [(b["toolUse"]["name"], b["toolUse"]["input"]) for b in blocks if "toolUse" in b]
    seen.flagged = reply["stopReason"] == "content_filtered"
    assert bool(seen.calls) == (reply["stopReason"] == "tool_use")


def _read_converse_stream(events, seen):
    name = arguments = ""
    for event in events:
        delta = event.get("contentBlockDelta", {}).get("delta", {})
        seen.text += delta.get("text", "")
        arguments += delta.get("toolUse", {}).get("input", "")
        if "contentBlockStart" in event:
            name = event["contentBlockStart"]["start"]["toolUse"]["name"]
        elif "contentBlockStop" in event and name:
            seen.calls.append((name, json.loads(arguments)))
        elif "messageStop" in event:
            seen.flagged = event["messageStop"]["stopReason"] == "content_filtered"


def _bedrock(url):
    from botocore import UNSIGNED
    from botocore.config import Config

    config = Config(signature_version=UNSIGNED, retries={"total_max_attempts": 1})
    return _boto_session().client("bedrock-runtime", endpoint_url=url, config=config)


async def bedrock_converse(url, is_streamed, results, seen):
    client, asked = _bedrock(url), conversation(results) | {"modelId": "vendor.model-v1:0"}
    if is_streamed:
        await asyncio.to_thread(
            lambda: _read_converse_stream(client.converse_stream(**asked)["stream"], seen)
        )
    else:
        await asyncio.to_thread(lambda: _read_converse(client.converse(**asked), seen))


async def bedrock_nova(url, is_streamed, results, seen):
    client = _bedrock(url)
    asked = {"modelId": "us.amazon.nova-lite-v1:0", "body": json.dumps(conversation(results))}

    def invoke():
        if not is_streamed:
            return _read_converse(json.load(client.invoke_model(**asked)["body"]), seen)
        chunks = client.invoke_model_with_response_stream(**asked)["body"]
        return _read_converse_stream((json.loads(each["chunk"]["bytes"]) for each in chunks), seen)

    await asyncio.to_thread(invoke)


async def ollama_chat(url, is_streamed, results, seen):
    import ollama

    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": QUESTION}]
    for result in results:
        call = {"function": {"name": "lookup", "arguments": ARGUMENTS}}
        messages += [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "content": json.dumps(result)},
        ]
    tools = [{"type": "function", "function": {"name": name, "parameters": SCHEMA}} for name in TOOLS]

    def take(reply):
        seen.text += reply.message.content
        seen.calls += [
            (call.function.name, call.function.arguments) for call in reply.message.tool_calls or ()
        ]

    async with ollama.AsyncClient(url, verify=NO_ROOTS) as client:
        reply = await client.chat("m", messages, tools=tools, stream=is_streamed)
        if is_streamed:
            async for each in reply:
                take(each)
        else:
            take(reply)


async def azure_core(url, is_streamed, region, seen):
    from azure.core import PipelineClient
    from azure.core.rest import HttpRequest

    def call():
        with PipelineClient(url, policies=[]) as client:
            request = HttpRequest("POST", f"{url}/lookup", json={"region": region, "stream": is_streamed})
            reply = client.send_request(request)
            reply.raise_for_status()
            seen.text = reply.text()

    await asyncio.to_thread(call)
