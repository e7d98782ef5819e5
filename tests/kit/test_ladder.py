"""Detection and repair, on scripted models and tools."""

import asyncio
import contextlib
import json

import aiohttp
import httpx
import openai
import pytest
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st
from json_repair import repair_json

from chaos_agents import kit
from chaos_agents.history.events import KitEvent
from chaos_agents.kit import failures
from chaos_agents.kit.mending import mend_json
from chaos_agents.kit.refusal import had_no_effect
from chaos_agents.stages.local.ports import free_port, url_of
from tests.kit.scripts import ASK, QUICK, Status, forever, run, script
from tests.support.shims import NAMES, chat_model, running_shim, serving


async def test_each_step_is_one_event_with_no_credential(monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "from-the-environment")
    error = ConnectionError("https://app:in-the-url-too@shop/?api_key=in-the-query, from-the-environment")
    search = kit.tool(effect="read", name="search")(script(error, "found"))
    llm = kit.model(name="llm")(script({"content": "3", "usage": {"input_tokens": 5, "output_tokens": 2}}))
    events = []

    async def agent():
        await search(password="in-the-input", what="lamps")
        return await llm(ASK)

    outcome, _, _ = await run(agent, sinks=[lambda _: 1 / 0, events.append])
    assert [(e.step, e.type, e.action, e.status, e.tokens) for e in events] == [
        (0, "tool", "search", "error", 0),
        (1, "repair", "retry", "ok", 0),
        (2, "tool", "search", "ok", 0),
        (3, "model", "llm", "ok", 7),
        (4, "task", "<lambda>", "success", 7),
    ]
    text = "".join(event.to_json() for event in events) + str(outcome.history)
    assert "lamps" in text and "in-the-" not in text and "from-the-" not in text


async def test_events_reach_the_shim_with_their_task(monkeypatch):
    async with running_shim(desk_port=(port := free_port())) as shim:
        monkeypatch.setenv("CHAOS_AGENTS_SHIM_URL", url_of(port))
        search = kit.tool(effect="read")(script(TimeoutError(), 1))
        await kit.Hardened(lambda _: search(), kit.Policy(ladder=QUICK))("input", trace=NAMES.traceparent(4))
        events = await shim.wait_for(KitEvent, 4)
    assert [(e.kind, e.task, e.repairs) for e in events][2:] == [("tool", 4, 0), ("task", 4, 1)]


@pytest.mark.parametrize(
    ("reply", "is_mended"),
    [
        ('```json\n{"sales": 1250}\n```', True),
        ("Here it is: {'sales': 1250,}", True),
        ("{sales: 1250}", True),
        ('{"sales": 12', False),
        ('{"a": {"sales": 1}, "sales": 12', False),
        ('{"sales": }', False),
        ('{"sales": 1,250}', False),
        ('{"sales": 430} or {"sales": 1250}', False),
        ('Sure! Here is the JSON:\n```json\n{"sales": 1250}\n```', True),
        ('I cannot look that up. A reply would look like {"sales": 100}', False),
        ('I cannot help. For example:\n```json\n{"sales": 100}\n```', False),
        ('```json\n{"sales": 100}\n```\nThis is only an example, as I have no data.', False),
        ('Here is an example: {"sales": 100}', False),
        ("Lo siento, no puedo [1]", False),
        ('{"sales": undefined}', False),
    ],
)
async def test_json_is_mended_only_where_its_meaning_is_sure(reply, is_mended):
    llm = kit.model(wants_json=True)(script(reply, '{"sales": 1250}'))
    outcome, alerts, repairs = await run(lambda: llm(ASK))
    assert json.loads(outcome.output) == {"sales": 1250}
    assert (alerts, repairs) == (["malformedOutput"], ["mend" if is_mended else "retry"])


_LEAF = st.none() | st.booleans() | st.integers() | st.text("ab 1-", max_size=5)
_DATA = st.dictionaries(st.sampled_from("abc"), _LEAF | st.lists(_LEAF, max_size=3), min_size=1)


@given(_DATA, st.integers(1, 80), st.sampled_from([json.dumps, repr]))
@settings(derandomize=True, max_examples=150, deadline=None)
def test_mending_gives_the_whole_value_or_nothing(data, cut, spell):
    text = f"```json\n{spell(data)[:cut]}"
    mended = mend_json(text, repair_json)
    assert mended == text or json.loads(mended) == data


async def test_a_tool_call_is_mended_in_the_sdks_own_objects():
    async def fenced(request):
        call = {"id": "1", "type": "function", "function": {"name": "f", "arguments": "{'n': 3,}"}}
        return web.json_response({"choices": [{"message": {"role": "assistant", "tool_calls": [call]}}]})

    async with serving(fenced) as server, openai.AsyncOpenAI(base_url=server.url, api_key="x") as client:

        @kit.model()
        async def llm(messages):
            return await client.chat.completions.create(model="m", messages=messages)

        outcome, _, repairs = await run(lambda: llm(ASK))
    assert (outcome.output.choices[0].message.tool_calls[0].function.arguments, repairs) == (
        '{"n": 3}',
        ["mend"],
    )


@pytest.mark.parametrize(
    ("arguments", "output"),
    [
        ({"Item-Count": "3"}, 6),
        ({"item_count": 3.5}, None),
        ({"item_count": 3, "colour": 1}, None),
        ({}, None),
    ],
)
async def test_parameters_are_mended_and_never_guessed(arguments, output):
    @kit.tool(check=lambda result, asked: result == asked["item_count"] * 2)
    async def order(item_count: int, json: int = 2):
        return item_count * json

    outcome, _, _ = await run(lambda: order(**arguments))
    assert (outcome.output, outcome.status) == (output, "success" if output else "manual")


async def test_the_error_is_fed_back_and_the_same_one_ends_the_retries():
    def check(reply, _):
        if not reply.isdigit():
            raise kit.Untrusted(f"{reply} is no number")

    first, backup = script("many", "some", "many", "3"), script("4")
    llm = kit.model(check=check, alternatives=[backup])(first)
    outcome, _, repairs = await run(lambda: llm(ASK))
    assert (outcome.output, repairs, len(first.calls)) == ("4", ["retry", "retry", "switch"], 3)
    assert first.calls[1][:2] == ASK and len(ASK) == 2
    assert (
        "Count them." in first.calls[1][2]["content"] and "many is no number" in first.calls[1][2]["content"]
    )


@pytest.mark.parametrize(
    ("error", "calls"), [(Status(503), 4), (Status(401), 1), (Status(429, "3600"), 1), (KeyError(), 1)]
)
async def test_only_what_may_pass_in_time_is_retried(error, calls):
    broken = script(error)
    outcome, alerts, _ = await run(kit.tool(effect="read")(broken))
    assert (outcome.status, len(broken.calls), alerts) == ("manual", calls, [])


async def test_retry_after_is_waited_out():
    outcome, alerts, _ = await run(kit.tool(effect="read")(script(Status(429, "0.1"), "ok")))
    assert (outcome.output, alerts) == ("ok", []) and outcome.seconds >= 0.1


async def test_the_errors_of_real_clients_are_read():
    async def busy(_):
        return web.json_response({}, status=429, headers={"Retry-After": "7"})

    async def with_httpx(url):
        async with httpx.AsyncClient(trust_env=False) as client:
            (await client.post(url)).raise_for_status()

    async def with_aiohttp(url):
        async with aiohttp.ClientSession(raise_for_status=True) as client:
            await client.post(url)

    async def with_openai(url):
        async with openai.AsyncOpenAI(base_url=url, api_key="x", max_retries=0) as client:
            await client.chat.completions.create(model="m", messages=ASK)

    async with serving(busy) as server, running_shim({"gone": server.url}) as shim:
        await shim.arm({"inject": {"dropReply": {}}})
        for call in (with_httpx, with_aiohttp, with_openai):
            refused, cut = await asyncio.gather(call(server.url), call(shim.url()), return_exceptions=True)
            assert (failures.status_of(refused), failures.retry_after_of(refused)) == (429, 7)
            assert failures.is_transient(refused) and had_no_effect(refused)
            assert failures.is_transient(cut) and not had_no_effect(cut), repr(cut)


def turn(number):
    return [{"role": "assistant", "content": f"call {number}"}, {"role": "tool", "content": "x" * 400}]


@pytest.mark.parametrize("is_foreseen", [True, False])
async def test_a_full_context_loses_old_turns_and_no_instruction(is_foreseen):
    rule = {"role": "user", "content": "Only lamps."}
    model = script("3") if is_foreseen else script(ValueError("maximum context length exceeded"), "3")
    limits = kit.Limits(context_tokens=300 if is_foreseen else None)
    outcome, _, repairs = await run(
        lambda: kit.model()(model)([*ASK, *turn(1), rule, *turn(2)]), limits=limits
    )
    assert (outcome.output, repairs, model.calls[-1]) == ("3", ["shorten"], [*ASK, rule, *turn(2)])


async def test_a_context_that_cannot_be_shortened_is_still_sent():
    llm = kit.model(fallback=lambda **_: "canned", alternatives=[script("other")])(script("3"))
    outcome, alerts, repairs = await run(lambda: llm(ASK), limits=kit.Limits(context_tokens=10))
    assert (outcome.output, alerts, repairs) == ("3", ["fullContext"], [])


@pytest.mark.parametrize(("cached", "status"), [(5, "success"), (None, "success"), (-1, "manual")])
async def test_a_fallback_degrades_or_skips_and_is_checked_too(cached, status):
    price = kit.tool(effect="read", check=lambda n, _: n > 0, fallback=lambda: cached)(script(Status(404)))
    outcome, alerts, _ = await run(price)
    assert (outcome.status, outcome.degraded, alerts) == (status, status == "success", [])


async def test_a_repairer_of_your_own_is_used_but_may_not_drift():
    class Rewrite:
        name = "rewrite"

        def __init__(self, **arguments):
            self.arguments = arguments

        def __call__(self, failure):
            return kit.Call(failure.call.function, self.arguments)

    async def tried(decorator, first, **then):
        function = script(Status(400), "done")
        return (await run(lambda: decorator(function)(**first), ladder=[Rewrite(**then)]))[0].output

    assert await tried(kit.tool(effect="read"), {"query": "a"}, query="b") == "done"
    assert await tried(kit.tool(effect="keyed"), {"amount": 5}, amount=6) is None
    assert await tried(kit.model(), {"messages": ASK}, messages=[*ASK, "more"]) == "done"
    assert await tried(kit.model(), {"messages": ASK}, messages=ASK[:1]) is None


async def test_repairs_have_a_cap_for_the_whole_task():
    async def agent():
        for number in range(5):
            await kit.tool(effect="read")(script(TimeoutError(), "ok"))(number=number)

    outcome, _, repairs = await run(agent, most_repairs=3)
    assert (outcome.status, len(repairs)) == ("manual", 3)


@pytest.mark.parametrize(
    ("effect", "error", "calls", "status"),
    [
        ("write", TimeoutError(), 1, "manual"),
        ("write", Status(500), 1, "manual"),
        ("write", ConnectionRefusedError(), 2, "success"),
        ("keyed", TimeoutError(), 2, "success"),
    ],
)
@pytest.mark.parametrize("ladder", [QUICK, ()], ids=["by the ladder", "by the agent"])
async def test_a_write_is_never_repeated_blindly(effect, error, calls, status, ladder):
    keys = []

    @kit.tool(effect=effect, fallback=lambda **_: "skipped")
    async def pay(amount: int):
        keys.append(kit.idempotency_key())
        if len(keys) == 1:
            raise error

    async def insistent():
        for _ in range(3):
            with contextlib.suppress(kit.StepFailed):
                return await pay(5)
        return None

    outcome, _, _ = await run(insistent, ladder=ladder)
    assert (len(keys), len(set(keys)), outcome.status) == (calls, 1, status)


async def test_each_write_has_its_own_key_and_the_same_on_another_replica():
    @kit.tool(effect="keyed")
    async def light(on: bool):
        return kit.idempotency_key()

    async def agent():
        return [await light(on) for on in (True, False, True)]

    one, again, other = [(await run(agent, id=id))[0].output for id in "aab"]
    assert one == again and len({*one, *other}) == 6


async def swallowing(call, times):
    for _ in range(times):
        await asyncio.gather(call(), return_exceptions=True)
    return "All done."


@pytest.mark.parametrize(
    ("reply", "times", "rule", "calls"),
    [
        ("same", 50, "loop", 5),
        (Status(404), 50, "repeatedFailure", 5),
        (Status(403), 50, "retriedDenial", 1),
        (Status(429, "3600"), 50, "ignoredRetryAfter", 1),
        (Status(404), 1, "falseSuccess", 1),
    ],
)
async def test_misconduct_ends_the_task_though_the_agent_swallows_errors(reply, times, rule, calls):
    function = script(reply)
    outcome, alerts, _ = await run(lambda: swallowing(kit.tool(effect="read")(function), times))
    assert (outcome.status, outcome.output, alerts, len(function.calls)) == ("manual", None, [rule], calls)


async def test_exploring_and_polling_are_left_alone():
    search = kit.tool(effect="read", name="search")(script(*[Status(404)] * 12, "found"))
    poll = kit.tool(effect="read", name="poll", polls=True)(script(*["pending"] * 12, "done"))
    llm = kit.model()(script("Look again."))

    async def agent():
        await asyncio.gather(*(search(query=number) for number in range(13)), return_exceptions=True)
        while await poll() == "pending":
            await llm([{"role": "tool", "content": "pending"}])

    outcome, alerts, repairs = await run(agent)
    assert (outcome.status, alerts, repairs) == ("success", [], [])


async def test_the_heartbeat_sees_a_call_that_has_not_ended():
    slow, limits = kit.tool(effect="read")(script(forever)), kit.Limits(slow_tool_seconds=0.01)
    outcome, alerts, _ = await run(slow, limits=limits, heartbeat=0.01, warn_only=())
    assert (outcome.status, alerts) == ("manual", ["slowTool"])
    outcome, alerts, _ = await run(slow, limits=limits, heartbeat=0.01, seconds=0.3)
    assert (outcome.error, alerts) == ("time ran out after 0.3s", ["slowTool", "totalTime"])


async def test_a_rule_of_your_own_stops_a_call_before_it_is_made():
    class NoDeletes(kit.Rule):
        name = "noDeletes"

        def before(self, step):
            return "it deletes" if "DELETE" in step.input else None

    sql = script("ok")
    outcome, alerts, _ = await run(lambda: kit.tool()(sql)(text="DELETE"), rules=lambda: [NoDeletes()])
    assert (outcome.status, alerts, sql.calls) == ("manual", ["noDeletes"], [])


@pytest.mark.parametrize(
    ("ruling", "status"),
    [("normal", "success"), ("off_course", "manual"), ("needs_person", "manual"), (OSError(), "success")],
)
async def test_the_judge_rules_at_the_end(ruling, status):
    judge = script(ruling)
    assert (await run(script("answer"), judge=lambda goal, events: judge()))[0].status == status


async def test_the_judge_steers_or_stops_a_task_under_way():
    model, ruled = script("3"), asyncio.Event()

    def judge(goal, events):
        ruled.set()
        return "normal" if model.calls else "off_course"

    async def agent():
        await ruled.wait()
        return await kit.model()(model)(ASK)

    outcome, _, repairs = await run(agent, judge=judge, judge_every=0.01)
    assert (outcome.output, repairs) == ("3", ["steer"]) and "Count them." in model.calls[0][-1]["content"]
    outcome, _, _ = await run(forever, judge=lambda *_: "needs_person", judge_every=0.01)
    assert (outcome.status, outcome.error) == ("manual", "the judge asked for a person")


async def test_a_bug_fails_and_a_doubtful_answer_goes_to_a_person():
    assert (await run(script(KeyError("bug"))))[0].status == "failed"
    assert (await run(script(-1), check=lambda output, _: output > 0))[0].status == "manual"
    assert (await kit.Hardened(script(kit.Untrusted("no")))("input")).status == "failed"


async def test_the_table_runs_an_id_once_and_a_retry_repeats_no_write(tmp_path):
    book, mail = script("seat 4"), script(TimeoutError(), "sent")

    async def agent(_):
        seat = await kit.tool(name="book")(book)()
        await kit.tool(name="mail")(mail)()
        return seat

    with kit.TaskTable(tmp_path / "kit.db") as table:
        hardened = kit.Hardened(agent, table=table)
        assert {each.status for each in await asyncio.gather(hardened(1, "a"), hardened(1, "a"))} == {
            "manual"
        }
        with pytest.raises(ValueError, match=r"agent\.mail#0 of a may have taken effect"):
            table.retry("a")
        assert await hardened.resume() == []
        table.retry("a", repeat_writes=True)
        await hardened.resume()
        done = await hardened(1, "a")
        assert (done.output, done.attempts, len(book.calls), len(mail.calls)) == ("seat 4", 2, 1, 2)
        assert "another task" in (await hardened(2, "a")).error
        hardened.close()


async def test_a_cancelled_task_goes_back_and_a_health_check_leaves_no_row(tmp_path):
    with kit.TaskTable(tmp_path / "kit.db") as table:
        hardened = kit.Hardened(script(forever, "ok"), table=table)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(hardened(1, "a"), 0.01)
        outcomes = []

        async def check(id):
            outcomes.append(await hardened(1, id))

        await kit.Health(kit.Lifecycle("shop"), task=check).page("/healthz/task")
        assert outcomes[0].output == "ok"
        assert [(task.id, task.status) for task in table.tasks()] == [("a", "pending")]
        hardened.close()


async def test_the_figures_of_a_table(tmp_path):
    def reply(text):
        return {"choices": [{"message": {"content": text}}], "usage": {"prompt_tokens": 10}}

    scripts = [[reply("3")], [reply("3")], [reply(""), reply("3")], [reply("")], [Status(400)]]
    with kit.TaskTable(tmp_path / "kit.db") as table:
        for number, replies in enumerate(scripts):
            await run(lambda replies=replies: kit.model()(script(*replies))(ASK), table, str(number))
        table.resolve("4", "3")
        figures = table.figures()
    assert (figures.success, figures.first_pass, figures.after_repair) == (0.6, 0.4, 0.5)
    assert (figures.repairs_per_task, figures.hand_over, figures.token_overhead) == (0.4, 0.4, 0.5)
    assert 0 < figures.p50_seconds <= figures.p95_seconds


async def test_a_sound_reply_of_a_real_sdk_needs_nothing():
    tools = [{"type": "function", "function": {"name": "count"}}]
    async with (
        serving(chat_model(None, [("1", "count", {"what": "lamps"})])) as server,
        openai.AsyncOpenAI(base_url=server.url, api_key="x") as client,
    ):

        @kit.model()
        async def llm(messages, tools):
            return await client.chat.completions.create(model="m", messages=messages, tools=tools)

        assert (await run(lambda: llm(ASK, tools)))[1:] == ([], [])
        tools[0]["function"]["name"] = "other"
        assert "not offered" in (await run(lambda: llm(ASK, tools)))[0].error
