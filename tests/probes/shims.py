"""A shim with the probes' three usual routes."""

import contextlib

from chaos_agents.control.setup import PROBES_VARIABLE, probe_ports
from tests.support.shims import running_shim


@contextlib.asynccontextmanager
async def probed(monkeypatch, **options):
    routes = dict.fromkeys(("tools", "messages", "model"))
    async with running_shim(routes, protocol="probe", **options) as shim:
        monkeypatch.setenv(PROBES_VARIABLE, probe_ports(shim.setup.routes))
        yield shim
