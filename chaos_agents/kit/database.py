"""The SQLite file that the kit's stores share, and which of the processes that use it are alive."""

import contextlib
import fcntl
import os
import sqlite3
import threading
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

FORMAT = 2
_APPLICATION = 0x63616B74
_PATIENCE_SECONDS = 30
_FORMAT_1 = (
    """CREATE TABLE effects (
        task TEXT, operation TEXT, sequence INTEGER, fingerprint TEXT NOT NULL, owner TEXT, result TEXT,
        at REAL NOT NULL, PRIMARY KEY (task, operation, sequence))""",
    "CREATE TABLE versions (key TEXT PRIMARY KEY, version INTEGER NOT NULL, value TEXT NOT NULL)",
    """CREATE TABLE tasks (
        id TEXT PRIMARY KEY, agent TEXT NOT NULL, input TEXT NOT NULL, status TEXT NOT NULL, owner TEXT,
        attempts INTEGER NOT NULL DEFAULT 0, crashes INTEGER NOT NULL DEFAULT 0,
        error TEXT NOT NULL DEFAULT '', repairs TEXT NOT NULL DEFAULT '[]',
        output TEXT NOT NULL DEFAULT 'null',
        degraded INTEGER NOT NULL DEFAULT 0, by_person INTEGER NOT NULL DEFAULT 0,
        seconds REAL NOT NULL DEFAULT 0, tokens INTEGER NOT NULL DEFAULT 0,
        repair_tokens INTEGER NOT NULL DEFAULT 0, at REAL NOT NULL)""",
    "CREATE INDEX tasks_by_status ON tasks (status, agent)",
    f"PRAGMA application_id = {_APPLICATION}",
)
_FORMAT_2 = (
    "ALTER TABLE effects ADD COLUMN typed TEXT",
    "ALTER TABLE effects ADD COLUMN repeatable INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE effects ADD COLUMN arguments TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE effects ADD COLUMN within TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE effects ADD COLUMN shape TEXT NOT NULL DEFAULT '{}'",
    "ALTER TABLE tasks ADD COLUMN fingerprint TEXT",
    "ALTER TABLE versions ADD COLUMN typed TEXT",
    "ALTER TABLE tasks ADD COLUMN typed_input TEXT",
    "ALTER TABLE tasks ADD COLUMN typed_output TEXT",
)
_UPGRADES = (_FORMAT_1, _FORMAT_2)


class Store:
    """Open it in the process that uses it, after any fork. Each change is on disk before its call returns."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).resolve()
        if not self.path.exists():
            self.path.touch(0o600)
        self._owners = self.path.with_name(f"{self.path.name}-owners")
        self._owner: tuple[str, int] | None = None
        self._lock = threading.RLock()
        self._db = sqlite3.connect(
            self.path, _PATIENCE_SECONDS, isolation_level=None, check_same_thread=False
        )
        self._db.row_factory = sqlite3.Row
        try:
            self._prepare()
        except BaseException:
            self._db.close()
            raise

    def close(self) -> None:
        """Closes the file. A `with` block does this too."""
        with self._lock:
            self._db.close()
            if self._owner:
                (self._owners / self._owner[0]).unlink(missing_ok=True)
                os.close(self._owner[1])
                self._owner = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _prepare(self) -> None:
        with self._transaction() as db:
            application, version = (
                db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version")
            )
            if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                version = 0
            elif application != _APPLICATION:
                raise sqlite3.DatabaseError("it is another program's database")
            elif version > FORMAT:
                raise sqlite3.DatabaseError(f"it has format {version}, from a newer kit")
            for reached, statements in enumerate(_UPGRADES[version:], version + 1):
                for statement in (*statements, f"PRAGMA user_version = {reached}"):
                    db.execute(statement)
        # This one statement does not wait for other processes by itself.
        give_up = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                self._db.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > give_up:
                    raise
                time.sleep(0.01)
        self._db.execute("PRAGMA synchronous = FULL")

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield self._db

    def _rows(self, query: str, *values: Any) -> list[sqlite3.Row]:
        with self._lock:
            return self._db.execute(query, values).fetchall()

    def _me(self) -> str:
        """Holds a lock that the kernel frees at death. A lease would also run out on a frozen process."""
        if self._owner is None:
            self._owners.mkdir(exist_ok=True)
            for other in self._owners.iterdir():
                self._is_alive(other.name)
            name = uuid.uuid4().hex
            descriptor = os.open(self._owners / name, os.O_CREAT | os.O_RDWR, 0o600)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            self._owner = name, descriptor
        return self._owner[0]

    def _is_alive(self, owner: str | None) -> bool:
        """Like `_me`, only within a transaction, so that no file is seen before it is locked."""
        if owner is None:
            return False
        try:
            with (self._owners / owner).open() as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            return False
        (self._owners / owner).unlink(missing_ok=True)
        return False
