"""Free loopback ports for processes that have yet to start."""

import contextlib
import random
import socket
from collections import deque

from chaos_agents.base.errors import CannotRun

LOOPBACK = "127.0.0.1"
# Below the range that the kernel hands to outgoing connections, which could take a port before its owner.
_RANGE = range(10_000, 32_000)
_MOST_CLAIMS = 256
_given: set[int] = set()
_claims: deque[socket.socket] = deque()
_chance = random.SystemRandom()


def free_port() -> int:
    for port in _chance.sample(_RANGE, 200):
        with contextlib.suppress(OSError), socket.socket() as trial:
            if port not in _given:
                trial.bind((LOOPBACK, port))
                _claim(port)
                _given.add(port)
                return port
    raise CannotRun(f"No port from {_RANGE.start} to {_RANGE.stop} is free.")


def _claim(port: int) -> None:
    """Holds the UDP port of that number, so that another run does not pick it before its owner listens."""
    with socket.socket(type=socket.SOCK_DGRAM) as claim:
        claim.bind((LOOPBACK, port))
        _claims.append(claim.dup())
    if len(_claims) > _MOST_CLAIMS:
        _claims.popleft().close()


def url_of(port: int) -> str:
    return f"http://{LOOPBACK}:{port}"
