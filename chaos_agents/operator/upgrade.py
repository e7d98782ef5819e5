"""`python -m chaos_agents.operator.upgrade`, the chart's hook, since Helm never upgrades a CRD."""

import asyncio
import sys

from chaos_agents.base.errors import CannotRun
from chaos_agents.spec.crd import custom_resource_definition
from chaos_agents.stages.kubernetes.api import Api, path_of


async def upgrade() -> None:
    api, crd = Api.in_cluster(), custom_resource_definition()
    try:
        await api.apply(path_of("customresourcedefinitions", name=crd["metadata"]["name"]), crd)
    finally:
        await api.close()


if __name__ == "__main__":
    try:
        asyncio.run(upgrade())
    except CannotRun as cause:
        sys.exit(f"The CRD was not upgraded: {cause}")
