"""AWS's binary event stream. An event's data is the JSON that boto3 shows for it: {TYPE: PAYLOAD}."""

import base64
import json
import struct
from zlib import crc32

from chaos_agents.base.lookup import parse_json
from chaos_agents.protocols import sse
from chaos_agents.protocols.framing import Framing, Splitter
from chaos_agents.protocols.messages import BODY_LIMIT

# The whole length, that of the headers, and a checksum of these two.
_PRELUDE = struct.Struct(">III")
_CHECKSUM = 4
_STRING = 7
# By a header's type. Bytes and strings state their own length.
_VALUE_SIZES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}


class _FrameSplitter:
    def __init__(self) -> None:
        self.unfinished = bytearray()

    def feed(self, chunk: bytes) -> list[bytes]:
        data, frames = self.unfinished, []
        data += chunk
        while len(data) >= _PRELUDE.size:
            length, _, checksum = _PRELUDE.unpack_from(data)
            if checksum != crc32(data[:8]) or not _PRELUDE.size < length <= BODY_LIMIT:
                length = len(data)  # It is no frame, and passes as it is.
            if length > len(data):
                break
            frames.append(bytes(data[:length]))
            del data[:length]
        return frames


def _opened(frame: bytes) -> tuple[dict[bytes, bytes], bytes]:
    """Its headers and its payload; both empty where it is damaged."""
    if len(frame) < _PRELUDE.size + _CHECKSUM or frame[-_CHECKSUM:] != _checksum(frame[:-_CHECKSUM]):
        return {}, b""
    end = _PRELUDE.size + _PRELUDE.unpack_from(frame)[1]
    headers, rest = {}, frame[_PRELUDE.size : end]
    while rest and len(rest) > rest[0] + 1:
        name, kind, rest = rest[1 : rest[0] + 1], rest[rest[0] + 1], rest[rest[0] + 2 :]
        if (size := _VALUE_SIZES.get(kind)) is None:
            size, rest = int.from_bytes(rest[:2]), rest[2:]
        headers[name], rest = rest[:size], rest[size:]
    return headers, frame[end:-_CHECKSUM]


def _checksum(data: bytes) -> bytes:
    return crc32(data).to_bytes(_CHECKSUM)


def _frame(kind: str, payload: bytes) -> bytes:
    nature = "exception" if kind.endswith("Exception") else "event"
    named = {f":{nature}-type": kind, ":content-type": "application/json", ":message-type": nature}
    pairs = ((name.encode(), value.encode(errors="replace")[:255]) for name, value in named.items())
    headers = b"".join(b"%c%b%c%b%b" % (len(n), n, _STRING, len(v).to_bytes(2), v) for n, v in pairs)
    lengths = struct.pack(">II", _PRELUDE.size + len(headers) + len(payload) + _CHECKSUM, len(headers))
    frame = lengths + _checksum(lengths) + headers + payload
    return frame + _checksum(frame)


class _AwsFrames(Framing):
    media_type = "application/vnd.amazon.eventstream"

    def __init__(self, wraps_chunks: bool) -> None:
        self._wraps_chunks = wraps_chunks

    def splitter(self) -> Splitter:
        return _FrameSplitter()

    def data_of(self, event: bytes) -> bytes:
        headers, payload = _opened(event)
        kind = headers.get(b":event-type") or headers.get(b":exception-type")
        if kind == b"chunk" and self._wraps_chunks and isinstance(chunk := parse_json(payload), dict):
            try:
                return base64.b64decode(str(chunk.get("bytes")))
            except ValueError:
                return b""
        return b"{%b: %b}" % (json.dumps(kind.decode("latin-1")).encode(), payload or b"{}") if kind else b""

    def with_data(self, event: bytes, data: bytes) -> bytes:
        document = parse_json(data)
        if isinstance(document, dict) and len(document) == 1:
            ((kind, payload),) = document.items()
            if not self._wraps_chunks or kind.endswith("Exception"):
                return _frame(kind, json.dumps(payload).encode())
        return _frame("chunk", b'{"bytes": "%b"}' % base64.b64encode(data))

    def from_sse(self, event: bytes, is_first: bool) -> bytes:
        return self.with_data(b"", sse.data_of(event))


AWS_EVENTS = _AwsFrames(wraps_chunks=False)
# InvokeModel sends the model's own events in base64, and those are the data.
AWS_CHUNKS = _AwsFrames(wraps_chunks=True)
