"""The recorded replies of a run: shared out among its shims, and kept in its folder."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

import msgspec

from chaos_agents.base.errors import CannotRun
from chaos_agents.base.scrubber import Scrubber
from chaos_agents.control.messages import Replies
from chaos_agents.history.recording import (
    HEADER,
    LARGEST_RECORDING,
    RECORDING,
    RecordedReply,
    decode_replies,
    encode_replies,
)
from chaos_agents.spec.campaign import CampaignSpec

_PAGE_BYTES = 2**20


class Library:
    def __init__(self, spec: CampaignSpec, folder: Path, scrubber: Scrubber) -> None:
        self._scrubber = scrubber
        self._path = folder / RECORDING
        self._lines: list[bytes] = []
        self._known: set[tuple[str, int]] = set()
        self._size = 0
        self._sent: dict[str, int] = {}
        self._turns: dict[str, asyncio.Lock] = {}
        self._is_used = spec.replays
        if self._is_used:
            self._path.write_bytes(HEADER)
            self._add(spec.recording_from.replies if spec.recording_from else [])

    async def share(self, source: str, swap: Callable[[Replies], Awaitable[bytes]]) -> None:
        """Gives one shim the replies that it lacks, and takes those that it has recorded."""
        if not self._is_used:
            return
        async with self._turns.setdefault(source, asyncio.Lock()):
            is_last = False
            while not is_last:
                page, end = bytearray(), self._sent.get(source, 0)
                while end < len(self._lines) and len(page) < _PAGE_BYTES:
                    page += self._lines[end]
                    end += 1
                is_last = end == len(self._lines)
                news = await swap(Replies(lines=page.decode(), is_last=is_last))
                self._sent[source] = end
                try:
                    self._add(decode_replies(news))
                except msgspec.DecodeError:
                    raise CannotRun("A recorded reply cannot be read; use one version throughout.") from None

    def _add(self, replies: list[RecordedReply]) -> None:
        known = len(self._lines)
        for reply in replies:
            line = encode_replies([reply])
            if (reply.key, reply.turn) not in self._known and self._size + len(line) <= LARGEST_RECORDING:
                self._known.add((reply.key, reply.turn))
                self._lines.append(line)
                self._size += len(line)
        try:
            with self._path.open("ab") as file:
                file.write(self._storable(self._lines[known:]))
        except OSError as error:
            raise CannotRun(f"The recording cannot be written: {error.strerror}.") from None

    def drop_secrets(self) -> None:
        """Writes the file again, now that all the run's credentials are known."""
        if self._is_used:
            self._path.write_bytes(HEADER + self._storable(self._lines))

    def _storable(self, lines: list[bytes]) -> bytes:
        """A reply with a credential is left out: a masked one would be a fault that nobody asked for."""
        scrubber, replies = self._scrubber, decode_replies(b"".join(lines))
        kept = (reply for reply in replies if not scrubber.holds_secret(reply.body))
        return encode_replies(
            [msgspec.structs.replace(each, call=scrubber.scrub(each.call)) for each in kept]
        )
