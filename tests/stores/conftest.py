import contextlib

import pytest

from chaos_agents.spec.store_urls import for_the_agent
from chaos_agents.stages.local.ports import LOOPBACK
from tests.support.shims import running_shim


@pytest.fixture
async def through():
    """Starts a shim with the route `db`. Its `db_url` is what the agent would be given."""
    async with contextlib.AsyncExitStack() as stack:

        async def start(protocol, url, **options):
            shim = await stack.enter_async_context(running_shim({"db": url}, protocol=protocol, **options))
            shim.db_url = for_the_agent(protocol, url, f"{LOOPBACK}:{shim.setup.routes[0].port}")
            return shim

        yield start
