"""Bedrock and Ollama as mock servers, written from their SDKs' models and sharing no code with the shim."""

import base64
import binascii
import json
import struct

from tests.clients.providers import ANSWER, ARGUMENTS, INPUT_TOKENS, OUTPUT_TOKENS, anthropic, pieces

AWS_STREAM = "application/vnd.amazon.eventstream"


def aws_frame(kind, payload):
    headers = b""
    for name, value in {
        ":event-type": kind,
        ":content-type": "application/json",
        ":message-type": "event",
    }.items():
        headers += bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
    body = json.dumps(payload).encode()
    frame = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    frame += struct.pack(">I", binascii.crc32(frame)) + headers + body
    return frame + struct.pack(">I", binascii.crc32(frame))


def aws_chunk(event):
    return aws_frame("chunk", {"bytes": base64.b64encode(json.dumps(event).encode()).decode(), "p": "abc"})


def converse(asked, is_streamed):
    """Streamed, it gives each event as a type and a payload."""
    turns = asked["messages"]
    assert [turn["role"] for turn in turns] == ["user", "assistant"] * (len(turns) // 2) + ["user"]
    blocks = [block for turn in turns for block in turn["content"]]
    calls = [block["toolUse"]["toolUseId"] for block in blocks if "toolUse" in block]
    assert calls == [block["toolResult"]["toolUseId"] for block in blocks if "toolResult" in block]
    thought = {"text": "North America, 1250.", "signature": "signed"}
    use = {"toolUseId": "tooluse_1", "name": "lookup"}
    if calls:
        block, reason, deltas = {"text": ANSWER}, "end_turn", [{"text": p} for p in pieces(ANSWER)]
    else:
        block, reason = {"toolUse": use | {"input": ARGUMENTS}}, "tool_use"
        deltas = [{"toolUse": {"input": piece}} for piece in pieces(json.dumps(ARGUMENTS))]
    usage = {"inputTokens": INPUT_TOKENS, "outputTokens": OUTPUT_TOKENS, "totalTokens": 43}
    metadata = {"usage": usage, "metrics": {"latencyMs": 1}}
    if not is_streamed:
        message = {"role": "assistant", "content": [{"reasoningContent": {"reasoningText": thought}}, block]}
        return metadata | {"output": {"message": message}, "stopReason": reason}
    first, second = {"contentBlockIndex": 0, "p": "ab"}, {"contentBlockIndex": 1, "p": "abcd"}
    return [
        ("messageStart", {"role": "assistant"}),
        *(("contentBlockDelta", first | {"delta": {"reasoningContent": {k: v}}}) for k, v in thought.items()),
        ("contentBlockStop", first),
        *([] if calls else [("contentBlockStart", second | {"start": {"toolUse": use}})]),
        *(("contentBlockDelta", second | {"delta": delta}) for delta in deltas),
        ("contentBlockStop", second),
        ("messageStop", {"stopReason": reason}),
        ("metadata", metadata),
    ]


def bedrock(asked, path):
    is_streamed = path.endswith("-stream")
    if "anthropic_version" in asked:
        reply = anthropic(asked | {"stream": is_streamed})
        return [aws_chunk(json.loads(e.partition("data: ")[2])) for e in reply] if is_streamed else reply
    reply = converse(asked, is_streamed)
    if not is_streamed:
        return reply
    return [aws_chunk({kind: said}) if "/invoke" in path else aws_frame(kind, said) for kind, said in reply]


def ollama(asked):
    is_streamed, envelope = asked.get("stream", True), {"model": "m", "created_at": "2026-01-01T00:00:00Z"}
    texts = pieces(ANSWER) if is_streamed else [ANSWER]
    if "prompt" in asked:
        said, blank = [{"response": text} for text in texts], {"response": ""}
    else:
        blank = {"message": {"role": "assistant", "content": ""}}
        calls = [call for turn in asked["messages"] for call in turn.get("tool_calls", [])]
        assert len(calls) == sum(turn["role"] == "tool" for turn in asked["messages"])
        call = {"tool_calls": [{"function": {"name": "lookup", "arguments": ARGUMENTS}}]}
        news = [{"content": text} for text in texts] if calls else [call]
        said = [{"message": blank["message"] | each} for each in news]
    end = {
        "done": True,
        "done_reason": "stop",
        "prompt_eval_count": INPUT_TOKENS,
        "eval_count": OUTPUT_TOKENS,
    }
    if not is_streamed:
        return envelope | said[0] | end
    lines = [*(envelope | each | {"done": False} for each in said), envelope | blank | end]
    return [f"{json.dumps(line)}\n".encode() for line in lines]
