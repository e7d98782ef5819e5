"""What `init` and `explore` share: they learn from a command, write its files, and say what was assumed."""

import asyncio
import contextlib
import os
import re
import signal
from collections.abc import Coroutine, Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from chaos_agents.base.durations import parse_duration
from chaos_agents.base.errors import BadInput, CannotRun
from chaos_agents.cli.output import complain, say
from chaos_agents.learning.campaign import Learned, Row
from chaos_agents.learning.command import hidden_values, read_command, read_workers
from chaos_agents.learning.credentials import Credentials, take_credentials
from chaos_agents.learning.curl import read_curl
from chaos_agents.learning.local import LocalLearner
from chaos_agents.learning.requests import Request
from chaos_agents.spec.yaml_text import write_document

T = TypeVar("T")

Curls = Annotated[
    list[str] | None,
    typer.Option(
        "--curl", metavar="CURL", help="A curl command that works. Repeat it for cases or a session."
    ),
]
Routes = Annotated[
    list[str] | None,
    typer.Option("--route", metavar="VARIABLE", help="One more variable with an upstream's URL."),
]
Workers = Annotated[
    list[str] | None,
    typer.Option("--worker", metavar="COMMAND", help="A queue's worker to start too. Repeat it for several."),
]
Deadline = Annotated[
    str | None,
    typer.Option(
        metavar="DURATION", help="A task with no outcome by then is a hang. Default: it is learned."
    ),
]


class Interrupted(CannotRun):
    pass


def seconds_in(option: str, text: str | None) -> float | None:
    try:
        if text is not None and not parse_duration(text):
            raise ValueError("use a duration above zero")
    except ValueError as error:
        raise BadInput(f"{option} is {(text or '')[:40]}; {error}") from None
    return None if text is None else parse_duration(text)


def check_routes(routes: Sequence[str]) -> None:
    if odd := [route for route in routes if not re.fullmatch(r"[A-Za-z_]\w*", route, re.ASCII)]:
        raise BadInput(f"--route {odd[0].partition('=')[0]}: give only a variable's name, such as SEARCH_URL")


def read_requests(curls: Sequence[str], agent: str) -> tuple[list[Request], Credentials]:
    """A credential that no variable holds is exported for the rest of this command."""
    labels = [f"--curl {number}" for number in range(1, len(curls) + 1)] if curls[1:] else ["--curl"]
    requests = [read_curl(curl, os.environ, label) for curl, label in zip(curls, labels, strict=False)]
    credentials = take_credentials(requests, agent, os.environ)
    os.environ.update(credentials.unexported)
    return requests, credentials


def learn_command(
    words: Sequence[str],
    name: str,
    curls: Sequence[str],
    routes: Sequence[str],
    deadline: str | None,
    worker_commands: Sequence[str] = (),
) -> Learned:
    check_routes(routes)
    seconds, command = seconds_in("--deadline", deadline), read_command(words)
    workers = read_workers(worker_commands, name, command)
    requests, credentials = read_requests(curls, name)
    os.environ.update(hidden := hidden_values([command, *workers.values()]))
    complain(f"Starting {name}, to learn from its replies ...")
    learned = to_the_end(
        LocalLearner(
            name, command, requests, credentials.headers_from, routes, seconds, workers=workers
        ).learn()
    )
    sources = [f"{each['name']} from ${each['env']}" for each in credentials.headers_from]
    told = [", ".join(sources)] if sources else []
    if unexported := [*credentials.unexported, *hidden]:
        told.append(f"no file holds {', '.join(unexported)}, so export that before the next command")
    learned.rows += [("secrets", "; ".join(told))] if told else []
    return learned


def to_the_end(work: Coroutine[Any, Any, T]) -> T:
    """Ctrl-C and SIGTERM end it, with its processes."""

    async def run() -> T:
        running = asyncio.create_task(work)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, running.cancel)
        with contextlib.suppress(asyncio.CancelledError):
            return await running
        raise Interrupted("Interrupted. No file was written.")

    return asyncio.run(run())


def local_files(stem: str) -> tuple[Path, Path]:
    return Path(f"{stem}-campaign.yaml"), Path(f"{stem}-local.yaml")


def write_local(learned: Learned, stem: str) -> tuple[Path, Path]:
    campaign, local = local_files(stem)
    show_rows(learned.rows)
    write_new({campaign: write_document(learned.campaign), local: write_document(learned.agents)})
    return campaign, local


def show_rows(rows: Iterable[Row]) -> None:
    say("It assumes:")
    for label, text in rows:
        say(f"  {label:<10}{text}")


def check_absent(paths: Iterable[Path]) -> None:
    if taken := [path for path in paths if path.exists()]:
        raise BadInput(f"{taken[0]}: it is already there; move it, or run this in another folder")


def write_new(files: dict[Path, str]) -> None:
    check_absent(files)
    try:
        for path, content in files.items():
            path.write_text(content, encoding="utf-8")
    except OSError as error:
        raise BadInput(f"{error.filename}: {error.strerror}; run this in a folder you can write to") from None
    say(f"Wrote {' and '.join(map(str, files))}.")
