"""Judges a run's folder and writes the result into it."""

from pathlib import Path

import msgspec

from chaos_agents.base.errors import BadInput
from chaos_agents.base.identity import TaskNames
from chaos_agents.checks.gists import gist_of
from chaos_agents.checks.judge import Result, judge
from chaos_agents.checks.record import Record
from chaos_agents.history.events import Call
from chaos_agents.history.file import HISTORY, decode, encode, read_history
from chaos_agents.report.junit import junit_xml

RESULT = "result.json"
JUNIT = "junit.xml"


def judge_folder(folder: Path) -> tuple[Record, Result]:
    record = Record.of(read_history(folder / HISTORY))
    return record, judge(record)


def write_result(folder: Path, result: Result) -> None:
    try:
        (folder / RESULT).write_bytes(msgspec.json.format(msgspec.json.encode(result)) + b"\n")
        (folder / JUNIT).write_bytes(junit_xml(result))
    except OSError as error:
        raise BadInput(
            f"{error.filename or folder}: the result cannot be written ({error.strerror})"
        ) from None


def read_result(folder: Path) -> Result:
    return msgspec.json.decode((folder / RESULT).read_bytes(), type=Result)


def close_run(folder: Path) -> Result:
    """Judges a run that has just ended, and drops the bodies that it is not to keep."""
    record, result = judge_folder(folder)
    write_result(folder, result)
    if record.start.bodies == "findings":
        kept = {number for finding in (*result.findings, *result.notes) for number in finding.tasks}
        kept |= {task.number for task in record.tasks.values() if record.grade(task).outcome != "correct"}
        _drop_other_bodies(folder / HISTORY, kept, record.names)
    return result


def _drop_other_bodies(history: Path, tasks: set[int], names: TaskNames) -> None:
    """Each leaves its gist, so the history is judged the same afterwards."""
    slimmer = history.with_suffix(".tmp")
    try:
        with history.open("rb") as lines, slimmer.open("wb") as output:
            output.writelines(_slimmed(line, tasks, names) for line in lines)
        slimmer.replace(history)
    finally:
        slimmer.unlink(missing_ok=True)


def _slimmed(line: bytes, tasks: set[int], names: TaskNames) -> bytes:
    try:
        event = decode(line)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return line
    if not isinstance(event, Call) or event.task in tasks or event.markers:
        return line
    event.gist = gist_of(event, names)
    event.request = event.response = None
    return encode(event)
