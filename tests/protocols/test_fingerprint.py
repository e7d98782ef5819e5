"""Which requests share a recorded reply, and how that reply is fitted to each."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chaos_agents.base.errors import BadInput
from chaos_agents.base.identity import TaskNames
from chaos_agents.history.recording import HEADER, RecordedReply, encode_replies, parse_recording
from chaos_agents.protocols import sse
from chaos_agents.protocols.catalog import recognise
from chaos_agents.protocols.fingerprint import fingerprint, fitted
from chaos_agents.protocols.messages import Request, Response
from chaos_agents.protocols.reading import parts_of

MONDAY = TaskNames("firstrun"), datetime(2026, 3, 2, 12, 0, tzinfo=UTC)
FRIDAY = TaskNames("laterrun"), datetime(2026, 3, 6, 12, 30, 9, tzinfo=UTC)
UUIDS = "1b9d6bcd-bbfd-4b2d-9b5d-ab8dfbbd4bed", "6ec0bd7f-11c0-43da-975e-2a8ad9ebae0b"
CHAT = "/v1/chat/completions"


def request(target, body):
    return Request(method="POST", target=target, headers=[], body=json.dumps(body).encode())


def key(asked, names, now, ignore=()):
    return fingerprint("route", recognise(asked), asked, names, now.timestamp(), ignore).key


def keys(make, ignore=()):
    return {
        key(request(*make(names, now, uuid)), names, now, ignore)
        for (names, now), uuid in zip((MONDAY, FRIDAY), UUIDS, strict=True)
    }


def prompt(text):
    return CHAT, {"messages": [{"role": "user", "content": text}]}


def answered(call_id):
    call = {"id": call_id, "function": {"name": "f", "arguments": "{}"}}
    result = {"role": "tool", "tool_call_id": call_id, "content": "1"}
    return CHAT, {"messages": [{"role": "assistant", "tool_calls": [call]}, result]}


def rpc(number, method, **params):
    return "/", {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


SAME = {
    "marker": lambda names, now, uuid: prompt(f"Reference {names.marker(now.day)}."),
    "id in a path": lambda names, now, uuid: (f"/orders/{names.id(now.day)}?of={names.uuid(now.day)}", {}),
    "the time": lambda names, now, uuid: prompt(f"It is {now.isoformat()}, so today is {now.date()}."),
    "epoch": lambda names, now, uuid: ("/log", {"sentAt": int(now.timestamp() * 1000)}),
    "uuid in a prompt": lambda names, now, uuid: prompt(f"Session {uuid}"),
    "request id": lambda names, now, uuid: ("/query", {"requestId": uuid}),
    "tool call id": lambda names, now, uuid: answered(f"call_{uuid[:8]}"),
    "rpc id": lambda names, now, uuid: rpc(now.day, "tools/call", name="f", _meta={"progressToken": uuid}),
    "a2a id": lambda names, now, uuid: rpc(uuid, "message/send", message={"messageId": uuid, "parts": []}),
    "api key": lambda names, now, uuid: (f"/query?api_key={uuid}&key={uuid}", {}),
    "order of fields": lambda names, now, uuid: (
        "/q",
        dict(sorted({"a": 1, "b": 2}.items(), reverse=now.day > 2)),
    ),
}
DIFFERENT = {
    "a customer's uuid": lambda names, now, uuid: (f"/customers/{uuid}", {}),
    "a message to read": lambda names, now, uuid: rpc(
        1, "tools/call", name="f", arguments={"messageId": uuid}
    ),
    "a date to look up": lambda names, now, uuid: prompt(f"Sales on 2023-03-0{now.day}?"),
    "a page": lambda names, now, uuid: ("/list", {"page_token": uuid}),
    "a numbered request": lambda names, now, uuid: ("/tickets", {"requestId": f"T-{now.day}"}),
    "one task or two": lambda names, now, uuid: prompt(f"{names.marker(2)} {names.marker(now.day)}"),
}


@pytest.mark.parametrize("case", SAME)
def test_what_differs_each_time_is_no_part_of_the_key(case):
    assert len(keys(SAME[case])) == 1


@pytest.mark.parametrize("case", DIFFERENT)
def test_what_may_choose_the_data_is_part_of_the_key(case):
    assert len(keys(DIFFERENT[case])) == 2


def test_a_campaign_can_name_more_to_ignore():
    assert len(keys(DIFFERENT["a page"], ["$.page_token"])) == 1


@settings(max_examples=40, derandomize=True, deadline=None)
@given(size=st.integers(1, 30), before=st.text(max_size=9), is_chat=st.booleans())
def test_a_name_is_replaced_however_a_stream_splits_it(size, before, is_chat):
    old, new = MONDAY[0].marker(1), FRIDAY[0].marker(2)
    text = f"{before}{old} and {old}"
    pieces = [text[start : start + size] for start in range(0, len(text), size)]
    if is_chat:
        events = [{"choices": [{"index": 0, "delta": {"content": piece}}]} for piece in pieces]
    else:
        events = [{"candidates": [{"content": {"parts": [{"text": piece}]}}]} for piece in pieces]
    protocol = recognise(request(CHAT if is_chat else "/m:streamGenerateContent", {}))
    headers = [("Content-Type", sse.MEDIA_TYPE)]
    reply = fitted(
        protocol, Response(status=200, headers=headers, body=b"".join(map(sse.event, events))), {old: new}
    )
    assert [part.value for part in parts_of(protocol, reply)] == [text.replace(old, new)]
    assert not is_chat or reply.body.count(b"\n\n") == len(events)


REPLY = RecordedReply("key", "llm POST /", 200, "text/plain", "Größe")
FILE = HEADER + encode_replies([REPLY])


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + FILE,
        FILE.replace(b"\n", b"\r\n"),
        FILE.decode().encode("utf-16"),
        b"\n" + FILE.strip(),
    ],
)
def test_a_recording_is_read_as_editors_save_it(saved):
    assert parse_recording("r.jsonl", saved) == [REPLY]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "r.jsonl:1: this is not the start of a recording"),
        (b'{"type":"runStarted","format":1}', "r.jsonl:1: this is not the start of a recording"),
        (FILE.replace(b'"format":1', b'"format":2'), "format 2 is newer than 1"),
        (FILE[:-9], "r.jsonl:2: this is no recorded reply"),
        (FILE.replace(b"text/plain", b"a\\r\\nb: c"), "r.jsonl:2: this is no recorded reply"),
    ],
)
def test_a_file_that_is_no_recording_is_refused(content, words):
    with pytest.raises(BadInput, match=words):
        parse_recording("r.jsonl", content)
