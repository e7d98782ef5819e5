"""`python -m chaos_agents.runner`, in a pod, with its setup in the environment."""

import asyncio
import logging
import os
import signal
from pathlib import Path

from chaos_agents.base.limits import allow_many_sockets
from chaos_agents.control.setup import RunnerSetup
from chaos_agents.engine.steering import INTERRUPTED, Steering
from chaos_agents.runner.server import serve


async def main(setup: RunnerSetup) -> None:
    steering = Steering()
    cause = f"{INTERRUPTED} Its runner's pod was deleted or evicted."
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, steering.stop, cause)
    await serve(setup.control, Path(setup.folder), steering)
    os._exit(0)  # A normal exit would wait for a thread that still judges.


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    allow_many_sockets()
    asyncio.run(main(RunnerSetup.from_environment()))
