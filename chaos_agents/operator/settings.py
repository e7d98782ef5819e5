"""What the chart tells the operator. It travels as JSON in one variable, as a shim's setup does."""

from chaos_agents.base.durations import Duration
from chaos_agents.control.setup import Setup
from chaos_agents.spec.status import Verdict
from chaos_agents.stages.kubernetes.containers import LoadPod, Workload
from chaos_agents.stages.kubernetes.names import OPERATOR, operator_proxy

PORT = 8443
METRICS_PORT = 8080
# Apart from the settings, since it may come from a Secret.
NOTIFY_VARIABLE = "CHAOS_AGENTS_NOTIFY_URL"


class Settings(Setup):
    namespace: str
    namespaces: list[str]
    """Those in which it may act. Empty means any."""
    runs_folder: str
    quota_mebibytes: int
    keep_days: int
    storage_advice: str
    """What to set so that runs outlast the operator's pod. Empty where they do."""
    judges: list[str]
    most_instances: int
    most_campaigns: int
    most_tasks: int
    prometheus: str
    notify_on: list[Verdict]
    shim: Workload
    runner: Workload
    load: Workload
    load_start_within: Duration
    load_pod: LoadPod

    @property
    def host(self) -> str:
        """The name under which the API server calls the webhook."""
        return f"{OPERATOR}.{self.namespace}.svc"

    @property
    def proxy(self) -> str:
        return operator_proxy(self.namespace)
