import os
import socket
import subprocess
import sys
import time

import pytest

from chaos_agents.stages.local.ports import free_port
from tests.support.campaigns import ROOT


@pytest.fixture
def backend():
    """The port of the matrix's price list, model and store."""
    port = free_port()
    command = [sys.executable, ROOT / "tests/matrix/backend.py"]
    with subprocess.Popen(command, env={"PORT": str(port)}, stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with socket.socket() as trial:
                    if not trial.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.05)
            yield port
        finally:
            process.kill()


@pytest.fixture
def keyless():
    """A shell with no provider and no URL in it."""
    return {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
