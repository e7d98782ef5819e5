"""Finds one of the agent's child processes by its route or its command line, and names those that stay."""

import contextlib
import re
import signal
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import NamedTuple

import psutil

from chaos_agents.control.setup import STDIO_WRAPPER
from chaos_agents.faults.child import ChildProcess
from chaos_agents.shim.processes import Processes

_MOST_NAMED = 8
# These only start the agent, so their one child is no child of the agent's.
_LAUNCHER = re.compile(r"(ba|da|a|z)?sh|uvx?|poetry|pipenv|np[mx]|pnpm|yarn|tini|dumb-init")
_INTERPRETER = re.compile(rf"python[0-9.]*|node(js)?|deno|bunx?|tsx|java|ruby|{_LAUNCHER.pattern}")
_BEFORE_A_PROGRAM = frozenset(("run", "exec", "tool", "-m", "-u", "-y", "--yes", "-jar", "-I", "-P", "-B"))
# It holds no work, and Python starts another by itself.
_BOOKKEEPER = "multiprocessing.resource_tracker"


class Member(NamedTuple):
    """One process of the agent's tree."""

    pid: int
    parent: int
    words: Sequence[str]
    serves: bool = False
    """It listens on the agent's port, so it is the agent or a copy of it."""


def chosen(members: Sequence[Member], child: ChildProcess) -> list[int]:
    """The pids of that child and its descendants. `members` has the agent first, and then the oldest."""
    children = _children(members)
    if child.route:
        wrappers = [each for each in children if _route_of(each) == child.route]
        # A launcher in front of the wrapper has the same words.
        inner = (each for each in wrappers if all(other.parent != each.pid for other in wrappers))
        return next(filter(None, (_descendants(members, each.pid) for each in inner)), [])
    pattern = "*" + re.sub(r"[?[]", r"[\g<0>]", child.command or "") + "*"
    matching = [each for each in children if fnmatchcase(" ".join(each.words), pattern)]
    first = min(matching, key=lambda each: each.serves, default=None)
    return [first.pid, *_descendants(members, first.pid)] if first else []


def names(members: Sequence[Member], among: Iterable[int]) -> list[dict[str, str]]:
    """How a fault would name each of the agent's own children among these pids, with no argument's value."""
    children = {each.pid: each for each in _children(members)}
    above_servers = {pid for pid in children if any(children[p].serves for p in _descendants(members, pid))}
    helpers = {pid: each for pid, each in children.items() if not each.serves and pid not in above_servers}
    found: list[dict[str, str]] = []
    for each in (helpers[pid] for pid in among if pid in helpers and helpers[pid].parent not in helpers):
        routes = (_route_of(children[pid]) for pid in (each.pid, *_descendants(members, each.pid)))
        route = next(filter(None, routes), "")
        name = {"route": route} if route else {"command": _program(each.words)[:256]}
        if all(name.values()) and name not in found and _BOOKKEEPER not in " ".join(each.words):
            found.append(name)
    return found[:_MOST_NAMED]


def _children(members: Sequence[Member]) -> list[Member]:
    own = list(members[:1])
    while own and _LAUNCHER.fullmatch(_executable(own[-1].words)):
        started = [each for each in members if each.parent == own[-1].pid]
        if len(started) != 1:
            break
        own += started
    return [each for each in members if each not in own]


def _descendants(members: Sequence[Member], pid: int) -> list[int]:
    direct = [each.pid for each in members[1:] if each.parent == pid]
    return [*direct, *(below for each in direct for below in _descendants(members, each))]


def _route_of(member: Member) -> str:
    """Of a wrapper: `mcp-stdio ROUTE -- COMMAND`."""
    triples = zip(member.words, member.words[1:], member.words[2:], strict=False)
    return next((b for a, b, c in triples if PurePosixPath(a).name == STDIO_WRAPPER and c == "--"), "")


def _executable(words: Sequence[str]) -> str:
    """A program that sets its own title has all its words in the first."""
    return PurePosixPath(words[0].partition(" ")[0]).name if words else ""


def _program(words: Sequence[str]) -> str:
    """What an interpreter runs, unless an option comes first whose value may be a secret."""
    program = _executable(words)
    for word in " ".join(words).split()[1:]:
        if not _INTERPRETER.fullmatch(program):
            break
        if word not in _BEFORE_A_PROGRAM:
            if not re.fullmatch(r"[\w@./][\w@./-]*", word):
                break
            program = PurePosixPath(word).name
    return program


class ChildProcesses:
    def __init__(self, processes: Processes, agent_port: int | None) -> None:
        self._processes = processes
        self._agent_port = agent_port
        self._seen: set[psutil.Process] = set()

    def find(self, child: ChildProcess) -> list[psutil.Process]:
        members = self._members()
        by_pid = {process.pid: process for process in members}
        return [by_pid[pid] for pid in chosen(list(members.values()), child)]

    def named(self) -> list[dict[str, str]]:
        members = self._members()
        return names(list(members.values()), [process.pid for process in members])

    def lasting(self) -> list[dict[str, str]]:
        """Those that were there at the last call too."""
        members = self._members()
        earlier, self._seen = self._seen, set(members)
        return names(list(members.values()), [process.pid for process in members if process in earlier])

    def _members(self) -> dict[psutil.Process, Member]:
        tree, found = self._processes.tree(), {}
        for process in tree if tree[1:] else ():
            with contextlib.suppress(psutil.Error):
                if words := process.cmdline():  # A zombie has none.
                    found[process] = Member(process.pid, process.ppid(), words, self._serves(process))
        return dict(sorted(found.items(), key=lambda it: (it[0] != tree[0], it[0].create_time(), it[0].pid)))

    def _serves(self, process: psutil.Process) -> bool:
        held = process.net_connections("tcp") if self._agent_port else []
        return any(
            s.status == psutil.CONN_LISTEN and s.laddr and s.laddr.port == self._agent_port for s in held
        )


def send(processes: Iterable[psutil.Process], number: signal.Signals) -> bool:
    """Says whether any was still there. Raises PermissionError for one under another uid."""
    reached = False
    for process in processes:
        try:
            process.send_signal(number)
            reached = True
        except psutil.NoSuchProcess:
            continue
        except psutil.AccessDenied:
            raise PermissionError("the child runs under another uid, so the shim may not signal it") from None
    return reached
