"""The load, with a name server that fails for the names under `.test`. No query leaves the machine."""

import _socket
import runpy
import threading

_look_up, _never = _socket.getaddrinfo, threading.Lock()
_ERRORS = {"unanswered.test": _socket.EAI_AGAIN, "unknown.test": _socket.EAI_NONAME}


def look_up(host, *args, **kwargs):
    if host == "stalled.test":
        _never.acquire()
    if host in _ERRORS:
        raise _socket.gaierror(_ERRORS[host], f"no address for {host}")
    return _look_up(host, *args, **kwargs)


if __name__ == "__main__":
    _never.acquire()
    _socket.getaddrinfo = look_up
    runpy.run_module("chaos_agents.load", run_name="__main__")
