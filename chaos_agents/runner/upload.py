"""Copies a run's folder to the operator: while it grows, and again where the run's end rewrites a file."""

import asyncio
import hashlib
import os
from collections import defaultdict
from collections.abc import Awaitable, Callable
from pathlib import Path

from chaos_agents.runner import messages

_DRAFT = ".tmp"


class _Sent:
    def __init__(self) -> None:
        self.length = 0
        self.hash = hashlib.sha256()

    def add(self, content: bytes) -> None:
        self.length += len(content)
        self.hash.update(content)

    def is_all_of(self, path: Path) -> bool:
        if path.stat().st_size != self.length:
            return False
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest() == self.hash.digest()


class Upload:
    def __init__(self, folder: Path, send: Callable[[messages.ToOperator], Awaitable[None]]) -> None:
        self._folder = folder
        self._send = send
        self._sent: dict[str, _Sent] = defaultdict(_Sent)
        self._inodes: dict[str, int] = {}

    async def send_growth(self) -> None:
        """Sends what has been added to each file, so that a runner that is killed loses little."""
        for path in self._files():
            with path.open("rb") as file:
                # In a file that has taken another's place, the old length may be the middle of a line.
                if self._inodes.setdefault(path.name, inode := os.fstat(file.fileno()).st_ino) != inode:
                    continue
                sent = self._sent[path.name]
                file.seek(sent.length)
                while content := file.read(messages.CHUNK_BYTES):
                    offset = sent.length
                    sent.add(content)
                    await self._send(messages.Append(path.name, offset, content))

    async def send_changed_files(self) -> None:
        """Makes the operator's copy equal to the folder. Nothing may write to the folder meanwhile."""
        for path in self._files():
            if path.name in self._sent and await asyncio.to_thread(self._sent[path.name].is_all_of, path):
                continue
            sent = self._sent[path.name] = _Sent()
            await self._send(messages.Replace(path.name))
            with path.open("rb") as file:
                while content := file.read(messages.CHUNK_BYTES):
                    sent.add(content)
                    await self._send(messages.Chunk(content))
            await self._send(messages.Chunk(b""))

    def _files(self) -> list[Path]:
        return sorted(path for path in self._folder.glob("*") if path.suffix != _DRAFT and path.is_file())
