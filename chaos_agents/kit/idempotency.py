"""Makes each write happen once, under concurrency and across a crash."""

import asyncio
import hashlib
import json
import time
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from chaos_agents.kit.calling import settled
from chaos_agents.kit.data import to_json
from chaos_agents.kit.database import Store
from chaos_agents.kit.errors import InDoubt
from chaos_agents.kit.failures import had_no_effect

_WHERE = "WHERE task = ? AND operation = ? AND sequence = ?"


class Key(NamedTuple):
    """Names one write. It is the same in each attempt and on each replica."""

    task: str
    operation: str
    sequence: int = 0

    def __str__(self) -> str:
        """For an Idempotency-Key header."""
        return _digest(list(self))


def _digest(value: object) -> str:
    return hashlib.sha256(to_json(value).encode()).hexdigest()[:32]


class Idempotency(Store):
    async def once(
        self,
        key: Key,
        write: Callable[[], object],
        *,
        arguments: object = None,
        look_up: Callable[[], object] | None = None,
        repeatable: bool = False,
    ) -> Any:
        """Runs `write`, or gives what it gave before, as JSON data. Waits while another caller is at it.

        After a crash or an unclear error, `look_up` gives the write's result, or None if it did not happen.
        `repeatable` says that the upstream honours the key. With neither, it raises InDoubt.
        """
        fingerprint = _digest(arguments)
        while (claim := self._claim(key, fingerprint))[0] == "taken":
            await asyncio.sleep(0.02)
        state, stored = claim
        if state == "done":
            return json.loads(stored)
        try:
            result = None
            if state == "doubtful" and look_up:
                result = await settled(look_up())
            elif state == "doubtful" and not repeatable:
                raise InDoubt(f"{key.operation} may already have happened")
            if result is None:
                result = await settled(write())
            stored = to_json(result)
        except BaseException as error:
            is_clear = state == "new" and had_no_effect(error)
            self._rows(
                f"{'DELETE FROM effects' if is_clear else 'UPDATE effects SET owner = NULL'} {_WHERE}", *key
            )
            raise
        self._rows(f"UPDATE effects SET owner = NULL, result = ? {_WHERE}", stored, *key)
        return result

    def forget(self, older_than_seconds: float) -> None:
        """Drops the keys of finished writes. Keep them for longer than any task may be sent again."""
        self._rows("DELETE FROM effects WHERE result NOTNULL AND at < ?", time.time() - older_than_seconds)

    def _claim(self, key: Key, fingerprint: str) -> tuple[Literal["new", "taken", "done", "doubtful"], str]:
        with self._transaction() as db:
            row = db.execute(f"SELECT * FROM effects {_WHERE}", key).fetchone()
            if row is None:
                values = (*key, fingerprint, self._me(), time.time())
                db.execute("INSERT INTO effects VALUES (?, ?, ?, ?, ?, NULL, ?)", values)
                return "new", ""
            if row["fingerprint"] != fingerprint:
                raise InDoubt(f"{key.operation} was already tried in this task, with other arguments")
            if row["result"] is not None:
                return "done", row["result"]
            if self._is_alive(row["owner"]):
                return "taken", ""
            db.execute(f"UPDATE effects SET owner = ? {_WHERE}", (self._me(), *key))
            return "doubtful", ""
