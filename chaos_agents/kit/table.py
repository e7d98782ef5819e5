"""Every task with its state, in a file that survives a kill."""

import json
import re
import sqlite3
import time
import uuid
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Literal

from chaos_agents.kit.data import plain
from chaos_agents.kit.database import Store
from chaos_agents.kit.figures import Figures, figures
from chaos_agents.kit.fingerprints import Fingerprint
from chaos_agents.kit.shapes import misfit
from chaos_agents.kit.values import Stored

Status = Literal["pending", "running", "success", "failed", "manual"]

# A task that kills its process each time must not do so for ever.
_MOST_CRASHES = 3
_PARTICULARS = re.compile(r"""\b(?![45]\d\d\b)[\w-]*\d[\w.-]*|"[^"]*"|(?<!\w)'[^']*'""")


@dataclass(frozen=True)
class Outcome:
    """A task as it stands."""

    id: str
    status: Status
    """`manual` waits for a person. `failed` wrote nothing, and runs again if its id is sent again."""
    input: Any = None
    output: Any = None
    error: str = ""
    """The last one, which a later success leaves in the table."""
    history: tuple[str, ...] = ()
    """Each repair, with what it answered."""
    degraded: bool = False
    """A fallback stood in for a step, or the agent went on without a tool that failed."""
    attempts: int = 1
    seconds: float = 0.0
    tokens: int = 0
    repair_tokens: int = 0
    agent: str = ""
    by_person: bool = False

    @property
    def repairs(self) -> int:
        """How many there were."""
        return len(self.history)


@dataclass(frozen=True)
class WriteRecord:
    """One write of a task, as the table knows it."""

    name: str
    """Such as `shop.charge#0`: the agent, the tool, and which of its calls."""
    state: Literal["made", "in doubt", "repeatable"]
    """`repeatable` is in doubt too, but has a key or a look-up, and so needs no person."""
    arguments: str = ""
    """With credentials masked."""
    result: Any = None


def task_id(id: object) -> str:
    """Raises ValueError for what cannot tell one task from another."""
    if isinstance(id, bool) or not isinstance(id, str | int | uuid.UUID) or not str(id).strip():
        raise ValueError(f"the id is {id!r}; give text that is not empty, a whole number or a UUID")
    return id if isinstance(id, str) else str(id)


class TaskTable(Store):
    """Every task with its state and its writes, in a SQLite file. It shows values as plain JSON."""

    def add(self, task: str, agent: str, input: object) -> None:
        """Queues a task, once. Raises ValueError where the id has another agent or input."""
        task, (text, typed) = task_id(task), Stored.of(input)
        fingerprint = Fingerprint.of(task, {"input": input}, text)
        with self._transaction() as db:
            db.execute(
                """INSERT OR IGNORE INTO tasks (id, agent, input, typed_input, fingerprint, status, at)
                VALUES (?, ?, ?, ?, ?, 'pending', ?)""",
                (task, agent, text, typed, fingerprint.text, time.time()),
            )
            row = db.execute("SELECT agent, input, fingerprint FROM tasks WHERE id = ?", [task]).fetchone()
            if row["agent"] != agent or not fingerprint.matches(row["fingerprint"] or row["input"]):
                raise ValueError(f"the id {task} belongs to another task")

    def claim(self, agent: str, task: str | None = None) -> Outcome | None:
        """Marks the oldest pending task as running in this process. By its id, also one that failed."""
        with self._transaction() as db:
            self._recover(db)
            row = db.execute(
                "SELECT id FROM tasks WHERE status = 'pending' AND agent = ? ORDER BY rowid LIMIT 1"
                if task is None
                else "SELECT id FROM tasks WHERE status IN ('pending', 'failed') AND agent = ? AND id = ?",
                [agent] if task is None else [agent, task],
            ).fetchone()
            if row is None:
                return None
            db.execute(
                "UPDATE tasks SET status = 'running', owner = ?, attempts = attempts + 1 WHERE id = ?",
                (self._me(), row["id"]),
            )
            return self.get(row["id"])

    def note_repair(self, task: str, repair: str) -> None:
        self._rows("UPDATE tasks SET repairs = json_insert(repairs, '$[#]', ?) WHERE id = ?", repair, task)

    def finish(self, outcome: Outcome) -> None:
        """Ends this process's claim. The status `pending` gives the task back."""
        with self._transaction() as db:
            db.execute(
                """UPDATE tasks SET status = ?, owner = NULL, output = ?, typed_output = ?,
                error = coalesce(nullif(?, ''), error), degraded = ?, seconds = seconds + ?,
                tokens = tokens + ?, repair_tokens = repair_tokens + ?, at = ? WHERE id = ? AND owner = ?""",
                (
                    *(outcome.status, *Stored.of(outcome.output), outcome.error, outcome.degraded),
                    *(outcome.seconds, outcome.tokens, outcome.repair_tokens, time.time()),
                    *(outcome.id, self._me()),
                ),
            )

    def reopen(self, task: str, error: str) -> None:
        """Hands a task that has succeeded to a person after all."""
        self._rows(
            "UPDATE tasks SET status = 'manual', error = ? WHERE id = ? AND status = 'success'", error, task
        )

    def stored(self, task: str, part: Literal["input", "output"]) -> Stored:
        return Stored(*self._rows(f"SELECT {part}, typed_{part} FROM tasks WHERE id = ?", task)[0])

    def get(self, task: str) -> Outcome:
        """Raises ValueError where there is no such task."""
        if rows := self._rows("SELECT * FROM tasks WHERE id = ?", task):
            return _outcome(rows[0])
        raise ValueError(f"there is no task {task}")

    def tasks(self, *statuses: Status) -> list[Outcome]:
        """Oldest first. With no status, all."""
        where = f"WHERE status IN ({', '.join('?' * len(statuses))})" if statuses else ""
        return [_outcome(row) for row in self._rows(f"SELECT * FROM tasks {where} ORDER BY rowid", *statuses)]

    def writes(self, task: str) -> list[WriteRecord]:
        """What the task has written or may have written, oldest first."""
        return list(map(_record, self._rows("SELECT * FROM effects WHERE task = ? ORDER BY rowid", task)))

    def settle(self, task: str, write: str, *, made: bool, result: object = None) -> None:
        """A person says whether a write happened. The task's next run gets `result` in its place."""
        where = "WHERE task = ? AND operation || '#' || sequence = ?"
        with self._transaction() as db:
            self._must_be_stuck(task)
            states = {each.name: each.state for each in self.writes(task)}
            if write not in states:
                raise ValueError(f"{task} has no write {write}; it has: {', '.join(states) or 'none'}")
            if made:
                shape = db.execute(f"SELECT shape FROM effects {where}", (task, write)).fetchone()[0]
                if flaw := misfit(plain(result), shape):
                    raise ValueError(f"that is not what the tool of {write} returns: {flaw}")
                values = (*Stored.given(result), task, write)
                db.execute(f"UPDATE effects SET owner = NULL, result = ?, typed = ? {where}", values)
            elif states[write] == "made":
                raise ValueError(f"{write} is known to have been made; resolve the task instead")
            else:
                db.execute(f"DELETE FROM effects {where}", (task, write))

    def retry(self, task: str, repeat_writes: bool = False) -> None:
        """Queues a manual or failed task again. Raises ValueError while one of its writes is in doubt.

        `repeat_writes` settles all those as not made.
        """
        with self._transaction() as db:
            self._must_be_stuck(task)
            if repeat_writes:
                db.execute("DELETE FROM effects WHERE task = ? AND result ISNULL AND NOT repeatable", [task])
            if doubts := [each.name for each in self.writes(task) if each.state == "in doubt"]:
                raise ValueError(
                    f"{', '.join(doubts)} of {task} may have taken effect; look it up where it went,"
                    " then `settle` it as made or not made"
                )
            db.execute("UPDATE tasks SET status = 'pending', crashes = 0 WHERE id = ?", [task])

    def resolve(self, task: str, output: object) -> None:
        """A person gives a manual or failed task its answer. It is not run again."""
        with self._transaction() as db:
            self._must_be_stuck(task)
            db.execute(
                """UPDATE tasks SET status = 'success', by_person = 1, output = ?, typed_output = ?, at = ?
                WHERE id = ?""",
                (*Stored.given(output), time.time(), task),
            )

    def failures(self) -> list[tuple[str, int]]:
        """The last errors of tasks, commonest first, with their ids, numbers and quotations left out."""
        errors = self._rows("SELECT error FROM tasks WHERE error != ''")
        return Counter(_PARTICULARS.sub("…", row["error"]) for row in errors).most_common()

    def figures(self) -> Figures | None:
        """Of the tasks that have ended. One that a person resolved counts as handed over."""
        ended = self.tasks("success", "failed", "manual")
        return figures(replace(each, status="manual") if each.by_person else each for each in ended)

    def forget(self, older_than_seconds: float) -> None:
        """Drops tasks that succeeded, with the keys of their writes."""
        old = "FROM tasks WHERE status = 'success' AND at < ?"
        with self._transaction() as db:
            before = [time.time() - older_than_seconds]
            db.execute(f"DELETE FROM effects WHERE task IN (SELECT id {old})", before)
            db.execute(f"DELETE {old}", before)

    def _must_be_stuck(self, task: str) -> None:
        if (status := self.get(task).status) not in ("manual", "failed"):
            raise ValueError(f"the status of {task} is {status}; choose a task that is manual or failed")

    def _recover(self, db: sqlite3.Connection) -> None:
        for row in db.execute("SELECT DISTINCT owner FROM tasks WHERE status = 'running'").fetchall():
            if not self._is_alive(row["owner"]):
                db.execute(
                    """UPDATE tasks SET status = iif(crashes + 1 < ?, 'pending', 'manual'), owner = NULL,
                    crashes = crashes + 1, error = 'its process died'
                    WHERE status = 'running' AND owner = ?""",
                    (_MOST_CRASHES, row["owner"]),
                )


def _record(row: sqlite3.Row) -> WriteRecord:
    name = f"{row['operation']}#{row['sequence']}"
    if row["result"] is None:
        return WriteRecord(name, "repeatable" if row["repeatable"] else "in doubt", row["arguments"])
    return WriteRecord(name, "made", row["arguments"], json.loads(row["result"]))


def _outcome(row: sqlite3.Row) -> Outcome:
    columns = ("id", "status", "error", "attempts", "seconds", "tokens", "repair_tokens", "agent")
    return Outcome(
        input=json.loads(row["input"]),
        output=json.loads(row["output"]),
        history=tuple(json.loads(row["repairs"])),
        degraded=bool(row["degraded"]),
        by_person=bool(row["by_person"]),
        **{name: row[name] for name in columns},
    )
