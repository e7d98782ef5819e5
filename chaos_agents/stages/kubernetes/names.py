"""The labels, names and ports by which the webhook, the stage and the chart find each other's work."""

from typing import Any

from chaos_agents.spec.campaign import GROUP

Manifest = dict[str, Any]

# Labels that users set.
ENABLED = f"{GROUP}/enabled"
INJECT = f"{GROUP}/inject"

# A campaign's annotation, which ends its run early and keeps it.
STOP = f"{GROUP}/stop"
# A campaign's annotation, which lets the next `chaos-agents run` replace it.
APPLIED_BY_RUN = f"{GROUP}/applied-by-run"

# A pod's label, with the agent's port that its shim stands in front of. Twin Services select by it.
INBOUND = f"{GROUP}/inbound"
# A pod's annotation, with the reason why it got no shim.
UNWIRED = f"{GROUP}/unwired"
# The label on all that a run makes, with its campaign's uid.
CAMPAIGN_UID = f"{GROUP}/campaign-uid"

SHIM = "chaos-agents-shim"

# The same in every pod, so that one Service can lead to all shims. They are below the ephemeral range.
CONTROL_PORT = 21700
INBOUND_PORT = 21701
FIRST_ROUTE_PORT = 21710

# A header, since URLs end up in the API server's audit log.
RUN_TOKEN_HEADER = "Chaos-Agents-Run-Token"
