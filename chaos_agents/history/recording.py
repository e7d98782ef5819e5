"""Reads and writes `recording.jsonl`: a line with the format, then one reply a line."""

import codecs

import msgspec

from chaos_agents.base.errors import BadInput
from chaos_agents.history.events import Part

RECORDING = "recording.jsonl"
FORMAT = 1
LARGEST_RECORDING = 32 * 2**20
LARGEST_REPLY = 2 * 2**20


class RecordedReply(Part):
    key: str
    """A digest of the request, which is itself not kept."""
    call: str
    """Route, method and path, for people to read."""
    status: int
    content_type: str
    body: str
    turn: int = 0
    """How often the task had made the same request before, as when it polls."""
    names: tuple[str, ...] = ()
    """What the key left out of the request, in its order. A later request's own take their places."""


class _Header(msgspec.Struct):
    format: int
    kind: str = ""


HEADER = msgspec.json.encode(_Header(FORMAT, "recording")) + b"\n"


def encode_replies(replies: list[RecordedReply]) -> bytes:
    return msgspec.json.Encoder().encode_lines(replies)


def decode_replies(lines: bytes) -> list[RecordedReply]:
    return msgspec.json.Decoder(RecordedReply).decode_lines(lines)


def parse_recording(name: str, content: bytes) -> list[RecordedReply]:
    if len(content) > LARGEST_RECORDING + len(HEADER):
        raise BadInput(f"{name}: a recording holds at most {LARGEST_RECORDING >> 20} MiB; record fewer cases")
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = content.decode("utf-16", errors="replace").encode()
    numbered = enumerate(content.removeprefix(codecs.BOM_UTF8).splitlines(), start=1)
    lines = [(number, line) for number, line in numbered if line.strip()]
    _check_header(name, lines[0][1] if lines else b"")
    replies = []
    for number, line in lines[1:]:
        try:
            replies.append(reply := msgspec.json.decode(line, type=RecordedReply))
            if not 200 <= reply.status <= 599 or not reply.content_type.isprintable():
                raise ValueError("its status or contentType is not one of HTTP")
        except (msgspec.DecodeError, ValueError) as error:
            raise BadInput(f"{name}:{number}: this is no recorded reply ({error}); remove the line") from None
    return replies


def _check_header(name: str, line: bytes) -> None:
    try:
        header = msgspec.json.decode(line, type=_Header)
    except (msgspec.DecodeError, UnicodeDecodeError):
        header = None
    if header is None or header.kind != "recording":
        raise BadInput(f"{name}:1: this is not the start of a recording; name the {RECORDING} of a run")
    if header.format > FORMAT:
        raise BadInput(f"{name}: format {header.format} is newer than {FORMAT}; upgrade chaos-agents")
