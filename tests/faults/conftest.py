import asyncio
import contextlib
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from chaos_agents.control.messages import RetirementAnswer
from chaos_agents.history.events import FaultActed, RetirementAsked
from tests.support.shims import PATIENCE, running_shim, serving

SETTINGS = "queue:\n  topic: orders\n  size: 3\n"


class Instance:
    """The victim beside a shim. The test plays the stage."""

    def __init__(self, shim, db, folder, listener):
        self.shim, self.db, self.folder = shim, db, folder
        self.settings = SETTINGS
        self._listener = listener
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.child = self.process = None

    async def start(self, *traits, flags=()):
        self.child = subprocess.Popen(
            [sys.executable, *flags, Path(__file__).with_name("victim.py"), *traits],
            env={
                "PATH": os.environ["PATH"],
                "PYTHONPATH": self.folder / "probe",
                "CONFIG": self.folder / "mirror/settings.yaml",
                "RECEIPT": self.folder / "receipt",
                "SOCKET": str(self._listener.fileno()),
            },
            pass_fds=[self._listener.fileno()],
            start_new_session=True,
        )
        self.process = psutil.Process(self.child.pid)
        (self.folder / "pid").write_text(str(self.child.pid))
        await self.ask()

    def stop(self):
        if self.child:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.child.pid, signal.SIGKILL)
            self.child.wait()

    async def ask(self, path="/"):
        """Straight to the agent."""
        async with self.shim.http.get(self.url + path) as reply:
            return await reply.json(content_type=None)

    async def until(self, holds):
        async with asyncio.timeout(PATIENCE):
            while not holds(await self.ask()):
                await asyncio.sleep(0.005)

    async def retire(self, refusal=""):
        """Waits until a fault asks for it."""
        (asked,) = await self.shim.wait_for(RetirementAsked)
        if not refusal:
            self.child.terminate()
        await self.shim.link.tell("retirement", RetirementAnswer(fault=asked.fault, refusal=refusal))

    async def report(self):
        (acted,) = await self.shim.wait_for(FaultActed)
        return acted


@pytest.fixture
async def instance(tmp_path):
    (tmp_path / "source").mkdir()
    (tmp_path / "source/settings.yaml").write_text(SETTINGS)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        async with (
            serving() as db,
            running_shim(
                {"db": db.url},
                inbound=f"http://127.0.0.1:{listener.getsockname()[1]}",
                health="/health",
                config={"source": str(tmp_path / "source"), "mirror": str(tmp_path / "mirror")},
                process={"pid_file": str(tmp_path / "pid")},
                probe_folder=str(tmp_path / "probe"),
            ) as shim,
        ):
            instance = Instance(shim, db, tmp_path, listener)
            try:
                yield instance
            finally:
                instance.stop()
