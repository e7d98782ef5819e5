"""`python -m chaos_agents.operator.uninstall NAMESPACE`, the chart's hook, which ends every run.

Helm removes the operator's rights along with its pod, so the operator could not store a last status.
"""

import asyncio
import contextlib
import sys

from chaos_agents.base.errors import CannotRun
from chaos_agents.operator import statuses
from chaos_agents.operator.actions import schedule_of
from chaos_agents.operator.resource import Resource
from chaos_agents.spec.crd import PLURAL
from chaos_agents.spec.status import CampaignStatus
from chaos_agents.stages.kubernetes.api import Api, ApiError, path_of
from chaos_agents.stages.kubernetes.manifests import Owner
from chaos_agents.stages.kubernetes.names import OPERATOR
from chaos_agents.stages.kubernetes.stage import remove_leftovers

_OPERATOR_PODS = f"app.kubernetes.io/name={OPERATOR},app.kubernetes.io/component=operator"
# The operator's grace period, and a little more. A pod on a lost node would never go.
_SHUTDOWN_SECONDS = 35
_CAUSE = "The operator was uninstalled before the run could end. Install it, and run the campaign again."


async def uninstall(namespace: str) -> None:
    api = Api.in_cluster()
    try:
        await _stop_operator(api, namespace)
        await _close_unfinished(api)
    finally:
        await api.close()


async def _stop_operator(api: Api, namespace: str) -> None:
    """As it shuts down, it undoes the faults and stores the verdicts of the runs under way."""
    try:
        await api.merge(f"{path_of('deployments', namespace, OPERATOR)}/scale", {"spec": {"replicas": 0}})
    except ApiError as error:
        if error.status != 404:
            raise
    remaining = api.watch(path_of("pods", namespace), labelSelector=_OPERATOR_PODS)
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_SHUTDOWN_SECONDS), contextlib.aclosing(remaining):
            async for found in remaining:
                if not any(pod["status"].get("phase") == "Running" for pod in found.values()):
                    return


async def _close_unfinished(api: Api) -> None:
    """These waited for their turn, or belong to an operator that had crashed."""
    async for manifest in api.items(path_of(PLURAL)):
        status, owner = CampaignStatus.of(manifest), Owner.of(manifest)
        if status and not status.is_final and status.phase != "Scheduled":
            await remove_leftovers(api, owner)
            ended = statuses.unjudged(status, "Interrupted", _CAUSE, None)
            await Resource(api, owner).update(statuses.planned(ended, schedule_of(manifest)))


if __name__ == "__main__":
    try:
        asyncio.run(uninstall(sys.argv[1]))
    except CannotRun as cause:
        sys.exit(f"The runs were not ended: {cause}. `helm uninstall --no-hooks` goes on without this.")
