"""Reads a campaign in such a way that no campaign can stall the operator."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence

from chaos_agents.base.errors import BadInput
from chaos_agents.base.lookup import leave_regexes_uncompiled
from chaos_agents.operator.reach import check_judge, check_stores
from chaos_agents.spec.campaign import FaultCampaign
from chaos_agents.spec.files import parse_campaign
from chaos_agents.stages.kubernetes.api import Api
from chaos_agents.stages.kubernetes.manifests import Owner
from chaos_agents.stages.kubernetes.names import Manifest
from chaos_agents.stages.kubernetes.sources import resolve_sources


class Validator:
    def __init__(self, api: Api, most_tasks: int, judges: Sequence[str]) -> None:
        self._api = api
        self._most_tasks = most_tasks
        self._judges = judges
        self._one_at_a_time = asyncio.Lock()
        self._namespaces: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def campaign(self, owner: Owner, manifest: Manifest) -> FaultCampaign:
        """Raises `BadInput`. Regexes are left to the runner, since compiling one can be costly."""
        # Namespaces take turns, so that one with many campaigns holds another up by one at most.
        async with self._namespaces[owner.namespace]:
            return await self._validated(owner, manifest)

    async def _validated(self, owner: Owner, manifest: Manifest) -> FaultCampaign:
        leave_regexes_uncompiled()
        async with self._one_at_a_time:
            campaign = await asyncio.to_thread(parse_campaign, owner.name, manifest)
            if (planned := campaign.spec.task_count + campaign.spec.warm_up_count) > self._most_tasks:
                raise BadInput(
                    f"It plans {planned:,} tasks, and the cluster allows {self._most_tasks:,}; plan fewer"
                )
            if reconcile := campaign.spec.checks.reconcile:
                check_stores(reconcile)
            campaign = await resolve_sources(self._api, owner.namespace, campaign)
        if judge := campaign.spec.load.judge:
            await check_judge(self._api, owner.namespace, judge, self._judges)
        return campaign
