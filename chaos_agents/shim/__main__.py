"""`python -m chaos_agents.shim`, with its setup in the environment."""

import asyncio
import gc
import signal
import sys

import uvloop

from chaos_agents.base.errors import CannotRun
from chaos_agents.base.limits import allow_many_sockets
from chaos_agents.control.setup import ShimSetup
from chaos_agents.shim.commands import taking_commands
from chaos_agents.shim.shim import Shim


async def serve(setup: ShimSetup) -> None:
    stopped = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    shim = Shim(setup)
    async with shim.serving(), taking_commands(shim, setup.control):
        await stopped.wait()


if __name__ == "__main__":
    allow_many_sockets()
    # The calls in flight alone would set off a collection every few calls.
    gc.set_threshold(10_000)
    try:
        uvloop.run(serve(ShimSetup.from_environment()))
    except (CannotRun, OSError) as cause:
        sys.exit(f"The shim cannot start: {cause}")
