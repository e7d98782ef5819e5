"""Shared state whose writes say which version they rest on."""

import json
from collections.abc import Callable
from typing import Any

from chaos_agents.kit.calling import settled
from chaos_agents.kit.data import to_json
from chaos_agents.kit.database import Store
from chaos_agents.kit.errors import Stale


class Versions(Store):
    def read(self, key: str) -> tuple[Any, int]:
        """The value and its version. A key that was never written gives None and 0."""
        rows = self._rows("SELECT value, version FROM versions WHERE key = ?", key)
        return (json.loads(rows[0]["value"]), rows[0]["version"]) if rows else (None, 0)

    def write(self, key: str, value: object, version: int) -> int:
        """Raises Stale unless `version` is the one that is stored. Gives the new one."""
        with self._transaction() as db:
            if (latest := self.read(key)[1]) != version:
                raise Stale(f"{key} is at version {latest}, and the write rests on {version}")
            db.execute("REPLACE INTO versions VALUES (?, ?, ?)", (key, version + 1, to_json(value)))
        return version + 1

    async def update(self, key: str, change: Callable[[Any], object], attempts: int = 10) -> Any:
        """Reads, changes and writes, and starts again where another write came between."""
        for _ in range(attempts):
            value, version = self.read(key)
            changed = await settled(change(value))
            try:
                self.write(key, changed, version)
            except Stale:
                continue
            return changed
        raise Stale(f"{key} was changed by others in each of {attempts} attempts")
