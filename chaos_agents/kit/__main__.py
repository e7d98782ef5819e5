"""`python -m chaos_agents.kit`: the task table, for the people who tend its manual queue."""

import argparse
import json
import sqlite3
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

from chaos_agents.kit.censor import Censor
from chaos_agents.kit.table import Outcome, Status, TaskTable


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m chaos_agents.kit", description="Tend an agent's task table.")
    parser.add_argument("table", type=Path, help="its SQLite file")
    commands = parser.add_subparsers(dest="command", required=True)
    listing = commands.add_parser("list", help="print tasks, one JSON object on each line")
    listing.add_argument("--status", choices=get_args(Status), default="manual", help="default: manual")
    show = commands.add_parser("show", help="print a task, and then each of its writes")
    show.add_argument("task")
    settle = commands.add_parser("settle", help="say whether a write that is in doubt happened")
    settle.add_argument("task")
    settle.add_argument("write", help="its name, as `show` prints it")
    finding = settle.add_mutually_exclusive_group(required=True)
    finding.add_argument("--made", metavar="JSON", help="it happened, and this is what the tool returns")
    finding.add_argument("--not-made", action="store_true", help="it did not, so a retry may make it")
    retry = commands.add_parser("retry", help="queue a manual or failed task again")
    retry.add_argument("task")
    retry.add_argument("--repeat-writes", action="store_true", help="settle its writes in doubt as not made")
    resolve = commands.add_parser("resolve", help="give a manual or failed task its answer")
    resolve.add_argument("task")
    resolve.add_argument("answer")
    resolve.add_argument("--json", action="store_true", help="the answer is JSON, not text")
    commands.add_parser("failures", help="rank the commonest failures")
    commands.add_parser("figures", help="print the rates of success and repair")
    commands.add_parser("export", help="print the tasks that had trouble, as cases for a campaign")
    return parser


def _case(task: Outcome) -> dict[str, Any]:
    """Only a person's answer is known to be right."""
    fields = task.input if isinstance(task.input, dict) else {"input": task.input}
    return fields | {"expected": task.output} if task.by_person else fields


def _lines(table: TaskTable, asked: argparse.Namespace) -> Iterator[object]:
    match asked.command:
        case "list":
            yield from map(asdict, table.tasks(asked.status))
        case "show":
            yield asdict(table.get(asked.task))
            yield from map(asdict, table.writes(asked.task))
        case "settle":
            result = None if asked.not_made else json.loads(asked.made)
            table.settle(asked.task, asked.write, made=not asked.not_made, result=result)
        case "retry":
            table.retry(asked.task, asked.repeat_writes)
        case "resolve":
            table.resolve(asked.task, json.loads(asked.answer) if asked.json else asked.answer)
        case "failures":
            yield from ({"tasks": number, "error": error} for error, number in table.failures())
        case "figures":
            yield from (asdict(figures) for figures in [table.figures()] if figures)
        case "export":
            yield from (_case(task) for task in table.tasks() if task.error or task.history)


def main() -> None:
    parser = _parser()
    asked = parser.parse_args()
    if not asked.table.is_file():
        parser.error(f"{asked.table}: there is no such file; name the one that TaskTable was given")
    try:
        with TaskTable(asked.table) as table:
            lines = Censor().whole(list(_lines(table, asked)))
        # As JSON, an agent's words cannot drive the terminal.
        sys.stdout.writelines(json.dumps(line) + "\n" for line in lines)
    except json.JSONDecodeError as error:
        fix = "quote it, or leave out --json" if asked.command == "resolve" else """write text as '"text"'"""
        parser.error(f"{error.doc!r} is no JSON ({error}); {fix}")
    except (sqlite3.Error, ValueError) as error:
        parser.error(f"{asked.table}: {error}")


if __name__ == "__main__":
    main()
