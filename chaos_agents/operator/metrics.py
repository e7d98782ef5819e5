"""The operator's metrics. A campaign's series come from its status, so they go with the campaign."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import get_args

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.aiohttp import make_aiohttp_handler
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from chaos_agents.operator.context import OperatorContext
from chaos_agents.operator.scrapers import PATH, Scrapers
from chaos_agents.spec.status import CampaignStatus, Phase, Verdict
from chaos_agents.stages.kubernetes.manifests import Owner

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


def _by_namespace(name: str, meaning: str, values: Mapping[str, int]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"chaos_agents_{name}", meaning, labels=_CAMPAIGN[:1])
    for namespace, value in values.items():
        family.add_metric([namespace], value)
    return family


class _OperatorFigures(Collector):
    def __init__(self, context: OperatorContext) -> None:
        self._context = context

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily(
            "chaos_agents_halted", "1 while the stop switch is on.", self._context.is_halted
        )


class _TeamFigures(Collector):
    def __init__(self, context: OperatorContext, statuses: Mapping[Owner, CampaignStatus | None]) -> None:
        self._context = context
        self._statuses = statuses

    def collect(self) -> Iterator[GaugeMetricFamily]:
        store, quota = self._context.store, self._context.settings.quota_mebibytes * 2**20
        faulted = {namespace: radius.taken for namespace, radius in self._context.queue.radii.items()}
        yield _by_namespace("faulted_instances", "Pods with a fault.", faulted)
        yield _by_namespace("runs_bytes", "The size of the stored runs.", store.bytes_by_namespace())
        yield GaugeMetricFamily("chaos_agents_runs_quota_bytes", "Each namespace's quota.", quota)
        yield GaugeMetricFamily("chaos_agents_runs_free_bytes", "Free on the volume.", store.free_bytes())
        families = {
            name: GaugeMetricFamily(f"chaos_agents_campaign_{name}", meaning, labels=_CAMPAIGN + labels)
            for name, (meaning, labels) in _FAMILIES.items()
        }
        for owner, status in self._statuses.items():
            for name, labels, value in _samples(status) if status else ():
                families[name].add_metric([owner.namespace, owner.name, *labels], value)
        yield from families.values()


def _handler(*collectors: Collector) -> Handler:
    registry = CollectorRegistry()
    for collector in (ProcessCollector(registry=None), *collectors):
        registry.register(collector)
    return make_aiohttp_handler(registry)


def open_application(context: OperatorContext) -> web.Application:
    """Serves anyone the figures that say nothing of a team."""
    app = web.Application()
    app.add_routes([web.get(PATH, _handler(_OperatorFigures(context)))])
    return app


def guarded_route(context: OperatorContext, statuses: Mapping[Owner, CampaignStatus | None]) -> web.RouteDef:
    """Serves all figures, to those whom the API server allows. A token needs TLS, so it is for that port."""
    scrapers = Scrapers(context.cluster.api)
    show = _handler(_OperatorFigures(context), _TeamFigures(context, statuses))

    async def guarded(request: web.Request) -> web.StreamResponse:
        await scrapers.check(request)
        return await show(request)

    return web.get(PATH, guarded)
