"""The agent's command, as a LocalAgents file holds it."""

import re
import shlex
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from chaos_agents.base.credentials import names_next, secrets_under
from chaos_agents.base.errors import BadInput
from chaos_agents.learning.credentials import variable_for

_PORT_OPTION = re.compile(r"(--port=)\d+|((?:[\d.]+|localhost)?:)\d+")
_TAKE_A_PORT = frozenset(("uvicorn", "fastapi", "flask", "adk", "langgraph"))
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.S | re.ASCII)
_SHELL_SIGNS = frozenset(("&&", "||", "|", ";", "&", ">", "2>&1"))
_LOGIN = re.compile(r"://[^/@\s]*:[^/@\s]+@")


class Command(NamedTuple):
    words: list[str]
    env: dict[str, str]
    """What the command's own assignments set, as the file writes it."""
    given: dict[str, str]
    """The same, with their values."""
    unexported: dict[str, str]
    """Its credentials, by the variables that stand for them."""

    @property
    def takes_port(self) -> bool:
        return any(word.endswith("$(PORT)") and "$$(" not in word for word in self.words)


def dns_label(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:50].strip("-") or "agent"


def name_of(command: Sequence[str]) -> str:
    scripts = (word for word in command if word.endswith((".py", ".js", ".mjs", ".ts")))
    return dns_label(PurePosixPath(next(scripts, "")).stem)


def read_workers(texts: Sequence[str], agent: str, main: Command) -> dict[str, Command]:
    """Each by its name. They also get the variables that the main command assigns."""
    workers, stem = {}, "jobs" if agent.startswith("worker") else "worker"
    for number, text in enumerate(texts, start=1):
        try:
            words = shlex.split(text)
        except ValueError:
            raise BadInput(f"--worker {number}: a quote is not closed; close it") from None
        if all(map(_ASSIGNMENT.fullmatch, words)) or not _SHELL_SIGNS.isdisjoint(words):
            raise BadInput(
                f"--worker {number}: give one command with no shell, such as 'celery -A app worker'"
            )
        own = read_command(words, has_port=False)
        name = f"{stem}{number}" if texts[1:] else stem
        workers[name] = own._replace(env=main.env | own.env, given=main.given | own.given)
    return workers


def hidden_values(commands: Sequence[Command]) -> dict[str, str]:
    """The credentials of all, by the variables that stand for them."""
    found: dict[str, str] = {}
    for name, value in (pair for command in commands for pair in command.unexported.items()):
        if found.setdefault(name, value) != value:
            raise BadInput(
                f"The commands hold two credentials for {name}; give them the same, or write LocalAgents"
            )
    return found


def read_command(command: Sequence[str], has_port: bool = True) -> Command:
    """Its port becomes the stage's, and no credential stays in it."""
    rest, found = (
        list(command[command[0] == "env" and "=" in "".join(command[1:2]) :]),
        Command([], {}, {}, {}),
    )

    def hidden(variable: str, value: str) -> str:
        found.unexported[variable] = value
        return f"$(env.{variable})"

    while rest and (assignment := _ASSIGNMENT.fullmatch(rest[0])):
        name, value = assignment.groups()
        if name != "PORT":
            is_secret = secrets_under(name, value) or _LOGIN.search(value)
            found.given[name] = value
            found.env[name] = hidden(name, value) if is_secret else value.replace("$(", "$$(")
        del rest[0]
    if not rest:
        raise BadInput("The command names no program; add it, as in: -- python agent.py")
    for before, word in zip(["", *rest], rest, strict=False):
        option, _, value = word.partition("=")
        if has_port and word.isdigit() and before in ("--port", "-p"):
            word = "$(PORT)"
        elif has_port and (port := _PORT_OPTION.fullmatch(word)):
            word = f"{port[1] or port[2]}$(PORT)"
        elif value and (names_next(option, value) or (option.startswith("-") and _LOGIN.search(value))):
            word = f"{option}={hidden(variable_for(option.lstrip('-')), value)}"
        elif names_next(before, word) or _LOGIN.search(word):
            word = hidden(variable_for(before.lstrip("-") or "url"), word)
        else:
            word = word.replace("$(", "$$(")
        found.words.append(word)
    # These ignore PORT, and finding that out by watching costs one more start.
    ignores_variable = not _TAKE_A_PORT.isdisjoint(PurePosixPath(word).name for word in rest[:3])
    if has_port and ignores_variable and not found.takes_port:
        found.words.extend(("--port", "$(PORT)"))
    return found
