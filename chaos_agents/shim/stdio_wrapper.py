"""mcp-stdio ROUTE -- COMMAND...: runs an MCP server, and leads the lines on its pipes through the shim.

The shim copies this file into pods, so it needs only the standard library of Python 3.8.
"""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path
from typing import IO

# Holds ROUTE=PORT for each stdio route, with commas between them.
PORTS_VARIABLE = "CHAOS_AGENTS_STDIO"
# The first byte of each line to and from the shim. With nothing after it, that pipe has ended.
TO_SERVER = b">"
TO_CLIENT = b"<"
LONGEST_LINE = 8 * 1024 * 1024
_USAGE = "usage: mcp-stdio ROUTE -- COMMAND..."
_FAREWELL_SECONDS = 2


class _Relay:
    """While the shim is away the lines go straight on, so its restart does not end the session."""

    def __init__(self, port: int, server: IO[bytes], client: IO[bytes]) -> None:
        self._port = port
        self._pipes = {TO_SERVER: server, TO_CLIENT: client}
        self._writing = {direction: threading.Lock() for direction in self._pipes}
        self._sending = threading.Lock()
        self._shim: socket.socket | None = None
        self.is_over = threading.Event()

    def read(self, pipe: IO[bytes], direction: bytes) -> None:
        for line in pipe:
            if line != b"\n":
                self._take(direction, line if line.endswith(b"\n") else line + b"\n")
        self._take(direction, b"\n")

    def _take(self, direction: bytes, line: bytes) -> None:
        if len(line) > LONGEST_LINE or not self._send(direction + line):
            self._pass_on(direction, line)

    def _send(self, line: bytes) -> bool:
        with self._sending:
            try:
                shim = self._shim
                if shim is None:
                    shim = self._shim = socket.create_connection(("127.0.0.1", self._port))
                    shim.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._follow, args=(shim,), daemon=True).start()
                shim.sendall(line)
            except OSError:
                return False
            return True

    def _follow(self, shim: socket.socket) -> None:
        with shim, contextlib.suppress(OSError), shim.makefile("rb") as lines:
            for line in lines:
                if line.endswith(b"\n"):
                    self._pass_on(line[:1], line[1:])
        self._shim = None

    def _pass_on(self, direction: bytes, line: bytes) -> None:
        pipe = self._pipes[direction]
        with self._writing[direction], contextlib.suppress(OSError, ValueError):
            if line != b"\n":
                pipe.write(line)
                pipe.flush()
            elif direction == TO_SERVER:
                pipe.close()
            else:
                self.is_over.set()


def _ports() -> str:
    """MCP clients hide most variables from their servers, so it is also looked for further up."""
    if PORTS_VARIABLE in os.environ:
        return os.environ[PORTS_VARIABLE]
    process, wanted = os.getppid(), f"{PORTS_VARIABLE}=".encode()
    with contextlib.suppress(OSError):
        while process:
            for entry in Path(f"/proc/{process}/environ").read_bytes().split(b"\0"):
                if entry.startswith(wanted):
                    return entry[len(wanted) :].decode()
            process = int(Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2].split()[1])
    return ""


def wrap(route: str, command: list[str]) -> int:
    """Gives the server's exit code."""
    ports = dict(entry.partition("=")[::2] for entry in _ports().split(",") if entry)
    try:
        if not ports.get(route, "").isdecimal():
            known = f"; it has {', '.join(ports)}" if ports else ""
            print(
                f"mcp-stdio: the wiring has no stdio route {route}{known}. No fault applies.", file=sys.stderr
            )
            os.execvp(command[0], command)
        server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    except OSError as error:
        print(f"mcp-stdio: cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        return 127
    assert server.stdin and server.stdout
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: server.send_signal(received))
    # Not sys.stdin and sys.stdout, whose locks a blocked thread would hold while Python exits.
    relay = _Relay(int(ports[route]), server.stdin, os.fdopen(os.dup(1), "wb"))
    for pipe, direction in ((os.fdopen(os.dup(0), "rb"), TO_SERVER), (server.stdout, TO_CLIENT)):
        threading.Thread(target=relay.read, args=(pipe, direction), daemon=True).start()
    code = server.wait()
    relay.is_over.wait(_FAREWELL_SECONDS)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    if len(sys.argv) < 4 or sys.argv[2] != "--":
        sys.exit(_USAGE)
    sys.exit(wrap(sys.argv[1], sys.argv[3:]))
