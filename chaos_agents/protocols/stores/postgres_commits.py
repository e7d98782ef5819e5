"""Follows a Postgres connection's transactions, to tell which statements were committed."""

from chaos_agents.protocols.stores.session import Effect, Operation
from chaos_agents.protocols.stores.sql import Statement

_COUNTED = ("INSERT", "UPDATE", "DELETE", "MERGE", "COPY")
_MOST_UNCOMMITTED = 10_000


class Commits:
    def __init__(self) -> None:
        self._uncommitted: list[Operation] = []
        self._savepoints: list[tuple[str, int]] = []
        self._has_failed = False
        self._is_in_block = False

    def completed(self, operation: Operation, statement: Statement, tag: str) -> None:
        """`tag` is the server's, such as `INSERT 0 1`. It is empty where more rows are to come."""
        verb, command, name = tag.partition(" ")[0], statement.command, statement.savepoint
        operation.effect = "made"
        if command == "BEGIN":
            self._is_in_block = True
        elif command == "SAVEPOINT":
            self._savepoints.append((name, len(self._uncommitted)))
        elif name and command in ("ROLLBACK", "RELEASE"):
            self._return_to(name, is_release=command == "RELEASE")
        elif command in ("COMMIT", "ROLLBACK", "PREPARE TRANSACTION"):
            # The COMMIT of a failed transaction has the tag ROLLBACK.
            operation.effect = "none" if verb == "ROLLBACK" else "made" if verb == "COMMIT" else "unknown"
            self._settle(operation.effect)
            self._is_in_block = False
        elif command in _COUNTED and verb == command and tag.endswith(" 0"):
            operation.effect = "none"
        elif (command in _COUNTED and verb not in (command, "")) or len(
            self._uncommitted
        ) >= _MOST_UNCOMMITTED:
            operation.effect = "unknown"  # The tag does not count the rows that a WITH clause wrote.
        else:
            operation.effect = "uncommitted"
            self._uncommitted.append(operation)

    def failed(self) -> None:
        self._has_failed = True

    def ready(self, status: bytes) -> None:
        """Outside a transaction block, what came since the last of these is committed unless it failed."""
        self._is_in_block = status != b"I"
        if not self._is_in_block:
            self._settle("none" if self._has_failed else "made")
        self._has_failed = False

    def close(self, is_committing: bool) -> None:
        is_lost = self._is_in_block and not is_committing
        self._settle("none" if is_lost else "unknown")

    def _return_to(self, name: str, is_release: bool) -> None:
        places = [place for place, (known, _) in enumerate(self._savepoints) if known == name]
        if places:
            kept = len(self._uncommitted) if is_release else self._savepoints[places[-1]][1]
            for operation in self._uncommitted[kept:]:
                operation.effect = "none"
            del self._uncommitted[kept:], self._savepoints[places[-1] + (not is_release) :]

    def _settle(self, effect: Effect) -> None:
        for operation in self._uncommitted:
            operation.effect = effect
        self._uncommitted, self._savepoints = [], []
