"""What the scripted model calls and says, with a script and without."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from chaos_agents.base.errors import BadInput
from chaos_agents.protocols.catalog import recognise
from chaos_agents.protocols.messages import Request
from chaos_agents.scripted.deciding import WITH_NO_TOOL
from chaos_agents.scripted.script import Script
from chaos_agents.scripted.serving import respond
from chaos_agents.spec.files import load_script

TEXT, WHOLE = {"type": "string"}, {"type": "integer"}
CHAT = "/v1/chat/completions"


def tool(name, description="", optional=(), /, **properties):
    required = [each for each in properties if each not in optional]
    schema = {"type": "object", "properties": properties, "required": required}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": schema}}


def reply_to(path, asked, script=None):
    request = Request(
        headers=[("anthropic-version", "1")], body=json.dumps(asked).encode(), method="POST", target=path
    )
    protocol = recognise(request)
    response = respond(protocol, Script.model_validate(script or {}))
    return protocol.read_reply(json.loads(response.body)) if response.status == 200 else response


def converse(question, tools, results=(), script=None, **more):
    """The calls that it makes, and its answer. Each call gets the next result."""
    messages, calls, results = [{"role": "user", "content": question}], [], iter(results)
    while (reply := reply_to(CHAT, {"messages": messages, "tools": tools, **more}, script)).calls:
        (call,) = reply.calls
        calls.append((call.name, json.loads(call.arguments)))
        assert len(calls) < 10
        messages.append({"role": "assistant", "tool_calls": [call.source]})
        messages.append({"role": "tool", "tool_call_id": call.id, "content": next(results, "ok")})
    return calls, reply.text


@pytest.mark.parametrize(
    ("question", "offered", "arguments"),
    [
        ("What is the weather in New York?", tool("get_weather", city=TEXT), {"city": "New York"}),
        ("weather in paris today", tool("getWeather", location=TEXT), {"location": "paris"}),
        (
            "What does the lamp cost? Reference zqabcdefghaaaab.",
            tool("price", "", item=TEXT),
            {"item": "lamp"},
        ),
        ("Price of 'floor lamp', please", tool("price", item=TEXT), {"item": "floor lamp"}),
        ("What is 17 times 23?", tool("Calculator", expression=TEXT), {"expression": "17 * 23"}),
        ("Where is order A-17?", tool("get_order", order_id=TEXT), {"order_id": "A-17"}),
        ("Add 2 and 3.5", tool("add", a=WHOLE, b={"type": "number"}), {"a": 2, "b": 3.5}),
        ("Sum of 4, 5 and 6?", tool("sum", values={"type": "array", "items": WHOLE}), {"values": [4, 5, 6]}),
        ("Why? zqabcdefghaaaab", tool("ask", question=TEXT), {"question": "Why? zqabcdefghaaaab"}),
        ("Pay 1,250 now", tool("pay", amount=WHOLE), {"amount": 1250}),
        (
            "Who wrote Emma? Reference zqabcdefghaaaab.",
            tool("search", query=TEXT),
            {"query": "Who wrote Emma?"},
        ),
        ("Stock for sku=ab, site: 4", tool("stock", site=WHOLE, sku=TEXT), {"site": 4, "sku": "ab"}),
        (
            "What did Alpha sell in North America in 2023 Q4?",
            tool("sales", product=TEXT, region=TEXT, quarter=TEXT),
            {"product": "Alpha", "region": "North America", "quarter": "2023 Q4"},
        ),
        (
            "Forecast for Oslo in Kelvin, 3 days",
            tool(
                "forecast",
                "",
                ("days", "lang"),
                city=TEXT,
                unit={"enum": ["celsius", "kelvin"]},
                days=WHOLE,
                lang=TEXT,
            ),
            {"city": "Oslo", "unit": "kelvin", "days": 3},
        ),
        (
            "Mail a@example.com",
            tool(
                "mail", to={"type": "array", "items": TEXT | {"format": "email"}}, size=WHOLE | {"minimum": 5}
            ),
            {"to": ["a@example.com"], "size": 5},
        ),
    ],
)
def test_arguments_come_from_the_question_and_the_schema(question, offered, arguments):
    assert converse(question, [offered])[0] == [(offered["function"]["name"], arguments)]


SHOP = [
    tool("delete_order"),
    tool("place_order"),
    tool("WebSearch", "Searches the web."),
    tool("get_order"),
    tool("get_order_status"),
    tool("Calculator"),
    tool("lookup", "The price of an item."),
    tool("get_stock"),
]


@pytest.mark.parametrize(
    ("question", "names"),
    [
        ("What is the status of order 7?", ["get_order_status"]),
        ("What is 2 + 2?", ["Calculator"]),
        ("What is the lamp's price?", ["lookup"]),
        ("Who wrote Emma?", ["WebSearch"]),
        ("Show the order status and the stock", ["get_order_status", "get_stock"]),
        ("Place an order", ["place_order"]),
        ("Delete order 7", ["delete_order"]),
        ("How do I delete an order?", ["get_order", "get_order_status"]),
    ],
)
def test_it_calls_the_tools_that_fit_and_changes_nothing_unasked(question, names):
    assert [name for name, _ in converse(question, SHOP)[0]] == names


def test_a_tool_that_changes_things_is_never_the_fallback():
    assert converse("Hello there", SHOP[:2]) == ([], WITH_NO_TOOL)


def test_a_later_call_takes_values_from_an_earlier_result_and_none_follows_a_failure():
    tools, question = [tool("find_user", name=TEXT), tool("balance", userId=WHOLE)], "Balance of user Ada?"
    calls, answer = converse(question, tools, ['{"user_id": 7}', "12 euros"])
    assert calls == [("find_user", {"name": "Ada"}), ("balance", {"userId": 7})]
    assert answer == "find_user returned: user_id: 7\nbalance returned: 12 euros"
    assert len(converse(question, tools, ["Error: 503"])[0]) == 1


def mcp(text, is_error=False):
    return json.dumps({"content": [{"type": "text", "text": text}], "isError": is_error})


@pytest.mark.parametrize(
    ("result", "answer"),
    [
        (mcp('{"price": 42, "error": null}'), "price returned: price: 42"),
        ("[]", "price returned: []"),
        ("No errors. " + "Fine. " * 30 + "A test failed once.", "price returned: No errors."),
        ('{"status": "error", "error_message": "no such item"}', "I could not complete that: price failed."),
        ('{"detail": "Service Unavailable"}', "I could not complete that: price failed."),
        ("fetch failed", "I could not complete that: price failed."),
        ("ValueError('x')", "I could not complete that: price failed."),
        ("<html><title>502 Bad Gateway</title>", "I could not complete that: price failed."),
        (mcp("No such item", is_error=True), "I could not complete that: price failed."),
        *(
            (empty, "I could not complete that: price gave no result.")
            for empty in ("", "{}", "null", mcp(""))
        ),
    ],
)
def test_what_it_says_of_a_result(result, answer):
    assert converse("Price?", [tool("price")], [result])[1].startswith(answer)


def test_only_the_last_question_counts():
    call = {"id": "1", "function": {"name": "price", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": "Price of the lamp?"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "Error"},
        {"role": "user", "content": "Price of the desk?"},
    ]
    (again,) = reply_to(CHAT, {"messages": messages, "tools": [tool("price", item=TEXT)]}).calls
    assert json.loads(again.arguments) == {"item": "desk"}


def test_the_answer_goes_into_a_tool_that_takes_it():
    asked = {"messages": [{"role": "user", "content": "Hi"}], "tools": [tool("final_result", text=TEXT)]}
    (call,) = reply_to(CHAT, asked).calls
    assert (call.name, json.loads(call.arguments)) == ("final_result", {"text": WITH_NO_TOOL})


@pytest.mark.parametrize(
    ("path", "asked"),
    [
        (
            CHAT,
            {"tools": [tool("a"), tool("b")], "tool_choice": {"type": "function", "function": {"name": "b"}}},
        ),
        (
            "/v1/messages",
            {"tools": [{"name": "a"}, {"name": "b"}], "tool_choice": {"type": "tool", "name": "b"}},
        ),
        (
            "/model/m/converse",
            {
                "toolConfig": {
                    "tools": [{"toolSpec": {"name": n}} for n in "ab"],
                    "toolChoice": {"tool": {"name": "b"}},
                }
            },
        ),
        (
            "/models/m:generateContent",
            {
                "tools": [{"functionDeclarations": [{"name": "a"}, {"name": "b"}]}],
                "toolConfig": {"functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": ["b"]}},
            },
        ),
    ],
)
def test_it_calls_the_tool_that_the_request_demands(path, asked):
    turns = [{"role": "user", "content": [{"text": "Hi"}], "parts": [{"text": "Hi"}]}]
    assert [call.name for call in reply_to(path, asked | {"messages": turns, "contents": turns}).calls] == [
        "b"
    ]


def test_it_calls_nothing_where_that_is_forbidden_or_the_provider_runs_the_tool():
    assert converse("Price?", [tool("price")], tool_choice="none")[0] == []
    assert converse("Search?", [{"type": "web_search", "name": "search"}])[0] == []


SCRIPT = {
    "values": {"item": r"one (\w+)"},
    "calls": [
        {"tool": "price"},
        {
            "tool": "pay",
            "when": {"question": "(?i)buy"},
            "arguments": {"amount": "$(euros)", "note": "For $(item)"},
        },
    ],
    "answers": [
        {"when": {"outcome": "empty"}, "say": "It costs 1 euro."},
        {"when": {"result": r"Receipt (?P<receipt>\d+)"}, "say": "Paid $(euros:,), receipt $(receipt)."},
        {"say": "The $(item) costs $(euros) euros."},
    ],
}
PRICE, PAY = ("price", {"item": "lamp"}), ("pay", {"amount": 1200, "note": "For lamp"})


@pytest.mark.parametrize(
    ("question", "results", "calls", "answer"),
    [
        ("Buy one lamp", ['{"euros": 1200}', "Receipt 9"], [PRICE, PAY], "Paid 1,200, receipt 9."),
        ("Quote one lamp", ['{"euros": 1200}'], [PRICE], "The lamp costs 1200 euros."),
        ("Buy one lamp", [""], [PRICE], "It costs 1 euro."),
        ("Buy one lamp", ["Error"], [PRICE], "I could not complete that: price failed."),
        ("Buy something", [], [], "I could not tell which item you mean."),
    ],
)
def test_a_script_says_otherwise(question, results, calls, answer):
    tools = [tool("pay", amount=WHOLE, note=TEXT), tool("price", item=TEXT)]
    assert converse(question, tools, results, SCRIPT) == (calls, answer)


def test_a_mistake_in_a_script_names_its_file_and_field(tmp_path):
    (path := tmp_path / "script.yaml").write_text("answers:\n  - when: {result: '('}\n    sai: Hello\n")
    with pytest.raises(BadInput) as caught:
        load_script(path)
    assert all(each in str(caught.value.args) for each in ("script.yaml", "answers[0].when.result", "say"))


KEYWORDS = st.sampled_from(
    "type properties required items enum const anyOf $ref minimum maximum exclusiveMinimum minItems maxLength"  # noqa: SIM905
    " default format object array integer number boolean # date id query".split()
)
ANY_JSON = st.recursive(
    KEYWORDS | st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYWORDS, inner, max_size=4),
)


@settings(max_examples=100, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(schema=st.dictionaries(KEYWORDS, ANY_JSON), question=st.text(max_size=30), result=ANY_JSON)
def test_any_schema_question_and_result_get_an_answer(schema, question, result):
    form = {"type": "json_schema", "json_schema": {"schema": schema}}
    _, answer = converse(
        f"{question}?", [tool("look", value=schema)], [json.dumps(result)], response_format=form
    )
    assert isinstance(answer, str)
