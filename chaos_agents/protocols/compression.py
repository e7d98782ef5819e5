"""Decompresses a body as it comes, never to more than a limit at a time."""

import sys
import zlib
from collections.abc import Callable

Inflate = Callable[[bytes, int], bytes]


def inflater(encoding: str) -> Inflate | None:
    """None for an unknown encoding. The function may give more than its limit, and raises ValueError."""
    make = {"gzip": _zlib, "x-gzip": _zlib, "deflate": _zlib, "br": _brotli, "zstd": _zstd}.get(encoding)
    return make() if make else None


def _zlib() -> Inflate:
    # These window bits accept a gzip or a zlib header.
    stream = zlib.decompressobj(zlib.MAX_WBITS | 32)

    def inflate(chunk: bytes, limit: int) -> bytes:
        try:
            return stream.decompress(chunk, limit + 1)
        except zlib.error as error:
            raise ValueError(error) from None

    return inflate


def _brotli() -> Inflate:
    import brotli  # Most shims never need it, and it costs them memory.

    stream = brotli.Decompressor()

    def inflate(chunk: bytes, limit: int) -> bytes:
        try:
            plain: bytes = stream.process(chunk, output_buffer_limit=limit + 1)
            while len(plain) <= limit and not stream.is_finished():
                if not (more := stream.process(b"", output_buffer_limit=limit + 1)):
                    break
                plain += more
        except brotli.error as error:
            raise ValueError(error) from None
        return plain

    return inflate


def _zstd() -> Inflate:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    frame = zstd.ZstdDecompressor()

    def inflate(chunk: bytes, limit: int) -> bytes:
        nonlocal frame
        plain = bytearray()
        while chunk and len(plain) <= limit:
            try:
                plain += frame.decompress(chunk, limit + 1)
            except zstd.ZstdError as error:
                raise ValueError(error) from None
            chunk = frame.unused_data
            frame = zstd.ZstdDecompressor() if frame.eof else frame
        return bytes(plain)

    return inflate
