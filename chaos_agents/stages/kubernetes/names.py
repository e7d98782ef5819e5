"""The labels, names and ports by which the webhook, the stage and the chart find each other's work."""

from typing import Any

from chaos_agents.spec.campaign import GROUP

Manifest = dict[str, Any]

# Labels that users set.
ENABLED = f"{GROUP}/enabled"
INJECT = f"{GROUP}/inject"

# The annotations by which people steer a campaign. The operator removes all but the pause once it has acted.
STOP = f"{GROUP}/stop"
PAUSE = f"{GROUP}/pause"
APPROVE = f"{GROUP}/approve"
AGAIN = f"{GROUP}/again"
# A ConfigMap beside the operator. While it exists, no campaign runs.
HALT = "chaos-agents-stop"
# A campaign's annotation, which lets the next `chaos-agents run` replace it.
APPLIED_BY_RUN = f"{GROUP}/applied-by-run"

# A pod's label, with the agent's port that its shim stands in front of. Twin Services select by it.
INBOUND = f"{GROUP}/inbound"
# A pod's annotation, with the reason why it got no shim.
UNWIRED = f"{GROUP}/unwired"
# A ghost's label, and its annotation with the labels that were taken off to isolate it.
SUSPECT = f"{GROUP}/suspect"
ISOLATED = f"{GROUP}/isolated"
# The label on all that a run makes, with its campaign's uid.
CAMPAIGN_UID = f"{GROUP}/campaign-uid"

# Of the operator's Service, Secret and webhook configuration. A cluster has one operator.
OPERATOR = "chaos-agents"
# The Secret with the client certificate that may read the shims' metrics, and do nothing else.
SCRAPER = "chaos-agents-scraper"
RUNS_CLAIM = "chaos-agents-runs"
SHIM = "chaos-agents-shim"

# The same in every pod, so that one Service can lead to all shims. They are below the ephemeral range.
CONTROL_PORT = 21700
INBOUND_PORT = 21701
DESK_PORT = 21702
METRICS_PORT = 21703
FIRST_ROUTE_PORT = 21710

# A header, since URLs end up in the API server's audit log.
RUN_TOKEN_HEADER = "Chaos-Agents-Run-Token"


def annotations_of(manifest: Manifest) -> dict[str, str]:
    return dict(manifest["metadata"].get("annotations", {}))


def operator_proxy(namespace: str) -> str:
    """The API server's path to the operator."""
    return f"/api/v1/namespaces/{namespace}/services/https:{OPERATOR}:https/proxy"
