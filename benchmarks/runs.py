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
from tests.local.conftest import doubler_agents
from tests.support.campaigns import COMMAND, campaign, write
from tests.support.doublers import ERRORS

RATE, USUAL_SECONDS = 20, 20
PARTS = {"chaos_agents.shim": "shim", "chaos_agents.load": "load"}


def run(folder: Path, seconds: int) -> tuple[float, dict[str, float]]:
    """The seconds beyond the planned load, and each part's peak memory while that load was sent."""
    step = {"name": "errors", "duration": f"{seconds}s", "faults": [ERRORS | {"probability": 0.3}]}
    plan = campaign(load={"rate": RATE}, baseline={"duration": "1s"}, steps=[step])
    files = [write(folder / "c.yaml", plan), "--local", write(folder / "l.yaml", doubler_agents())]
    began, peaks = time.monotonic(), {}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen([*COMMAND, "run", *files, "--out", folder / "out"], **quiet) as engine:
        time.sleep(seconds)
        peaks["engine"] = engine.memory_info().rss / 2**20
        for child in engine.children(recursive=True):
            with contextlib.suppress(KeyError):
                peaks[PARTS[child.cmdline()[-1]]] = child.memory_info().rss / 2**20
    assert engine.returncode == 0
    return time.monotonic() - began - seconds - 1, peaks


if __name__ == "__main__":
    targets = Targets()
    with tempfile.TemporaryDirectory() as folder:
        (beyond, usual), (_, soaked) = (run(Path(folder), USUAL_SECONDS * times) for times in (1, 10))
    targets.at_most("Wall time beyond the planned load, s", beyond, 3)
    for part, size in usual.items():
        targets.at_most(
            f"The {part}'s memory in a soak, of its usual {size:.0f} MiB", soaked[part] / size, 1.05
        )
    sys.exit(targets.exit_code)
