"""The table of writes: which were made, with what result, and which are in doubt."""

import asyncio
import hashlib
import sqlite3
import time
from typing import Literal, NamedTuple

from chaos_agents.kit.data import to_json
from chaos_agents.kit.database import Store
from chaos_agents.kit.errors import InDoubt
from chaos_agents.kit.fingerprints import Fingerprint
from chaos_agents.kit.values import Stored

_WHERE = "WHERE task = ? AND operation = ? AND sequence = ?"
Claim = Literal["new", "doubtful"] | Stored


class Key(NamedTuple):
    """Names one write. It is the same in each attempt and on each replica. `str(key)` suits a header."""

    task: str
    operation: str
    sequence: int = 0

    def __str__(self) -> str:
        return digest(list(self))


def digest(value: object) -> str:
    return hashlib.sha256(to_json(value).encode()).hexdigest()[:32]


class Effects(Store):
    """A row is added before its write is sent, so one with no result and no living owner is in doubt."""

    def of_task(self, task: str) -> list[sqlite3.Row]:
        return self._rows("SELECT * FROM effects WHERE task = ? ORDER BY rowid", task)

    async def begin(
        self,
        key: Key,
        fingerprint: Fingerprint,
        *,
        repeatable: bool,
        shape: str,
        arguments: str = "",
        within: str = "",
    ) -> Claim:
        """Gives the stored result, or claims the write for this caller. Waits while another is at it."""
        while (claim := self._claim(key, fingerprint, (repeatable, arguments, within, shape))) is None:
            await asyncio.sleep(0.02)
        return claim

    def finish(self, key: Key, result: object) -> None:
        self._rows(
            f"UPDATE effects SET owner = NULL, result = ?, typed = ? {_WHERE}", *Stored.of(result), *key
        )

    def abandon(self, key: Key, is_in_doubt: bool) -> None:
        self._rows(
            f"{'UPDATE effects SET owner = NULL' if is_in_doubt else 'DELETE FROM effects'} {_WHERE}", *key
        )

    def _claim(self, key: Key, fingerprint: Fingerprint, details: tuple[bool, str, str, str]) -> Claim | None:
        with self._transaction() as db:
            row = db.execute(f"SELECT * FROM effects {_WHERE}", key).fetchone()
            if row is None:
                db.execute(
                    """INSERT INTO effects (task, operation, sequence, fingerprint, owner, at,
                    repeatable, arguments, within, shape) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
                    (*key, fingerprint.text, self._me(), time.time(), *details),
                )
                return "new"
            if not fingerprint.matches(row["fingerprint"]):
                raise InDoubt(f"{key.operation} was already tried in this task, with other arguments")
            if row["result"] is not None:
                return Stored(row["result"], row["typed"])
            if self._is_alive(row["owner"]):
                return None
            db.execute(
                f"UPDATE effects SET owner = ?, repeatable = ? {_WHERE}", (self._me(), details[0], *key)
            )
            return "doubtful"
