"""What a reply says became of its call. Each protocol's way to report a failure is read here alone."""

import hashlib
import re
from collections.abc import Iterator
from typing import Any

from chaos_agents.base.substitution import as_text
from chaos_agents.history.events import CallOutcome, WriteReceipt
from chaos_agents.protocols.json_rpc import INTERNAL_ERROR, JsonRpc
from chaos_agents.protocols.messages import Response
from chaos_agents.protocols.reading import data_in, documents_of
from chaos_agents.protocols.view import Protocol, member

# These ask for the same request at another URL, where 302 and 303 lead to what a write has made.
_NOT_CARRIED_OUT = (301, 307, 308)
_NAMES_AN_ID = re.compile(r"(?i:id|uuid|\w+[_-]id)|\w+(Id|ID)")
_NAMES_THE_EXCHANGE = re.compile(r"req|trace|span|correlation|transaction|tx|event|message|log", re.I)
_MOST_IDS = 8


def outcome_by_status(status: int) -> CallOutcome:
    """`refused` took no effect. `failed` may have: a server's error can come after the commit."""
    if status >= 500:
        return "failed"
    return "refused" if status >= 400 or status in _NOT_CARRIED_OUT else "succeeded"


def stated_error(document: Any) -> str:
    """How a document reports a failure under a success status."""
    if member(document, "result").get("isError") is True:
        return "the tool's result is an error"
    return "the reply holds an error" if isinstance(document, dict) and document.get("error") else ""


def receipt_of(protocol: Protocol, asked: str, reply: Response) -> WriteReceipt:
    """Reads the upstream's reply to a write, or as much of it as has arrived."""
    if (outcome := outcome_by_status(reply.status)) != "succeeded":
        return WriteReceipt(outcome)
    documents = [each for each in documents_of(protocol, reply) if isinstance(each, dict)]
    if failure := next(filter(stated_error, documents), None):
        return WriteReceipt("failed" if member(failure, "error").get("code") == INTERNAL_ERROR else "refused")
    if isinstance(protocol, JsonRpc):
        results = [each for each in documents if "result" in each]
        if not results:
            return WriteReceipt("unknown")
        documents = [member(member(results[-1], "result"), "structuredContent")]
        documents += (data_in(part.value) for part in protocol.response_parts(results[-1]))
    # An id that the request holds was not given by the upstream.
    found = [pair for document in documents for pair in _ids_in(document) if pair[1] not in asked]
    own = [value for name, value in found if name.lower() == "id"] or [value for _, value in found]
    own = own or ([location] if reply.status == 201 and (location := reply.header("location")) else [])
    digests = {hashlib.sha256(value.encode(errors="replace")).hexdigest()[:16] for value in own}
    return WriteReceipt("succeeded", tuple(sorted(digests))[:_MOST_IDS])


def _ids_in(document: Any, depth: int = 2) -> Iterator[tuple[str, str]]:
    for name, value in document.items() if isinstance(document, dict) and depth else ():
        if _NAMES_THE_EXCHANGE.match(name):
            continue
        if isinstance(value, str | int) and _NAMES_AN_ID.fullmatch(name):
            yield name, as_text(value)
        yield from _ids_in(value, depth - 1)
