"""The wire formats, from the most particular to the plainest."""

from chaos_agents.protocols.a2a import A2a
from chaos_agents.protocols.anthropic import Anthropic, VertexAnthropic
from chaos_agents.protocols.bedrock import BedrockAnthropic, BedrockConverse
from chaos_agents.protocols.gemini import Gemini
from chaos_agents.protocols.mcp import Mcp
from chaos_agents.protocols.messages import Request
from chaos_agents.protocols.ollama import OllamaChat, OllamaGenerate
from chaos_agents.protocols.openai_chat import OpenAiChat
from chaos_agents.protocols.openai_responses import OpenAiResponses
from chaos_agents.protocols.plain import PlainHttp
from chaos_agents.protocols.view import Memory, Protocol

PROTOCOLS: tuple[type[Protocol], ...] = (
    OpenAiChat,
    OpenAiResponses,
    Anthropic,
    VertexAnthropic,
    BedrockAnthropic,
    BedrockConverse,
    Gemini,
    OllamaChat,
    OllamaGenerate,
    Mcp,
    A2a,
)


def recognise(request: Request, memory: Memory | None = None) -> Protocol:
    for protocol in PROTOCOLS:
        if protocol.recognises(request):
            return protocol(request, memory)
    return PlainHttp(request, memory)
