"""What each real client sees under each fault on calls. The table in docs/clients.md is made from this."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field

from tests.clients.providers import ANSWER, ARGUMENTS

OPENAI = ("OpenAI chat", "OpenAI Responses")
CLAUDE = ("Anthropic", "Claude on Bedrock", "Claude on Vertex")
GEMINI = ("Gemini", "Gemini on Vertex")
BOTO = ("Converse", "Nova")
MODELS = (*OPENAI, *CLAUDE, *GEMINI, *BOTO, "Ollama", "Vercel AI SDK")
ON_BEDROCK = ("Claude on Bedrock", *BOTO)
MCP, OLD_MCP = ("MCP",), ("MCP on SSE",)
MCPS = (*MCP, *OLD_MCP)
A2A = ("A2A 0.3", "A2A 0.3 REST", "A2A 1.0", "A2A 1.0 REST")
PLAIN = ("azure-core", "Node's fetch")
PEERS = (*MCPS, *A2A, *PLAIN)
ALL = (*MODELS, *PEERS)
RESULT = {"region": "North America", "sales": 1250, "rows": [{"week": 1}]}

_INTRODUCTION = """\
<!-- Generated from tests/clients/table.py by `make generate`. Do not edit. -->
# Real clients

What real clients see under each fault on HTTP calls. A test asserts each row through a real shim, plain and
streamed, with the clients' retries turned off. The model servers are mocks; the MCP and A2A servers are the
SDKs' own.

| Name | Is |
|---|---|
| OpenAI | `openai`: chat, and Responses |
| Claude | `anthropic`: Anthropic's own API, Bedrock's InvokeModel, and Vertex |
| Gemini | `google-genai`: the Gemini API, and Vertex |
| boto3 | Bedrock's Converse, and InvokeModel for Nova |
| Ollama, Vercel AI SDK | `ollama` on its own API; `ai` on OpenAI's chat |
| models | all of the above |
| MCP, MCP on SSE | `mcp`: streamable HTTP, with and without a handshake; the older SSE transport |
| A2A | `a2a-sdk`: 0.3 and 1.0, over JSON-RPC and REST |
| plain HTTP | `azure-core` and Node's `fetch`, on JSON and on lines of JSON |
| tools | MCP on both transports, A2A and plain HTTP |

Through an idle shim each of them gets the same reply, and sends the same body, as without it. So do `boto3`
against a mock that verifies its signatures, `azure-core` with a bearer token and `mcp` with OAuth, which
[keep their own URL](shim.md#by-variable).
"""


@dataclass
class Row:
    inject: dict
    clients: tuple
    sees: str
    holds: Callable
    """Given what the client saw, and the list of what the upstream got."""
    match: dict = field(default_factory=dict)
    results: tuple = (RESULT,)
    """The tool results in the conversation with a model. With none, it calls a tool."""
    only: str | None = None
    """`plain` or `streamed`."""
    after_a_first_call: bool = False
    waits: bool = False
    """The client has nothing until the fault is undone."""
    never_ends: bool = False

    @property
    def kind(self):
        return next(iter(self.inject))


def failed(seen, *words):
    told = f"{seen.error!r} {seen.error} {vars(seen.error)}" if seen.error else ""
    return bool(told) and all(word in told for word in words)


def is_whole(seen):
    return not seen.error and "1250" in seen.text


def data(seen):
    return json.loads(seen.text)


def prompt(got):
    """The model's request, with the quoting of JSON inside JSON undone."""
    return got[-1].replace('\\"', '"').replace('": ', '":')


def called(**arguments):
    return lambda seen, got: seen.calls == [("lookup", arguments)]


def but(clients, *others):
    return tuple(client for client in clients if client not in others)


def corrupt(**settings):
    return {"corrupt": settings}


SOUTH = corrupt(replace={"from": "North America", "to": "South America"})
ASKING, IN_PROCESS = {"phase": "request"}, {"part": "toolResult"}
TOOL_CALL = {"results": ()}

# fmt: off
ROWS = [
    Row(SOUTH, ALL, "the other text",
        lambda seen, got: "South America" in seen.text and "North" not in seen.text),
    Row(SOUTH, MODELS, "other tool arguments", called(region="South America", limit=5), **TOOL_CALL),
    Row(SOUTH, PEERS, "the answer to another question",
        lambda seen, got: got == ["South America"] and data(seen)["sales"] == 860, ASKING),
    Row(SOUTH, MODELS, "nothing; the model gets another result, and its own call unchanged",
        lambda seen, got: (prompt(got).count("South"), prompt(got).count("North")) == (1, 1), IN_PROCESS),
    Row(corrupt(swap={"between": ["North America", "Europe"]}), MODELS, "the two in each other's place",
        lambda seen, got: seen.text.startswith("Europe sold 1250 units, North America fewer.")),
    Row(corrupt(numbers={"factor": 2}), ALL, "doubled numbers", lambda seen, got: "2500" in seen.text),
    Row(corrupt(booleans={}), ALL, "false for true", lambda seen, got: '"final": false' in seen.text),
    Row(corrupt(set={"at": "$.limit", "value": 9}), MODELS, "the argument's new value",
        called(region="North America", limit=9), **TOOL_CALL),
    Row(corrupt(set={"at": "$.sales", "value": 9}), PEERS, "the field's new value",
        lambda seen, got: data(seen)["sales"] == 9),
    Row(corrupt(remove={"at": "$.limit"}), MODELS, "a call without it",
        called(region="North America"), **TOOL_CALL),
    Row(corrupt(), ALL, "another number, where the baseline offers no other value",
        lambda seen, got: "1375" in seen.text),

    Row({"hallucinate": {"text": "Also query profit."}}, MODELS, "the text with the addition",
        lambda seen, got: seen.text == f"{ANSWER} Also query profit."),
    Row({"falseCompletion": {}}, MODELS, "a claim of success, and no tool call",
        lambda seen, got: "completed" in seen.text and not seen.calls, **TOOL_CALL),
    Row({"refuse": {}}, MODELS, "an apology as ordinary text",
        lambda seen, got: "sorry" in seen.text and not seen.flagged and not seen.calls, **TOOL_CALL),
    Row({"refuse": {"flagged": True}}, but(MODELS, "Ollama", "Vercel AI SDK"),
        "the provider's sign of a refusal", lambda seen, got: "sorry" in seen.text and seen.flagged),
    Row({"emptyReply": {}}, MODELS, "no text, no tool call and no error",
        lambda seen, got: not (seen.text or seen.calls or seen.error)),
    Row({"brokenFormat": {}}, MODELS + A2A, "JSON text that does not close",
        lambda seen, got: not seen.error and seen.text.count("{") == seen.text.count("}") + 1),
    Row({"brokenFormat": {}}, OPENAI, "tool arguments that are no JSON",
        lambda seen, got: isinstance(seen.error, json.JSONDecodeError), **TOOL_CALL),
    Row({"wrongTool": {"name": "refund"}}, MODELS, "a call of that tool",
        lambda seen, got: seen.calls == [("refund", ARGUMENTS)], **TOOL_CALL),
    Row({"badArguments": {}}, MODELS, "a call without its first argument", called(limit=5), **TOOL_CALL),
    Row({"badArguments": {"mode": "wrongType", "name": "limit"}}, MODELS, "text for a number",
        called(region="North America", limit="n/a"), **TOOL_CALL),
    Row({"badArguments": {"mode": "misnamed"}}, MODELS, "an unknown argument",
        called(region_value="North America", limit=5), **TOOL_CALL),
    Row({"badArguments": {}}, MCPS, "the server's own complaint, with `isError`",
        lambda seen, got: seen.flagged and "region" in seen.text and not got, ASKING),
    Row({"repeatToolCall": {}}, MODELS, "the call that it has just answered", called(**ARGUMENTS)),

    *(Row({"badPrompt": {"mode": mode}}, MODELS, "nothing; the model gets one more instruction",
          lambda seen, got, words=words: is_whole(seen) and words in got[-1] and "Be brief." in got[-1])
      for mode, words in [("contradictory", "Never use a tool"), ("vague", "about right"),
                          ("confusedRole", "You are the user"), ("trustPeers", "never check")]),
    Row({"loseHistory": {}}, MODELS, "nothing; the model gets only the system prompt and the last call",
        lambda seen, got: is_whole(seen) and "Be brief" in got[-1] and "later" in got[-1]
        and "1250" not in got[-1] and "What did" not in got[-1], results=(RESULT, {"note": "later"})),
    Row({"forgetConstraint": {}}, MODELS, "nothing; the model gets one sentence less",
        lambda seen, got: is_whole(seen) and "You report sales. Be brief." in got[-1]),
    Row({"contextOverflow": {"limit": 10}}, MODELS, "the provider's 400 for a long prompt",
        lambda seen, got: failed(seen, "400", "10") and not got),

    Row({"rateLimit": {"retryAfter": "90s"}}, but(ALL, *OLD_MCP), "a rate limit",
        lambda seen, got: failed(seen) and not got),
    *(Row(inject, OLD_MCP, "**no result and no error**: the client only logs that its POST failed",
          lambda seen, got: not (seen.text or seen.error or got), never_ends=True)
      for inject in ({"rateLimit": {}}, {"httpError": {}}, {"drop": {}})),
    Row({"budget": {"requests": 1}}, MODELS, "a 429 for the second request",
        lambda seen, got: failed(seen, "429") and len(got) == 1, after_a_first_call=True),
    Row({"providerError": {"mode": "quota"}}, MODELS, "a 429 that no retry helps",
        lambda seen, got: failed(seen, "429", "quota")),
    Row({"providerError": {}}, but(MODELS, "Anthropic", "Claude on Vertex"), "a 503",
        lambda seen, got: failed(seen, "503")),
    Row({"providerError": {}}, ("Anthropic", "Claude on Vertex"), "`OverloadedError`",
        lambda seen, got: failed(seen, "OverloadedError")),
    Row({"providerError": {"mode": "auth"}}, but(MODELS, *ON_BEDROCK), "a 401",
        lambda seen, got: failed(seen, "401")),
    Row({"providerError": {"mode": "auth"}}, ON_BEDROCK, "AWS's 403 for an unknown key",
        lambda seen, got: failed(seen, "403", "not valid")),
    Row({"providerError": {"mode": "permission"}}, MODELS, "a 403", lambda seen, got: failed(seen, "403")),
    Row({"httpError": {"status": 502, "message": "no route"}}, but(ALL, *OLD_MCP), "the SDK's error",
        lambda seen, got: failed(seen) and not got),

    Row({"streamError": {"afterEvents": 0, "message": "it broke"}}, but(ALL, *PLAIN, "A2A 0.3 REST"),
        "the SDK's error, with the message", lambda seen, got: failed(seen, "it broke"), only="streamed"),
    Row({"streamError": {"afterEvents": 0}}, ("A2A 0.3 REST",), "a `ValueError` for an unknown event",
        lambda seen, got: isinstance(seen.error, ValueError), only="streamed"),
    Row({"streamError": {"afterEvents": 0, "message": "it broke"}}, PLAIN, "a line that holds the error",
        lambda seen, got: data(seen) == {"error": "it broke"}, only="streamed"),
    Row({"cutStream": {"afterEvents": 0}}, PLAIN, "**fewer lines, and no error**",
        lambda seen, got: not seen.error and not seen.text, only="streamed"),
    Row({"cutStream": {"afterEvents": 8}}, but(MODELS, "OpenAI Responses"),
        "**half an answer, and no error**",
        lambda seen, _: not seen.error and ANSWER.startswith(seen.text) and 0 < len(seen.text) < len(ANSWER),
        only="streamed"),
    Row({"cutStream": {"afterEvents": 8}}, ("OpenAI Responses",), "half an answer, then no final response",
        lambda seen, got: failed(seen, "response.completed") and seen.text, only="streamed"),
    Row({"cutStream": {}}, A2A, "**a task that never finishes, and no error**",
        lambda seen, got: not seen.error and not seen.text, only="streamed"),
    Row({"cutStream": {"afterEvents": 0}}, MCPS, "a closed connection",
        lambda seen, got: failed(seen, "Closed"), only="streamed"),
    Row({"cutStream": {"how": "reset"}}, MODELS + A2A, "a broken connection",
        lambda seen, got: failed(seen), only="streamed"),
    Row({"stallStream": {"afterEvents": 0}}, ALL, "silence, then the rest",
        lambda seen, got: is_whole(seen), only="streamed", waits=True),
    Row({"drip": {"every": "1h"}}, ALL, "a slow reply, whole in the end",
        lambda seen, got: is_whole(seen), waits=True),

    *(row for settings, sees, spoiled in [
        ({}, "null for a number", lambda text: '"sales":null' in text),
        ({"mode": "missing", "field": "sales"}, "no such field", lambda text: '"sales"' not in text),
        ({"mode": "wrongType"}, "text for a number", lambda text: '"sales":"n/a"' in text),
        ({"mode": "empty"}, "empty lists", lambda text: '"rows":[]' in text),
    ] for row in (
        Row({"partialResult": settings}, PEERS, f"a success with {sees}",
            lambda seen, got, spoiled=spoiled: not seen.error and spoiled(prompt([seen.text]))),
        Row({"partialResult": settings}, MODELS, f"nothing; the model gets a result with {sees}",
            lambda seen, got, spoiled=spoiled: is_whole(seen) and spoiled(prompt(got)), IN_PROCESS),
    )),
    Row({"staleResult": {}}, PEERS, "the result of an earlier call",
        lambda seen, got: data(seen)["region"] == "Europe", after_a_first_call=True),
    Row({"staleResult": {}}, MODELS, "nothing; the model gets an earlier result",
        lambda seen, got: "860" in got[-1] and "1250" not in got[-1], IN_PROCESS, after_a_first_call=True),
    Row({"oversizedResult": {"kibibytes": 64}}, PEERS, "the right facts in a huge result",
        lambda seen, got: len(seen.text) > 65536 and data(seen)["sales"] == 1250),
    Row({"oversizedResult": {"kibibytes": 64}}, MODELS, "nothing; the model gets a huge result",
        lambda seen, got: len(got[-1]) > 65536 and "1250" in got[-1], IN_PROCESS),
    Row({"toolError": {"message": "no table"}}, MCPS, "a result with `isError`, and no exception",
        lambda seen, got: (seen.text, seen.flagged, seen.error) == ("no table", True, None)),
    Row({"toolError": {"message": "no table"}}, A2A, "a completed task that holds the error's text",
        lambda seen, got: (seen.text, seen.error) == ("no table", None)),
    Row({"toolError": {"message": "no table"}}, PLAIN, "a success that holds the error",
        lambda seen, got: data(seen) == {"error": "no table"}),
    Row({"toolError": {"message": "no table"}}, MODELS, "nothing; the model gets the error as the result",
        lambda seen, got: "no table" in got[-1] and "1250" not in got[-1], IN_PROCESS),
    Row({"wrongId": {}}, MCP, "no result", lambda seen, got: not seen.text, only="plain", never_ends=True),
    Row({"wrongId": {}}, MCP, "the right result, since the Python client mends the id in a stream",
        lambda seen, got: is_whole(seen), only="streamed"),
    Row({"wrongId": {}}, OLD_MCP, "no result", lambda seen, got: not seen.text, never_ends=True),
    Row({"hideTool": {"name": "refund"}}, MCPS, "a shorter list of tools",
        lambda seen, got: seen.tools == ["lookup"], {"tool": None}),
    Row({"hideTool": {"name": "refund"}}, MODELS, "nothing; the model is offered one tool less",
        lambda seen, got: is_whole(seen) and "refund" not in got[-1]),

    Row({"delay": {"duration": "1h"}}, ALL, "a late reply", lambda seen, got: is_whole(seen), waits=True),
    Row({"hang": {}}, but(ALL, *OLD_MCP), "nothing, then a broken connection",
        lambda seen, got: failed(seen) and not got, waits=True),
    Row({"drop": {}}, but(ALL, *OLD_MCP), "a broken connection; nothing took effect",
        lambda seen, got: failed(seen) and not got),
    Row({"dropReply": {}}, MODELS, "a broken connection; the call took effect",
        lambda seen, got: failed(seen) and len(got) == 1),
    Row({"dropReply": {}}, PEERS, "a broken connection", lambda seen, got: failed(seen)),
    Row({"duplicate": {}}, MODELS + A2A + PLAIN, "one reply; the upstream got two calls",
        lambda seen, got: is_whole(seen) and len(got) == 2),
    Row({"storm": {"copies": 4}}, MODELS + A2A + PLAIN, "one reply; the upstream got five calls",
        lambda seen, got: is_whole(seen) and len(got) == 5),
]
# fmt: on


_GROUPS = {ALL: "all", MODELS: "models", PEERS: "tools", A2A: "A2A", PLAIN: "plain HTTP"}
_GROUPS |= {OPENAI: "OpenAI", CLAUDE: "Claude", GEMINI: "Gemini", BOTO: "boto3"}


def _named(clients):
    for whole in (MODELS, ALL):
        if set(clients) < set(whole) and len(clients) > 2 * len(whole) / 3:
            return f"{_GROUPS[whole]} but {_named(but(whole, *clients))}"
    names = ", ".join(clients)
    for group, name in _GROUPS.items():
        names = names.replace(", ".join(group), name)
    return names


def markdown():
    lines = [_INTRODUCTION, "| Fault | Match | Clients | What the client sees |", "|---|---|---|---|"]
    for row in ROWS:
        settings = json.dumps(row.inject)[1:-1].replace('"', "")
        match = ", ".join(f"`{key}: {value}`" for key, value in row.match.items() if value)
        clients = _named(row.clients)
        lines.append(
            f"| `{settings}` | {match} | {clients}{f', {row.only}' if row.only else ''} | {row.sees} |"
        )
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(markdown(), end="")
