"""`python -m chaos_agents.shim`, with its setup in the environment."""

import asyncio
import contextlib
import gc
import signal
import sys

import uvloop

from chaos_agents.base.errors import CannotRun
from chaos_agents.base.limits import allow_many_sockets
from chaos_agents.base.waiting import cancel
from chaos_agents.control.setup import ShimSetup
from chaos_agents.shim.commands import taking_commands
from chaos_agents.shim.image_variables import with_image_variables
from chaos_agents.shim.memory import give_back_memory
from chaos_agents.shim.shim import Shim


def _metrics(shim: Shim, setup: ShimSetup) -> contextlib.AbstractAsyncContextManager[None]:
    if setup.metrics_port is None or setup.metrics_client is None:
        return contextlib.nullcontext()
    from chaos_agents.shim.metrics import showing_metrics  # Its library costs memory in every pod.

    return showing_metrics(shim, setup.control.host, setup.metrics_port, setup.metrics_client)


async def serve(setup: ShimSetup) -> None:
    stopped = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    shim = Shim(setup)
    async with shim.serving(), _metrics(shim, setup), taking_commands(shim, setup.control):
        tidying = asyncio.create_task(give_back_memory())
        await stopped.wait()
        await cancel(tidying)


if __name__ == "__main__":
    allow_many_sockets()
    # The calls in flight alone would set off a collection every few calls.
    gc.set_threshold(10_000)
    try:
        uvloop.run(serve(with_image_variables(ShimSetup.from_environment())))
    except (CannotRun, OSError) as cause:
        sys.exit(f"The shim cannot start: {cause}")
