"""Model servers in four wire formats, written by hand and sharing no code with the shim.

Each calls the tool `lookup` until it has a result, and then answers. Like the real ones, they refuse a
conversation in which a call and its result have been separated.
"""

import json

ARGUMENTS = {"region": "North America", "limit": 5}
ANSWER = 'North America sold 1250 units, Europe fewer. {"final": true}'
INPUT_TOKENS, OUTPUT_TOKENS = 31, 12


def pieces(text):
    return [text[start : start + 5] for start in range(0, len(text), 5)]


def chat(asked):
    messages = asked["messages"]
    calls = [call["id"] for message in messages for call in message.get("tool_calls", [])]
    assert calls == [message["tool_call_id"] for message in messages if message["role"] == "tool"]
    envelope = {"id": "chat-1", "created": 1, "model": "m"}
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS, "total_tokens": 43}
    if calls:
        message, reason = {"content": ANSWER}, "stop"
        deltas = [{"content": piece} for piece in pieces(ANSWER)]
    else:
        call = {"id": "call_1", "type": "function"}
        function = {"name": "lookup", "arguments": json.dumps(ARGUMENTS)}
        message, reason = {"content": None, "tool_calls": [call | {"function": function}]}, "tool_calls"
        deltas = [{"tool_calls": [call | {"index": 0, "function": {"name": "lookup"}}]}]
        deltas += [
            {"tool_calls": [{"index": 0, "function": {"arguments": p}}]}
            for p in pieces(function["arguments"])
        ]
    if not asked.get("stream"):
        choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": reason}
        return envelope | {"object": "chat.completion", "choices": [choice], "usage": usage}
    envelope["object"] = "chat.completion.chunk"
    choices = [{"delta": delta, "finish_reason": None} for delta in [{"role": "assistant"}, *deltas]]
    choices.append({"delta": {}, "finish_reason": reason})
    chunks = [envelope | {"choices": [choice | {"index": 0}]} for choice in choices]
    chunks.append(envelope | {"choices": [], "usage": usage})
    return [*(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks), "data: [DONE]\n\n"]


def responses(asked):
    items = asked["input"]
    calls = [item["call_id"] for item in items if item.get("type") == "function_call"]
    assert calls == [item["call_id"] for item in items if item.get("type") == "function_call_output"]
    at = {"item_id": "item_1", "output_index": 0}
    if calls:
        part = {"type": "output_text", "text": ANSWER, "annotations": []}
        item = {
            "type": "message",
            "id": "item_1",
            "role": "assistant",
            "status": "completed",
            "content": [part],
        }
        blank, at = item | {"content": []}, at | {"content_index": 0}
        story = [("content_part.added", at | {"part": part | {"text": ""}})]
        story += [("output_text.delta", at | {"delta": piece, "logprobs": []}) for piece in pieces(ANSWER)]
        story += [
            ("output_text.done", at | {"text": ANSWER, "logprobs": []}),
            ("content_part.done", at | {"part": part}),
        ]
    else:
        whole = {"name": "lookup", "arguments": json.dumps(ARGUMENTS)}
        item = {"type": "function_call", "id": "item_1", "call_id": "call_1", **whole}
        blank = item | {"arguments": ""}
        story = [("function_call_arguments.delta", at | {"delta": p}) for p in pieces(whole["arguments"])]
        story.append(("function_call_arguments.done", at | whole))
    usage = {
        "input_tokens": INPUT_TOKENS,
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": 43,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    begun = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "output": []}
    begun |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "status": "in_progress"}
    final = begun | {"status": "completed", "output": [item], "usage": usage}
    if not asked.get("stream"):
        return final
    story = [
        ("created", {"response": begun}),
        ("output_item.added", {"output_index": 0, "item": blank}),
        *story,
    ]
    story += [("output_item.done", {"output_index": 0, "item": item}), ("completed", {"response": final})]
    return [
        typed(f"response.{kind}", fields | {"sequence_number": n}) for n, (kind, fields) in enumerate(story)
    ]


def anthropic(asked):
    assert asked["messages"][0]["role"] == "user"
    blocks = [
        block for turn in asked["messages"] if isinstance(turn["content"], list) for block in turn["content"]
    ]
    calls = [block["id"] for block in blocks if block["type"] == "tool_use"]
    assert calls == [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
    thinking = {"type": "thinking", "thinking": "North America, 1250.", "signature": "signed"}
    if calls:
        block, blank, reason = {"type": "text", "text": ANSWER}, {"text": ""}, "end_turn"
        deltas = [{"type": "text_delta", "text": piece} for piece in pieces(ANSWER)]
    else:
        block = {"type": "tool_use", "id": "call_1", "name": "lookup", "input": ARGUMENTS}
        blank, reason = {"input": {}}, "tool_use"
        deltas = [{"type": "input_json_delta", "partial_json": p} for p in pieces(json.dumps(ARGUMENTS))]
    usage = {"input_tokens": INPUT_TOKENS - 1, "cache_read_input_tokens": 1, "output_tokens": OUTPUT_TOKENS}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "stop_sequence": None}
    if not asked.get("stream"):
        return message | {"content": [thinking, block], "stop_reason": reason, "usage": usage}
    thoughts = [{"type": f"{key}_delta", key: thinking[key]} for key in ("thinking", "signature")]
    begun = message | {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    story = [("message_start", {"message": begun})]
    starts = (thinking | {"thinking": "", "signature": ""}, block | blank)
    for index, (start, its_deltas) in enumerate(zip(starts, (thoughts, deltas), strict=True)):
        story.append(("content_block_start", {"index": index, "content_block": start}))
        story += [("content_block_delta", {"index": index, "delta": delta}) for delta in its_deltas]
        story.append(("content_block_stop", {"index": index}))
    ending = {
        "delta": {"stop_reason": reason, "stop_sequence": None},
        "usage": {"output_tokens": OUTPUT_TOKENS},
    }
    return [typed(*event) for event in [*story, ("message_delta", ending), ("message_stop", {})]]


def gemini(asked, is_streamed):
    assert asked["contents"][0]["role"] == "user"
    parts = [part for turn in asked["contents"] for part in turn["parts"]]
    calls = [part for part in parts if "functionCall" in part]
    assert len(calls) == sum("functionResponse" in part for part in parts)
    call = {"functionCall": {"name": "lookup", "args": ARGUMENTS}, "thoughtSignature": "c2lnbmVk"}
    said = [{"text": text} for text in (pieces(ANSWER) if is_streamed else [ANSWER])] if calls else [call]
    chunks = [{"candidates": [{"content": {"role": "model", "parts": [part]}, "index": 0}]} for part in said]
    chunks[-1]["candidates"][0]["finishReason"] = "STOP"
    chunks[-1]["usageMetadata"] = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
    return [f"data: {json.dumps(chunk)}\r\n\r\n" for chunk in chunks] if is_streamed else chunks[0]


def typed(kind, fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"
