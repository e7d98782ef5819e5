"""How the fragile agents stop."""

import os
import signal

from chaos_agents.demo.serving import sigterm


async def die_on_sigterm() -> None:
    await sigterm()
    # Mistake: no draining, so work in flight is lost. The exit is explicit because PID 1 would not die.
    os._exit(128 + signal.SIGTERM)
