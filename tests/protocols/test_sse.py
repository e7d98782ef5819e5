import pytest

from chaos_agents.protocols import sse

BOM = "\ufeff".encode()


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("start", [b"", BOM])
def test_a_stream_is_read_the_same_with_any_line_end_and_with_a_byte_order_mark(start, end):
    lines = [b"data: a", b"data", b"data:  b", b"", b": ping", b"", b"event: end", b"id: 1", b"", b"data: cu"]
    stream = start + end.join(lines)
    assert sse.read(stream) == ([("message", b"a\n\n b"), ("end", b"")], b"data: cu")
    assert [sse.data_of(event) for event in sse.EventSplitter().feed(stream)] == [b"a\n\n b", b"", b""]
    assert sse.starts_stream(stream.decode())


def test_new_data_replaces_the_old_behind_a_byte_order_mark():
    assert sse.with_data(BOM + b"data: old\nid: 7\n\n", b"new") == BOM + b"id: 7\ndata: new\n\n"
