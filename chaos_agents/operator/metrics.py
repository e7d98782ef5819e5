"""The operator's metrics. A campaign's series come from its status, so they go with the campaign."""

from collections.abc import Iterator
from datetime import datetime
from typing import get_args

from aiohttp import web
from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.aiohttp import make_aiohttp_handler
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from chaos_agents.operator.campaigns import Campaigns
from chaos_agents.operator.context import OperatorContext
from chaos_agents.spec.status import CampaignStatus, Phase, Verdict

# Prometheus puts the scraped pod's own namespace in `namespace`.
_CAMPAIGN = ["campaign_namespace", "campaign"]
_FAMILIES = {
    "phase": ("1 for the campaign's phase.", ["phase"]),
    "verdict": ("1 for the verdict of its latest finished run.", ["verdict"]),
    "finished_timestamp_seconds": ("When that run ended.", []),
    "tasks": ("The tasks of its current or latest run.", ["outcome"]),
    "faults_on": ("The faults that are on.", []),
    "fired": ("The calls and instances that the faults of that run have changed.", []),
}


def _samples(status: CampaignStatus) -> Iterator[tuple[str, list[str], float]]:
    yield from (("phase", [phase], status.phase == phase) for phase in get_args(Phase))
    yield from (("tasks", [outcome], number) for outcome, number in status.tasks.model_dump().items())
    yield "faults_on", [], len(status.step.faults) if status.step else 0
    yield "fired", [], status.fired
    latest = status if status.is_final else next(iter(status.history), None)
    if latest and latest.finished_at:
        yield from (("verdict", [verdict], latest.verdict == verdict) for verdict in get_args(Verdict))
        yield "finished_timestamp_seconds", [], datetime.fromisoformat(latest.finished_at).timestamp()


class _Figures(Collector):
    def __init__(self, context: OperatorContext, campaigns: Campaigns) -> None:
        self._context = context
        self._campaigns = campaigns

    def collect(self) -> Iterator[GaugeMetricFamily]:
        context, quota = self._context, self._context.settings.quota_mebibytes * 2**20
        yield GaugeMetricFamily("chaos_agents_halted", "1 while the stop switch is on.", context.is_halted)
        yield GaugeMetricFamily("chaos_agents_faulted_instances", "Pods with a fault.", context.radius.taken)
        yield GaugeMetricFamily(
            "chaos_agents_runs_bytes", "The size of the stored runs.", context.stored_bytes
        )
        yield GaugeMetricFamily("chaos_agents_runs_quota_bytes", "Their quota.", quota)
        families = {
            name: GaugeMetricFamily(f"chaos_agents_campaign_{name}", meaning, labels=_CAMPAIGN + labels)
            for name, (meaning, labels) in _FAMILIES.items()
        }
        for owner, status in self._campaigns.statuses.items():
            for name, labels, value in _samples(status) if status else ():
                families[name].add_metric([owner.namespace, owner.name, *labels], value)
        yield from families.values()


def application(context: OperatorContext, campaigns: Campaigns) -> web.Application:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_Figures(context, campaigns))
    app = web.Application()
    app.add_routes([web.get("/metrics", make_aiohttp_handler(registry))])
    return app
