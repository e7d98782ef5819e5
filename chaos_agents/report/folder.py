"""Judges a run's folder and writes the result into it."""

import gc
from pathlib import Path

import msgspec

from chaos_agents.base.errors import BadInput
from chaos_agents.base.identity import TaskNames
from chaos_agents.checks.judge import Result, judge
from chaos_agents.evidence.call_summaries import summary_of
from chaos_agents.evidence.record import Record
from chaos_agents.history.events import Call
from chaos_agents.history.file import DAMAGE, HISTORY, decode, encode, read_history
from chaos_agents.report.analysis import Explained, Report, explain, gone_wrong
from chaos_agents.report.junit import junit_xml
from chaos_agents.report.page import write_page

RESULT = "result.json"
JUNIT = "junit.xml"
PAGE = "report.html"


def judge_folder(folder: Path) -> tuple[Record, Result]:
    record = Record.read(folder / HISTORY)
    return record, judge(record)


def report_on(folder: Path) -> Report:
    return _explained(folder, *judge_folder(folder))


def _explained(folder: Path, record: Record, result: Result) -> Report:
    try:
        return explain(record, result, read_history(folder / HISTORY))
    except Exception as error:
        return _unexplained(result, error)


def _unexplained(result: Result, error: Exception) -> Report:
    """The verdict stands without its explanation."""
    why = f"The analysis crashed with {error!r}. That is a bug in chaos-agents; report it."
    whole = Explained(**msgspec.structs.asdict(result))
    return Report(msgspec.structs.replace(whole, analysis=None, unexplained=why))


def _write_page(path: Path, report: Report) -> None:
    try:
        write_page(path, report)
    except ArithmeticError as error:  # A damaged history may hold times that no chart can scale.
        write_page(path, _unexplained(report.result, error))


def write_report(folder: Path, report: Report) -> None:
    try:
        (folder / RESULT).write_bytes(msgspec.json.format(msgspec.json.encode(report.result)) + b"\n")
        (folder / JUNIT).write_bytes(junit_xml(report.result))
        _write_page(folder / PAGE, report)
    except OSError as error:
        raise BadInput(
            f"{error.filename or folder}: the result cannot be written ({error.strerror})"
        ) from None


def read_result(folder: Path) -> Result:
    return msgspec.json.decode((folder / RESULT).read_bytes(), type=Explained)


def close_run(folder: Path) -> Result:
    """Judges a run that has just ended, and drops the bodies that it is not to keep."""
    record, result = judge_folder(folder)
    report = _explained(folder, record, result)
    start, kept = record.start, report.with_bodies or gone_wrong(record, result)
    del record
    gc.collect()  # The record is full of cycles, and the page can reuse its memory.
    write_report(folder, report)
    if start.bodies == "findings":
        _drop_other_bodies(folder / HISTORY, kept, TaskNames(start.run))
    return report.result


def _drop_other_bodies(history: Path, tasks: set[int], names: TaskNames) -> None:
    """Each leaves its summary, so the history is judged the same afterwards."""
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
    except DAMAGE:
        return line
    if not isinstance(event, Call) or event.task in tasks or event.markers:
        return line
    event.summary = summary_of(event, names)
    event.request = event.response = None
    return encode(event)
