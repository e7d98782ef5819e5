"""The shim's metrics: counts alone, labelled only by the wiring's routes and the kinds of fault."""

import contextlib
import ssl
from collections import Counter
from collections.abc import AsyncIterator, Iterator

from aiohttp import web
from prometheus_client import CollectorRegistry, Metric
from prometheus_client.aiohttp import make_aiohttp_handler
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from chaos_agents.control.certificates import load_throwaway_identity
from chaos_agents.shim.shim import Shim


class _Figures(Collector):
    def __init__(self, shim: Shim) -> None:
        self._shim = shim

    def collect(self) -> Iterator[Metric]:
        shim, kinds = self._shim, self._shim.fault_kinds
        calls = CounterMetricFamily(
            "chaos_agents_shim_calls", "HTTP calls that crossed it.", labels=["route"]
        )
        for route, number in shim.calls.items():
            calls.add_metric([route], number)
        faults = GaugeMetricFamily("chaos_agents_shim_faults_on", "The faults that are on.", labels=["kind"])
        for kind, number in Counter(kinds or ()).items():
            faults.add_metric([kind], number)
        yield from (calls, faults)
        yield CounterMetricFamily("chaos_agents_shim_fired", "Changes that its faults have made.", shim.fired)
        yield GaugeMetricFamily("chaos_agents_shim_leased", "1 while it serves a run.", kinds is not None)


@contextlib.asynccontextmanager
async def showing_metrics(shim: Shim, host: str, port: int, client: str) -> AsyncIterator[None]:
    """Serves only the holder of the certificate `client`. A token would be given away to each pod scraped."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.load_verify_locations(cadata=client)
    load_throwaway_identity(tls)
    registry = CollectorRegistry()
    registry.register(_Figures(shim))
    app = web.Application()
    app.add_routes([web.get("/metrics", make_aiohttp_handler(registry))])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0)
    await runner.setup()
    try:
        await web.TCPSite(runner, host or None, port, ssl_context=tls).start()
        yield
    finally:
        await runner.cleanup()
