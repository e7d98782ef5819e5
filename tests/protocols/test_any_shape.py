"""Agents and upstreams send anything, and no fault may crash on it."""

import asyncio
import contextlib
import json

import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from chaos_agents.base.identity import TaskNames
from chaos_agents.base.matching import FaultMatch
from chaos_agents.faults.catalog import Inject
from chaos_agents.faults.corrupt import Corrupt
from chaos_agents.faults.editing import MessageFault
from chaos_agents.faults.hide_tool import HideTool
from chaos_agents.faults.interfaces import Call
from chaos_agents.faults.vocabulary import Vocabulary
from chaos_agents.protocols.a2a import move_card
from chaos_agents.protocols.catalog import PROTOCOLS
from chaos_agents.protocols.messages import Disconnect, Request, Response
from chaos_agents.protocols.plain import PlainHttp, leaves
from chaos_agents.protocols.reading import fields_of, texts_of
from tests.clients import cloud_sdks, clouds, providers
from tests.clients.table import ROWS

EDITS = [Inject.model_validate(row.inject).choice()[1] for row in ROWS]
EDITS = {repr(fault): fault for fault in EDITS if isinstance(fault, MessageFault | Corrupt | HideTool)}
ODD_VALUES = st.sampled_from([None, 1, True, "", "\ud800", "{", [], {}, [None], [[]], [{}], {"text": 1}])
CALL = {"id": "1", "call_id": "1", "name": "lookup", "arguments": '{"limit": 5}', "input": {"limit": 5}}
TEXT = [{"type": "text", "text": "North America: 1"}]
RPC = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}


def prompts(name):
    tools = {"tools": [{"name": "refund", "functionDeclarations": [{"name": "refund"}]}]}
    user = {"role": "user", "content": "Never guess.", "parts": TEXT}
    name = name.removeprefix("vertex-").replace("bedrock-anthropic", "anthropic")
    return tools | {
        "bedrock-converse": cloud_sdks.conversation([{"sales": 1}]),
        "ollama-generate": {"system": "Never guess.", "prompt": "Sales?"},
        "ollama-chat": {
            "messages": [
                user,
                {
                    "role": "assistant",
                    "tool_calls": [{"function": {"name": "lookup", "arguments": {"a": 1}}}],
                },
                {"role": "tool", "content": '{"sales": 1}'},
            ]
        },
        "openai-chat": {
            "messages": [
                user,
                {"role": "assistant", "tool_calls": [{"id": "1", "function": CALL}]},
                {"role": "tool", "tool_call_id": "1", "content": '{"sales": 1}'},
            ]
        },
        "openai-responses": {
            "input": [
                user,
                CALL | {"type": "function_call"},
                {"type": "function_call_output", "call_id": "1", "output": TEXT},
            ]
        },
        "anthropic": {
            "system": TEXT,
            "messages": [
                user,
                {"role": "assistant", "content": [CALL | {"type": "tool_use"}]},
                {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": TEXT}]},
            ],
        },
        "gemini": {
            "contents": [
                user,
                {"role": "model", "parts": [{"functionCall": {"name": "lookup", "args": {"limit": 5}}}]},
                {
                    "role": "user",
                    "parts": [{"functionResponse": {"name": "lookup", "response": {"sales": 1}}}],
                },
            ]
        },
    }.get(name, RPC | {"params": {"name": "lookup", "arguments": {"limit": 5}, "message": {"parts": TEXT}}})


def reply_documents(name, asked, is_streamed):
    if name == "bedrock-converse":
        reply = clouds.converse(asked, is_streamed)
        return [dict([event]) for event in reply] if is_streamed else [reply]
    if name.startswith("ollama"):
        reply = clouds.ollama(asked | {"stream": is_streamed})
        return list(map(json.loads, reply)) if is_streamed else [reply]
    name = "anthropic" if name.endswith("anthropic") else name
    if name == "gemini":
        reply = providers.gemini(asked, is_streamed)
    elif name in ("openai-chat", "openai-responses", "anthropic"):
        reply = getattr(providers, name.removeprefix("openai-"))(asked | {"stream": is_streamed})
    else:
        result = {
            "content": TEXT,
            "structuredContent": {"rows": [1]},
            "artifacts": [{"parts": TEXT}],
            "url": "u",
        }
        reply = {"jsonrpc": "2.0", "id": 1, "result": result}
    if isinstance(reply, dict):
        return [reply]
    return [json.loads(event.partition("data: ")[2]) for event in reply if "[DONE]" not in event]


def damage(documents, data):
    documents = json.loads(json.dumps(documents))
    for _ in range(data.draw(st.integers(1, 3))):
        holders = [leaf.holder for leaf in leaves(documents)] + [documents]
        holder = data.draw(st.sampled_from(holders))
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
        holder[key] = json.loads(json.dumps(data.draw(ODD_VALUES)))
    return documents


@pytest.mark.parametrize("kind", [*PROTOCOLS, PlainHttp], ids=lambda kind: kind.name)
@seed(1)
@settings(max_examples=20, deadline=None, suppress_health_check=list(HealthCheck))
@given(data=st.data(), is_streamed=st.booleans(), is_first=st.booleans())
def test_no_edit_crashes_on_a_damaged_message(kind, data, is_streamed, is_first):
    asked = prompts(kind.name)
    shortened = {
        key: value[:1] if isinstance(value, list) and is_first else value for key, value in asked.items()
    }
    replies = damage(reply_documents(kind.name, shortened, is_streamed), data)
    (damaged,) = damage([asked], data)
    body = json.dumps(damaged if isinstance(damaged, dict) else asked).encode()
    request = Request(method="POST", target="/", headers=[], body=body)
    events = (
        "".join(f"data: {json.dumps(each)}\n\n" for each in replies) + "event: message_stop\ndata: [DONE]\n\n"
    )
    headers = [("Content-Type", "text/event-stream" if is_streamed else "application/json")]
    protocol, names = kind(request), TaskNames("abcdefgh")

    async def forward(sent):
        assert json.loads(sent.body) is not None or kind is PlainHttp
        return Response(
            status=200, headers=headers, body=(events if is_streamed else json.dumps(replies[0])).encode()
        )

    async def meet_all():
        for message in (request, await forward(request)):
            list(texts_of(protocol, message)), list(fields_of(protocol, message))
        for fault in EDITS.values():
            for phase in fault.phases:
                rest = (names, Vocabulary(names), asyncio.Event(), None, None, lambda: None)
                call = Call(request, protocol, phase, FaultMatch(), 1, 0.5, *rest)
                with contextlib.suppress(
                    Disconnect, json.JSONDecodeError if kind is PlainHttp else Disconnect
                ):
                    await (await fault.apply(call, forward)).gather()

    asyncio.run(meet_all())
    move_card(replies[0], str)
