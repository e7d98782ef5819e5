"""The Model Context Protocol over HTTP, with a handshake or without."""

import base64
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from chaos_agents.base.substitution import as_text
from chaos_agents.protocols.json_rpc import JsonRpc, method_of
from chaos_agents.protocols.json_schema import allows
from chaos_agents.protocols.messages import Request
from chaos_agents.protocols.plain import leaves
from chaos_agents.protocols.view import Offer, Part, member, objects, text_parts

_FAMILIES = ("initialize", "ping", "server", "tools", "resources", "prompts", "notifications", "completion")
_MIRRORED = "mcp-param-"


class Mcp(JsonRpc):
    name = "mcp"
    last_event = re.compile(rb'"(result|error)": ?\{')

    @staticmethod
    def recognises(request: Request) -> bool:
        return method_of(request).partition("/")[0] in _FAMILIES

    @property
    def tool(self) -> str:
        return (
            str(member(self.asked, "params").get("name")) if self.asked.get("method") == "tools/call" else ""
        )

    @property
    def traceparent(self) -> str:
        return super().traceparent or str(member(member(self.asked, "params"), "_meta").get("traceparent"))

    def request_parts(self, document: Any) -> Iterator[Part]:
        if "arguments" in (params := member(document, "params")):
            yield Part("toolCall", params, "arguments", self.tool)

    def response_parts(self, document: Any) -> Iterator[Part]:
        result = member(document, "result")
        yield from text_parts(result, "contents")
        for message in objects(result, "messages"):
            yield from _texts(member(message, "content"))
        # A result is said twice, as text and as data, and clients read either.
        places = [(part.holder, part.key) for block in objects(result, "content") for part in _texts(block)]
        if member(result, "structuredContent").keys() == {"result"}:
            places.append((result["structuredContent"], "result"))
        elif result.get("structuredContent") not in (None, {}):
            places.append((result, "structuredContent"))
        for holder, key in places:
            yield Part("toolResult", holder, key, self.tool, error_flag=(result, "isError"))

    def offers(self, document: Any) -> Iterator[Offer]:
        return super().offers(member(document, "result"))

    def learn(self, reply: Any) -> None:
        for offer in self.offers(reply):
            self.memory.output_schemas[offer.name] = offer.entry.get("outputSchema")
        self.memory.trim()

    def accepts(self, reply: Any) -> bool:
        """Clients raise an error for a result that does not fit its tool's output schema."""
        result = member(reply, "result")
        schema = self.memory.output_schemas.get(self.tool)
        return "structuredContent" not in result or allows(schema, result["structuredContent"])

    def mirror(self, request: Request, document: Any) -> Request:
        """A server refuses a call whose Mcp-Param headers differ from its arguments."""
        old, new = (_arguments(each) for each in (self.asked, document))
        edited = {_header_value(value): new.get(key) for key, value in old.items() if new.get(key) != value}
        headers = []
        for name, value in request.headers:
            if not (name.lower().startswith(_MIRRORED) and value in edited):
                headers.append((name, value))
            elif edited[value] is not None:
                headers.append((name, _header_value(edited[value])))
        return replace(request, headers=headers)


def _texts(block: dict[str, Any]) -> Iterator[Part]:
    """That of a text block, or of a resource that is embedded in it."""
    return text_parts(member(block, "resource") or block, "text")


def _arguments(document: Any) -> dict[str | int, Any]:
    return {leaf.key: leaf.value for leaf in leaves(member(member(document, "params"), "arguments"))}


def _header_value(value: Any) -> str:
    text = as_text(value)
    if text.isascii() and text.isprintable() and text == text.strip():
        return text
    return f"=?base64?{base64.b64encode(text.encode(errors='replace')).decode()}?="
