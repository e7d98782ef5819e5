"""The abort rule that asks Prometheus. It fails safe: a run does not go on unwatched."""

import asyncio
import functools
import ssl

from chaos_agents.base.errors import CannotRun
from chaos_agents.engine.steering import Stopped
from chaos_agents.spec.safety import PrometheusRule

URL_VARIABLE = "CHAOS_AGENTS_PROMETHEUS"

_MOST_FAILURES = 3
_SECONDS = 5


class _Unanswered(Exception):
    pass


async def check_first(url: str, rule: PrometheusRule) -> None:
    if not url:
        raise CannotRun(
            "abortWhen.prometheus has no server: set the chart's prometheus.url, "
            f"or {URL_VARIABLE} for a local run."
        )
    try:
        if await _holds(url, rule.query):
            raise Stopped("The run did not start: abortWhen.prometheus holds already.")
    except _Unanswered as cause:
        raise CannotRun(f"abortWhen.prometheus cannot be asked: {cause}.") from None


async def keep_asking(url: str, rule: PrometheusRule) -> None:
    failures = 0
    while True:
        await asyncio.sleep(rule.every)
        try:
            if await _holds(url, rule.query):
                raise Stopped("The run was aborted: abortWhen.prometheus holds.")
            failures = 0
        except _Unanswered as cause:
            if (failures := failures + 1) == _MOST_FAILURES:
                raise Stopped(
                    f"The run was aborted: abortWhen.prometheus cannot be asked: {cause}."
                ) from None


@functools.cache
def _tls() -> ssl.SSLContext:
    """The system's authorities. Loading them takes long enough to stall the engine, so it is done once."""
    return ssl.create_default_context()


async def _holds(url: str, query: str) -> bool:
    """No series is ever shown, and no URL: the author may have no right to them."""
    import httpx  # It is slow to import, and most runs never ask.

    # Counting makes the reply small, and refuses a scalar, which would hold always.
    asked = {"query": f"count({query}\n)", "timeout": str(_SECONDS)}
    try:
        async with httpx.AsyncClient(verify=_tls(), trust_env=False) as client, asyncio.timeout(_SECONDS):
            reply = await client.post(f"{url.rstrip('/')}/api/v1/query", data=asked)
        if reply.status_code == 400:
            raise _Unanswered(f"correct its query ({str(reply.json()['error'])[:300]})")
        if reply.status_code != 200:
            raise _Unanswered(f"the server answered with status {reply.status_code}")
        return bool(reply.json()["data"]["result"])
    except (httpx.HTTPError, httpx.InvalidURL, TimeoutError, ValueError, LookupError, TypeError) as error:
        raise _Unanswered(f"the server gave no usable answer ({type(error).__name__})") from None
