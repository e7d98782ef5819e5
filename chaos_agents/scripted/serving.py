"""Answers one request to a model, in its own wire format."""

import re
import secrets

from chaos_agents.base.substitution import as_text
from chaos_agents.protocols.canned import as_asked, reply_document
from chaos_agents.protocols.demands import demands_of
from chaos_agents.protocols.messages import Response
from chaos_agents.protocols.model import ModelProtocol, Reply, ToolCall
from chaos_agents.scripted.conversation import conversation_of
from chaos_agents.scripted.deciding import decide
from chaos_agents.scripted.script import Script

HEADER = "x-chaos-agents-scripted"
"""On every reply, so that a shim can record that the scripted model gave it."""

# Like a tokenizer, it splits long numbers.
_TOKEN = re.compile(r"\d\d?|[^\W\d]+|\W+")
_MOST_PIECES = 48
_BYTES_A_TOKEN = 4


def respond(protocol: ModelProtocol, script: Script) -> Response:
    response = _response(protocol, script)
    response.headers.append((HEADER, "true"))
    return response


def _response(protocol: ModelProtocol, script: Script) -> Response:
    conversation = conversation_of(protocol)
    if not (conversation.prompt or conversation.results):
        return protocol.error(400, "The request holds no message for the scripted model to answer.")
    try:
        step = decide(script, conversation, demands_of(protocol))
    except TimeoutError:
        return protocol.error(400, "A regex in the scripted model's script takes too long; simplify it.")
    if isinstance(step, str):
        reply, said = Reply(step), step
    else:
        said = as_text(step.arguments)
        reply = Reply(calls=[ToolCall(f"call_{secrets.token_hex(12)}", step.tool, said)])
    read, written = (1 + len(each) // _BYTES_A_TOKEN for each in (protocol.request.body, said))
    return as_asked(protocol, reply_document(protocol, reply, read, written), split=_pieces)


def _pieces(text: str) -> list[str]:
    tokens = _TOKEN.findall(text)
    size = 1 + len(tokens) // _MOST_PIECES
    return ["".join(tokens[start : start + size]) for start in range(0, len(tokens), size)]
