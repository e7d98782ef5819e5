"""Notices that someone else has opened a file, or followed a link."""

import contextlib
import ctypes
import os
import select
import sys
from pathlib import Path

_IN_OPEN = 0x20
_IN_DONT_FOLLOW = 0x02000000


class ReadWitness:
    """inotify sees an open on any Linux mount. The access time also shows a followed link, and works
    on macOS, but not on a `noatime` mount."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._inotify = -1
        os.utime(path, ns=(0, path.lstat().st_mtime_ns), follow_symlinks=False)
        if sys.platform == "linux":
            libc = ctypes.CDLL(None)
            self._inotify = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
            libc.inotify_add_watch(self._inotify, os.fsencode(path), _IN_OPEN | _IN_DONT_FOLLOW)

    def saw_read(self) -> bool:
        """Ask before the file is removed, which inotify reports too."""
        if self._inotify >= 0:
            poller = select.poll()
            poller.register(self._inotify, select.POLLIN)
            if poller.poll(0):
                return True
        return self._path.lstat().st_atime_ns != 0

    def close(self) -> None:
        with contextlib.suppress(OSError):
            os.close(self._inotify)
        self._inotify = -1
