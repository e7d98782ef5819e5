"""Repairs that must not guess, replies that did not end well, and how long retries last."""

import asyncio
import enum
import time
from datetime import date, datetime
from decimal import Decimal

import anthropic
import openai
import pytest
from aiohttp import web
from google.genai import types as gemini
from langchain_core.messages import AIMessage
from openai.types.chat import ChatCompletion
from openai.types.responses import Response
from pydantic import BaseModel

from chaos_agents import kit
from chaos_agents.kit import failures
from tests.kit.scripts import ASK, QUICK, Status, run, script
from tests.support.shims import serving


class Size(enum.IntEnum):
    SMALL = 1


class Line(BaseModel):
    count: int


@pytest.mark.parametrize(
    ("kind", "given", "meant"),
    [
        (int, "3", 3),
        (int, 3.0, 3),
        (float, "2.5", 2.5),
        (Decimal, "12.50", Decimal("12.50")),
        (Decimal, 12.5, Decimal("12.5")),
        (bool, "true", True),
        (Size, 1, Size.SMALL),
        (date, "2026-03-01", date(2026, 3, 1)),
        (datetime, "2026-03-01T09:30", datetime(2026, 3, 1, 9, 30)),
        (tuple[int, ...], ["1", 2], (1, 2)),
        (list[Line], [{"count": "2"}], [Line(count=2)]),
        *((int, given, None) for given in (True, "1.000", "1,000", "1_000", "007", "-1.000")),
        *((kind, "1.000", None) for kind in (float, Decimal, int | None)),
        *((bool, given, None) for given in (1, "no", "0")),
        (float, True, None),
        (float, "nan", None),
        (float, "12345678901234567891", None),
        (Size, True, None),
        (datetime, "2026", None),
        (datetime, 2026, None),
        (list[int], [1, True], None),
        (set[str], ["lamp", "lamp"], None),
        (dict[str, int], {"lamp": "1.000"}, None),
        (Line, {"count": True}, None),
        (Line, {"count": "2", "unit": "dozen"}, None),
    ],
    ids=str,
)
async def test_an_argument_is_converted_only_where_its_meaning_is_sure(kind, given, meant):
    @kit.tool()
    async def order(value: kind):
        return value

    outcome, _, _ = await run(lambda: order(given))
    assert (repr(outcome.output), outcome.status) == (repr(meant), "manual" if meant is None else "success")


def chat(reason, **message):
    return {"choices": [{"finish_reason": reason, "message": {"content": "It costs 12", **message}}]}


def responses(reason):
    details = reason and {"reason": reason}
    status = "incomplete" if reason else "completed"
    return Response.construct(object="response", status=status, incomplete_details=details)


def claude(reason):
    return anthropic.types.Message.construct(content=[{"type": "text", "text": "12"}], stop_reason=reason)


def google(reason):
    return gemini.GenerateContentResponse(candidates=[gemini.Candidate(finish_reason=reason)])


@pytest.mark.parametrize(
    ("reply", "good", "bad"),
    [
        (chat, "stop", ["length", "content_filter"]),
        (lambda reason: ChatCompletion.construct(**chat(reason)), "stop", ["length", "content_filter"]),
        (lambda refusal: chat("stop", refusal=refusal), None, ["I will not."]),
        (responses, None, ["max_output_tokens", "content_filter"]),
        (claude, "end_turn", ["max_tokens", "refusal"]),
        (google, "STOP", ["MAX_TOKENS", "SAFETY"]),
        (lambda reason: AIMessage("12", response_metadata={"finish_reason": reason}), "stop", ["length"]),
    ],
)
async def test_a_reply_that_was_cut_off_or_withheld_is_no_success(reply, good, bad):
    for reason in bad:
        outcome, _, _ = await run(lambda reason=reason: kit.model()(script(reply(reason)))(ASK))
        assert (outcome.status, outcome.output) == ("manual", None), reason
    outcome, _, repairs = await run(lambda: kit.model()(script(reply(bad[0]), reply(good)))(ASK))
    assert (outcome.output, repairs) == (reply(good), ["retry"])


async def test_whole_json_in_a_reply_that_was_cut_off_is_not_mended():
    llm = kit.model(wants_json=True)(script(chat("length", content='```json\n{"a": 1}')))
    assert (await run(lambda: llm(ASK)))[0].status == "manual"


@pytest.fixture
async def fast_clock(monkeypatch):
    """Pauses take no time, and move the clock on."""
    skipped, real_clock, real_sleep = [0.0], time.monotonic, asyncio.sleep

    async def sleep(seconds):
        skipped[0] += seconds
        await real_sleep(0)

    with monkeypatch.context() as patch:
        patch.setattr(time, "monotonic", lambda: real_clock() + skipped[0])
        patch.setattr(asyncio, "sleep", sleep)
        yield lambda: skipped[0]


@pytest.mark.parametrize(("outage", "deadline"), [(2, 300), (5, 300), (2, 3), (0.5, 1)])
async def test_the_default_retry_outlasts_an_outage(fast_clock, outage, deadline):
    @kit.tool(effect="read")
    async def price():
        if fast_clock() < outage:
            raise Status(503)

    assert (await run(price, ladder=kit.LADDER, seconds=deadline))[0].status == "success"


@pytest.mark.parametrize("deadline", [2, 5, 300])
async def test_retries_end_before_the_deadline_and_name_the_real_error(fast_clock, deadline):
    down = script(Status(503))
    outcome, alerts, _ = await run(kit.tool(effect="read")(down), ladder=kit.LADDER, seconds=deadline)
    assert (len(down.calls), alerts) == (4, []) and "503" in outcome.error
    assert fast_clock() < min(deadline * 0.85, 7)


@pytest.mark.parametrize("way_out", [{"alternatives": [script("other")]}, {"fallback": lambda **_: "other"}])
async def test_retries_do_not_keep_an_alternative_waiting(fast_clock, way_out):
    outcome, _, _ = await run(lambda: kit.model(**way_out)(script(Status(503)))(ASK), ladder=kit.LADDER)
    assert outcome.output == "other" and fast_clock() < 0.75


async def test_more_retries_than_the_rules_allow_an_agent_are_all_made():
    flaky = kit.tool(effect="read")(script(*[Status(503)] * 7, "ok"))
    assert (await run(flaky, ladder=[kit.Retry(times=7, wait=lambda _: 0)]))[0].output == "ok"


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after-ms": "1500"}, 1.5),
        ({"Retry-After-Ms": "250", "Retry-After": "1"}, 0.25),
        ({"retry-after-ms": "soon", "retry-after": "2"}, 2),
        ({"retry-after-ms": "-5", "retry-after": "inf"}, 0),
    ],
)
def test_the_wait_is_read_from_either_header(headers, seconds):
    (error := Status(429)).headers = headers
    assert failures.retry_after_of(error) == seconds


@pytest.mark.parametrize("sdk", ["openai", "anthropic"])
@pytest.mark.parametrize(
    ("own", "headers", "calls"), [(0, {}, 4), (2, {}, 6), (4, {}, 5), (2, {"x-should-retry": "false"}, 1)]
)
async def test_the_retries_of_an_sdk_count_towards_the_ladders(sdk, own, headers, calls):
    seen = []

    async def down(request):
        seen.append(request)
        return web.json_response({}, status=503, headers={"retry-after-ms": "1", **headers})

    kind = openai.AsyncOpenAI if sdk == "openai" else anthropic.AsyncAnthropic
    async with serving(down) as server, kind(base_url=server.url, api_key="x", max_retries=own) as client:
        create = client.chat.completions.create if sdk == "openai" else client.messages.create
        llm = kit.model()(script(lambda: create(model="m", messages=ASK, max_tokens=9)))
        outcome, _, _ = await run(lambda: llm(ASK), ladder=QUICK)
    assert (outcome.status, len(seen)) == ("manual", calls)
