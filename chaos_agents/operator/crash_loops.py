"""Names the pods that a run left in a crash loop. The kubelet's back-off can outlast the undo by minutes."""

from collections.abc import AsyncIterator

from chaos_agents.operator.statuses import with_crash_loops
from chaos_agents.spec.selector import Selector
from chaos_agents.spec.status import CampaignStatus
from chaos_agents.stages.kubernetes import pods
from chaos_agents.stages.kubernetes.api import Api, path_of
from chaos_agents.stages.kubernetes.names import Manifest


async def find(api: Api, campaign: Manifest, status: CampaignStatus) -> CampaignStatus:
    """Adds the target pods that crashed during the run and are not ready at its end."""
    if (since := status.started_at) is None:
        return status
    crashed = (pod async for pod in _unready(api, campaign) if pods.has_crashed_since(pod, since))
    return with_crash_loops(status, [pod["metadata"]["name"] async for pod in crashed])


async def recheck(api: Api, campaign: Manifest, status: CampaignStatus) -> CampaignStatus:
    """Takes out the pods that are ready again, or gone."""
    names = (pod["metadata"]["name"] async for pod in _unready(api, campaign))
    return with_crash_loops(status, [name async for name in names if name in status.crash_looping])


async def _unready(api: Api, campaign: Manifest) -> AsyncIterator[Manifest]:
    selector = Selector.model_validate(campaign["spec"]["target"]["selector"])
    path = path_of("pods", campaign["metadata"]["namespace"])
    async for pod in api.items(path, labelSelector=str(selector)):
        if pods.is_target(pod) and not pods.is_ready(pod) and not pods.is_retiring(pod):
            yield pod
