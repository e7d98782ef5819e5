"""Shared state whose writes say which version they rest on."""

import asyncio
import contextlib
import fcntl
import os
import random
import time
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

from chaos_agents.kit.calling import settled
from chaos_agents.kit.database import Store
from chaos_agents.kit.effects import digest
from chaos_agents.kit.errors import Stale
from chaos_agents.kit.values import Stored

# A holder that hangs or is frozen loses its turn. Its version then keeps it from doing harm.
_LONGEST_TURN_SECONDS = 30.0


class Versions(Store):
    """Shared values that no write can change from a stale version. A value keeps its types."""

    def read(self, key: str) -> tuple[Any, int]:
        """The value and its version. A key that was never written gives None and 0."""
        rows = self._rows("SELECT * FROM versions WHERE key = ?", key)
        if not rows:
            return None, 0
        return Stored(rows[0]["value"], rows[0]["typed"]).restored(is_strict=False), rows[0]["version"]

    def write(self, key: str, value: object, version: int) -> int:
        """Raises Stale unless `version` is the one that is stored. Gives the new one."""
        stored = Stored.of(value)
        stored.restored()  # Refuses a value that could not be read again.
        with self._transaction() as db:
            (latest,) = db.execute(
                "SELECT coalesce(max(version), 0) FROM versions WHERE key = ?", [key]
            ).fetchone()
            if latest != version:
                raise Stale(f"{key} is at version {latest}, and the write rests on {version}")
            db.execute("REPLACE INTO versions VALUES (?, ?, ?, ?)", (key, version + 1, *stored))
        return version + 1

    async def update(self, key: str, change: Callable[[Any], object], attempts: int = 10) -> Any:
        """Reads, changes and writes, and gives the new value. Updates of a key take turns, in all processes.

        Where a plain `write` comes between, `change` is called again. After `attempts` it raises Stale.
        """
        for _ in range(attempts):
            async with _turn(self.path.with_name(f"{self.path.name}-turn-{digest(key)}")):
                value, version = self.read(key)
                changed = await settled(change(value))
                with contextlib.suppress(Stale):
                    self.write(key, changed, version)
                    return changed
        raise Stale(f"{key} was changed by others in each of {attempts} attempts")


@contextlib.asynccontextmanager
async def _turn(path: Path) -> AsyncIterator[None]:
    """Locks a file, which the kernel frees at death. It only spares retries: versions keep values right."""
    pause = 0.002
    while True:
        with path.open("a") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if (
                    status := os.fstat(file.fileno())
                ).st_nlink and time.time() - status.st_mtime > _LONGEST_TURN_SECONDS:
                    path.unlink(missing_ok=True)
            else:
                # A file with no name is one that its last holder has just removed.
                if os.fstat(file.fileno()).st_nlink:
                    os.utime(file.fileno())
                    try:
                        yield
                    finally:
                        if os.fstat(file.fileno()).st_nlink:
                            path.unlink(missing_ok=True)
                    return
        await asyncio.sleep(random.uniform(0, pause))
        pause = min(pause * 2, 0.1)
