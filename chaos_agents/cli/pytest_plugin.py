"""The `chaos_campaign` fixture. pytest loads this wherever we are installed, so it imports little."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import pytest

File = str | os.PathLike[str]


@pytest.fixture
def chaos_campaign(tmp_path: Path) -> Callable[..., dict[str, Any]]:
    """Runs a campaign and gives its result.json. Any verdict but a pass fails the test with the findings."""
    serials = count(1)

    def run(
        campaign: File,
        *,
        local: File | None = None,
        namespace: str | None = None,
        out: File | None = None,
        accepted: File | None = None,
    ) -> dict[str, Any]:
        __tracebackhide__ = True
        folder = Path(out or tmp_path / f"chaos-run-{next(serials)}")
        options = {"--local": local, "--namespace": namespace, "--out": folder, "--accepted": accepted}
        flags = [f"{flag}={os.fspath(value)}" for flag, value in options.items() if value]
        # A run needs its own event loop and signal handlers, which a test may already have taken.
        command = [sys.executable, "-m", "chaos_agents", "run", *flags, "--", os.fspath(campaign)]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
        if done.returncode:
            pytest.fail(f"The campaign {campaign} did not pass.\n{done.stdout or done.stderr}", pytrace=False)
        result: dict[str, Any] = json.loads((folder / "result.json").read_bytes())
        return result

    return run
