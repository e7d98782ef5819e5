"""Ends a stage's processes when the command that started them is gone, even by SIGKILL.

It runs in a session of its own and reads `+PID` and `-PID` lines, each naming a process group, until the
kernel closes the pipe. Processes that left their group are found by a variable that all inherit.
"""

import contextlib
import os
import shutil
import signal
import sys

import psutil

OWNER_VARIABLE = "CHAOS_AGENTS_STAGE"


def reap(groups: set[int], owner: str) -> None:
    for group in groups:
        with contextlib.suppress(OSError):
            os.killpg(group, signal.SIGKILL)
    # A process may have forked while the last round went by.
    for _ in range(10):
        strays = [
            p
            for p in psutil.process_iter(["environ"])
            if (p.info["environ"] or {}).get(OWNER_VARIABLE) == owner
        ]
        for stray in strays:
            with contextlib.suppress(psutil.Error):
                stray.kill()
        if not strays:
            return


if __name__ == "__main__":
    folder = sys.argv[1]
    living: set[int] = set()
    for line in sys.stdin:
        (living.add if line[0] == "+" else living.discard)(int(line[1:]))
    reap(living, owner=folder)
    shutil.rmtree(folder, ignore_errors=True)
