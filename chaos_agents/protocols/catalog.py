"""The wire formats, from the most particular to the plainest."""

from chaos_agents.protocols.messages import Request
from chaos_agents.protocols.openai_chat import OpenAiChat
from chaos_agents.protocols.plain import PlainHttp
from chaos_agents.protocols.view import Protocol

PROTOCOLS: tuple[Protocol, ...] = (OpenAiChat(), PlainHttp())


def recognise(request: Request) -> Protocol:
    return next(protocol for protocol in PROTOCOLS if protocol.recognises(request))
