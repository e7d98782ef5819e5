"""The process's own limits."""

import resource

_ENOUGH = 10_240  # The most that macOS grants everywhere.


def allow_many_sockets() -> None:
    """A step that hangs calls holds thousands of sockets, and the usual soft limit is 256 or 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _ENOUGH:
        resource.setrlimit(resource.RLIMIT_NOFILE, (_ENOUGH if hard < 0 else min(_ENOUGH, hard), hard))
