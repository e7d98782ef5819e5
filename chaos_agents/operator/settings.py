"""What the chart tells the operator. It travels as JSON in one variable, as a shim's setup does."""

from chaos_agents.base.durations import Duration
from chaos_agents.base.model import default
from chaos_agents.control.setup import Setup
from chaos_agents.stages.kubernetes.containers import LoadPod, Workload

# Of the operator's Service, Secret and webhook configuration. A cluster has one operator.
NAME = "chaos-agents"
PORT = 8443


class Settings(Setup):
    namespace: str
    runs_folder: str
    shim: Workload
    load: Workload
    load_start_within: Duration
    load_pod: LoadPod = default({})

    @property
    def host(self) -> str:
        """The name under which the API server calls the webhook."""
        return f"{NAME}.{self.namespace}.svc"

    @property
    def proxy(self) -> str:
        return f"/api/v1/namespaces/{self.namespace}/services/https:{NAME}:https/proxy"
