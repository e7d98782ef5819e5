"""Looks up names, and keeps each task's wait for them: that time is not the agent's."""

import time
from typing import Any
from weakref import WeakKeyDictionary

import gevent
from gevent.resolver.thread import Resolver

_ADDRESS_SECONDS = 1.0

# When each of a greenlet's look-ups began, and when it ended if it has.
_waits: WeakKeyDictionary[object, list[tuple[float, float | None]]] = WeakKeyDictionary()


class BriefMemory(Resolver):
    """Each task makes a connection. A look-up for each would cost a thread, and flood the cluster's DNS."""

    def __init__(self) -> None:
        super().__init__()
        self._known: dict[str, tuple[float, Any]] = {}

    def getaddrinfo(self, *args: Any, **kwargs: Any) -> Any:
        expires, found = self._known.get(asked := repr((args, kwargs)), (0.0, None))
        if expires < (began := time.monotonic()):
            waits = _waits.setdefault(gevent.getcurrent(), [])
            waits.append((began, None))
            try:
                found = super().getaddrinfo(*args, **kwargs)
            finally:
                waits[-1] = began, time.monotonic()
            self._known[asked] = time.monotonic() + _ADDRESS_SECONDS, found
        return found


def address_wait(greenlet: object) -> float:
    """Its seconds in look-ups so far."""
    return round(sum((ended or time.monotonic()) - began for began, ended in _waits.get(greenlet, ())), 2)
