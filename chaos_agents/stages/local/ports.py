"""Free loopback ports for processes that have yet to start."""

import contextlib
import random
import socket

from chaos_agents.base.errors import CannotRun

LOOPBACK = "127.0.0.1"
# Below the range that the kernel hands to outgoing connections, which could take a port before its owner.
_RANGE = range(10_000, 32_000)
_given: set[int] = set()
_chance = random.SystemRandom()


def free_port() -> int:
    for port in _chance.sample(_RANGE, 200):
        with contextlib.suppress(OSError), socket.socket() as trial:
            if port not in _given:
                trial.bind((LOOPBACK, port))
                _given.add(port)
                return port
    raise CannotRun(f"No port from {_RANGE.start} to {_RANGE.stop} is free.")


def url_of(port: int) -> str:
    return f"http://{LOOPBACK}:{port}"
