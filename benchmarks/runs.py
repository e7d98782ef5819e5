"""Whole local runs: the time beyond their planned load, and their memory when ten times as long.

    python -m benchmarks.runs

Exits 1 where a target is missed.
"""

import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.targets import Targets
from chaos_agents.history.file import HISTORY
from tests.local.conftest import doubler_agents
from tests.support.campaigns import COMMAND, campaign, write
from tests.support.doublers import ERRORS

RATE, USUAL_SECONDS = 20, 20
WHOLE = "engine with judging and report"
PARTS = {"chaos_agents.shim": "shim", "chaos_agents.load": "load"}


def run(folder: Path, seconds: int) -> tuple[float, dict[str, float]]:
    """The seconds beyond the planned load, and each part's memory near the end of that load."""
    step = {"name": "errors", "duration": f"{seconds}s", "faults": [ERRORS | {"probability": 0.3}]}
    plan = campaign(load={"rate": RATE}, baseline={"duration": "1s"}, steps=[step])
    files = [write(folder / "c.yaml", plan), "--local", write(folder / "l.yaml", doubler_agents())]
    began, peaks = time.monotonic(), {}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen([*COMMAND, "run", *files, "--out", folder / "out"], **quiet) as engine:
        history = folder / "out" / HISTORY
        while not (history.exists() and b'"step":"errors"' in history.read_bytes()):
            assert engine.poll() is None
            time.sleep(0.1)
        time.sleep(seconds)
        peaks["engine"] = engine.memory_info().rss / 2**20
        for child in engine.children(recursive=True):
            with contextlib.suppress(KeyError):
                peaks[PARTS[child.cmdline()[-1]]] = child.memory_info().rss / 2**20
        peaks[WHOLE] = peaks["engine"]
        while engine.poll() is None:
            peaks[WHOLE] = max(peaks[WHOLE], engine.memory_info().rss / 2**20)
            time.sleep(0.01)
    # On a busy machine tasks start late, which is inconclusive and changes no part's memory.
    assert engine.returncode in (0, 3)
    return time.monotonic() - began - seconds - 1, peaks


if __name__ == "__main__":
    targets = Targets()
    with tempfile.TemporaryDirectory() as short, tempfile.TemporaryDirectory() as long:
        (beyond, usual), (_, soaked) = run(Path(short), USUAL_SECONDS), run(Path(long), 10 * USUAL_SECONDS)
    targets.at_most("Wall time beyond the planned load, s", beyond, 3)
    for part, size in usual.items():
        targets.at_most(
            f"Memory in a soak, of the usual {size:.0f} MiB: {part}",
            soaked[part] / size,
            1.1 if part == WHOLE else 1.05,
        )
    sys.exit(targets.exit_code)
