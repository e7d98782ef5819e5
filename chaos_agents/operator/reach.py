"""Holds a campaign's judge and stores to Services of its own namespace. The chart may list other judges."""

from collections.abc import Sequence
from urllib.parse import urlsplit

from chaos_agents.base.errors import BadInput
from chaos_agents.checks.reconcile import Reconcile
from chaos_agents.operator.call_graph import callee_at
from chaos_agents.spec.load import Judge
from chaos_agents.stages.kubernetes.api import Api, ApiError

_USUAL_PORTS = {"http": 80, "https": 443}


def is_listed(judge: Judge, listed: Sequence[str]) -> bool:
    """An entry with a path allows that base URL alone, and one without allows the whole server."""
    origin, path = _parts(judge.chat_url)
    for entry in listed:
        listed_origin, listed_path = _parts(judge.model_copy(update={"url": entry}).chat_url)
        if origin == listed_origin and (path == listed_path or not urlsplit(entry).path.strip("/")):
            return True
    return False


def _parts(url: str) -> tuple[tuple[str, str | None, int], str]:
    parts = urlsplit(url)
    return (parts.scheme, parts.hostname, parts.port or _USUAL_PORTS[parts.scheme]), parts.path


def names_own_service(host: str, namespace: str) -> bool:
    """Any other ending after `.svc` could be somebody's domain."""
    own = ("", namespace, f"{namespace}.svc", f"{namespace}.svc.cluster.local")
    return host.partition(".")[2] in own and not host.endswith(".")


def check_stores(reconcile: Reconcile) -> None:
    """Raises `BadInput`. A URL in a Secret could name any host, so the load connects to a Service."""
    for rule in reconcile.rules_in_use:
        if rule.store and not rule.service:
            raise BadInput(
                f"The rule {rule.name} reads a store, which in a cluster must be behind a Service of the "
                "campaign's namespace; add `service: {name: NAME}` to the rule"
            )


async def check_judge(api: Api, namespace: str, judge: Judge, listed: Sequence[str]) -> None:
    """Raises `BadInput`. The message is the same whether or not another team has such a Service."""
    if is_listed(judge, listed):
        return
    parts = urlsplit(judge.url)
    host = parts.hostname or ""
    try:
        if names_own_service(host, namespace) and await callee_at(api, host, namespace):
            return
    except ApiError as error:
        if error.is_temporary:
            raise
    raise BadInput(
        f"load.judge.url: {host} is no Service that selects pods in the namespace {namespace}; "
        f"name one that does, or add {parts.scheme}://{parts.netloc} to the chart's judges"
    )
