"""What both hardened agents rely on: a time budget, bounded retries, validation and open failure."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Mapping
from http import HTTPStatus
from typing import TypeVar

import aiohttp
from aiohttp import web
from aiohttp.typedefs import Handler

from chaos_agents.demo.calls import Json, post
from chaos_agents.demo.prompts import QUERY

T = TypeVar("T")

# For a whole request. Every timeout is a share of it, so this one setting suits a slower model.
BUDGET = float(os.environ.get("BUDGET_SECONDS", "2.4"))
PAUSES = (0.05, 0.1, 0.2)  # seconds before each retry


class Untrusted(Exception):
    """A reply arrived, and cannot be believed."""


def worth_retrying(error: Exception) -> bool:
    if isinstance(error, aiohttp.ClientResponseError):
        return error.status >= 500 or error.status == HTTPStatus.TOO_MANY_REQUESTS
    return isinstance(error, aiohttp.ClientError | TimeoutError | Untrusted)


async def retry(attempt: Callable[[], Awaitable[T]], seconds_each: float) -> T:
    pauses = list(PAUSES)
    while True:
        try:
            async with asyncio.timeout(seconds_each):
                return await attempt()
        except Exception as error:
            if not pauses or not worth_retrying(error):
                raise
        await asyncio.sleep(pauses.pop(0))


async def post_with_retries(url: str, body: Json, headers: Mapping[str, str] | None = None) -> Json:
    return await retry(lambda: post(url, body, headers), BUDGET / 2)


def check_figures(figures: object, query: Json) -> Json:
    """Accept figures only if they are for the product, region and quarter that were asked about."""
    if not isinstance(figures, dict) or not isinstance(figures.get("sales"), int):
        raise Untrusted("the reply has no sales figure")
    for name in QUERY:
        if str(figures.get(name)).casefold() != query[name].casefold():
            raise Untrusted(f"asked about {query[name]}, and was told about {figures.get(name)}")
    return figures


def source_of(answer: str, found: list[Json]) -> Json:
    """The figures that the answer quotes. A model that quotes none has made its answer up."""
    for figures in found:
        if str(figures["sales"]) in answer.replace(",", ""):
            return figures
    raise Untrusted("the answer does not rest on figures that were looked up")


def within_budget(work: Callable[[str, str], Awaitable[Json]], failure_status: int) -> Handler:
    """A handler for /ask that always replies in time, and says so when the work failed."""

    def failed(reason: str, status: int) -> web.Response:
        return web.json_response(
            {"status": "failed", "answer": f"I could not answer: {reason}."}, status=status
        )

    async def ask(request: web.Request) -> web.Response:
        try:
            async with asyncio.timeout(BUDGET):
                match await request.json():
                    case {"question": str(question), "requestId": str(request_id)}:
                        return web.json_response({"status": "ok"} | await work(question, request_id))
            return failed("question and requestId must both be text", HTTPStatus.BAD_REQUEST)
        except TimeoutError:
            return failed("time ran out", failure_status)
        except Exception as error:
            return failed(str(error), failure_status)

    return ask
