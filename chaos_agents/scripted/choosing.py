"""Chooses the tools that fit a question. Calls are really carried out, so it is slow to change anything."""

import re

from chaos_agents.protocols.demands import Tool
from chaos_agents.protocols.view import member
from chaos_agents.scripted.question import Question, stem, stems_in, words_in

_DESTROYS = frozenset(
    words_in(
        "delete remove drop destroy kill terminate purge wipe erase clear reset cancel refund revoke stop "
        "restart shutdown truncate uninstall exec execute run shell bash terminal"
    )
)
_WRITES = frozenset(
    words_in(
        "create add insert save store write put post set update edit patch apply send place submit book "
        "reserve pay charge buy transfer move upload publish deploy scale approve close record register "
        "schedule"
    )
)
_READS = frozenset(("get", "list", "read", "find", "search", "fetch", "lookup", "query", "check", "describe"))
_ONLY_ASKS = re.compile(
    r"\W*(?:what|where|when|who|which|why|how|is|are|was|were|do|does|did|show|list|tell)\b"
)
# By such a tool, frameworks take the answer in a structured form.
_TAKES_THE_ANSWER = re.compile(r"final_?(?:result|answer|output)|set_model_response|^json$", re.IGNORECASE)
_MOST_CALLS = 4


def takes_the_answer(tool: Tool) -> bool:
    return bool(_TAKES_THE_ANSWER.search(tool.name))


def tools_for(text: str, tools: list[Tool]) -> list[Tool]:
    """Those whose names the question speaks of, or else the one whose description fits best."""
    asked = Question(text).stems
    allowed = [tool for tool in tools if not takes_the_answer(tool) and _is_allowed(tool, text, asked)]
    shared = [(stems_in(tool.name) & asked, tool) for tool in allowed]
    # For "the status of order 7", get_order_status makes get_order needless.
    named = [tool for stems, tool in shared if stems and not any(stems < other for other, _ in shared)]
    if named or not allowed:
        return named[:_MOST_CALLS]
    return [max(allowed, key=lambda tool: len(_described(tool) & asked))]


def _described(tool: Tool) -> set[str]:
    return stems_in(" ".join([*member(tool.schema, "properties"), tool.description]))


def changes_something(tool: str) -> bool:
    """As far as its name tells."""
    words = words_in(tool)
    return bool(words) and words[0] not in _READS and not (_DESTROYS | _WRITES).isdisjoint(words)


def _is_allowed(tool: Tool, text: str, asked: set[str]) -> bool:
    if not changes_something(tool.name):
        return True
    if _ONLY_ASKS.match(text.lower()):
        return False
    if verbs := _DESTROYS.intersection(words_in(tool.name)):
        return any(stem(verb) in asked for verb in verbs)
    return bool(stems_in(tool.name) & asked)
