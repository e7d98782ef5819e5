"""The wire formats, from the most particular to the plainest."""

import re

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
MODEL_FORMATS = (
    "OpenAI's chat and Responses, Anthropic, Gemini, Bedrock's Converse, Claude and Nova, and Ollama"
)
# Completions of plain text, embeddings, and other models behind Bedrock, Vertex, Cohere or Hugging Face.
_OTHER_MODELS = re.compile(
    r"(/completions|/embed(dings)?|/invoke[a-z-]*|[pP]redict|/v[12]/chat|/generate(_stream)?|/invocations)$"
)


def why_unsupported(protocol: Protocol) -> str:
    """For a call that seems to go to a model, and is read as plain HTTP."""
    if protocol.is_bare and _OTHER_MODELS.search(protocol.request.path):
        return f"the format of this model call is not supported; the shim reads {MODEL_FORMATS}"
    return ""


def recognise(request: Request, memory: Memory | None = None) -> Protocol:
    for protocol in PROTOCOLS:
        if protocol.recognises(request):
            return protocol(request, memory)
    return PlainHttp(request, memory)
