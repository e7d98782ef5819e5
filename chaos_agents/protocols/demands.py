"""What a request demands of a model's reply, in each wire format: tools' schemas, a call, or JSON."""

from typing import Any, Literal, NamedTuple

from chaos_agents.protocols.model import Document, ModelProtocol
from chaos_agents.protocols.view import member

Calling = Literal["may", "must", "never"]

# Gemini's fields have two spellings, so each path is read without underscores and case.
_PARAMETERS = ("parameters", "parametersJsonSchema", "inputSchema.json", "inputSchema")
_CHOICES = ("toolChoice", "toolConfig.toolChoice", "toolConfig.functionCallingConfig")
_CHOSEN = ("name", "function.name", "tool.name", "allowedFunctionNames")
_FORMATS = ("responseFormat", "text.format", "outputConfig.format", "outputFormat")
_SCHEMAS = (
    *(f"{place}.schema" for place in _FORMATS),
    "responseFormat.jsonSchema.schema",
    "generationConfig.responseJsonSchema",
    "generationConfig.responseSchema",
    "format",
)


class Tool(NamedTuple):
    name: str
    description: str
    schema: Document


class Demands(NamedTuple):
    tools: list[Tool]
    """Those that the model may choose from, and the agent carries out."""
    calling: Calling
    answer_schema: Document | None
    """Set where the answer must be JSON. Empty where any JSON will do."""


def demands_of(protocol: ModelProtocol) -> Demands:
    choice = _at(protocol.asked, *_CHOICES)
    chosen = _at(choice, *_CHOSEN)
    names = chosen if isinstance(chosen, list) else [chosen] if chosen else []
    tools = []
    for offer in protocol.offers(protocol.asked):
        entry = member(offer.entry, "function") or member(offer.entry, "toolSpec") or offer.entry
        schema = _at(entry, *_PARAMETERS)
        # A tool of another type and with no schema is one that the provider runs.
        is_own = isinstance(schema, dict) or offer.entry.get("type", "function") == "function"
        if is_own and "name" in entry and (not names or offer.name in names):
            description = str(entry.get("description") or "")
            tools.append(Tool(offer.name, description, schema if isinstance(schema, dict) else {}))
    return Demands(tools, _calling(choice, names), _answer_schema(protocol.asked))


def _calling(choice: Any, names: list[Any]) -> Calling:
    mode = str(_at(choice, "mode", "type") or choice or "auto").lower()
    if mode == "none":
        return "never"
    is_forced = mode in ("required", "any") or _at(choice, "any") is not None
    return "must" if is_forced or (names and mode not in ("auto", "validated")) else "may"


def _answer_schema(asked: Any) -> Document | None:
    if isinstance(schema := _at(asked, *_SCHEMAS), dict):
        return schema
    kind = _at(asked, *(f"{place}.type" for place in _FORMATS), "generationConfig.responseMimeType", "format")
    return {} if kind in ("json", "json_object", "application/json") else None


def _at(document: Any, *paths: str) -> Any:
    """The value at the first of the paths that has one."""
    for path in paths:
        value = document
        for name in path.lower().split("."):
            fields = value.items() if isinstance(value, dict) else ()
            value = next((item for key, item in fields if key.replace("_", "").lower() == name), None)
        if value is not None:
            return value
    return None
