"""Decides the model's next reply. It keeps no state: the request says how far the conversation has come."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from chaos_agents.base.lookup import first_match, parse_json
from chaos_agents.base.substitution import as_text, fill, fill_text
from chaos_agents.protocols.demands import Demands, Tool
from chaos_agents.protocols.model import Document
from chaos_agents.protocols.view import member
from chaos_agents.scripted.arguments import arguments_for, structured
from chaos_agents.scripted.choosing import takes_the_answer, tools_for
from chaos_agents.scripted.conversation import Conversation
from chaos_agents.scripted.results import Result
from chaos_agents.scripted.script import Script, ScriptCondition

WITH_NO_TOOL = "This answer comes from the scripted model."
_LONGEST_STATEMENT = 8000


class Call(NamedTuple):
    tool: str
    arguments: Any


class _Values(dict[str, Any]):
    def __missing__(self, name: str) -> str:
        """`NAME:,` is the number with its digits grouped. Raises KeyError where there is none."""
        number = self.get(name.removesuffix(":,"))
        if type(number) not in (int, float):
            raise KeyError(name)
        return f"{number:,}"


def decide(script: Script, conversation: Conversation, demands: Demands) -> Call | str:
    """Raises TimeoutError where a regex of the script backtracks without end."""
    known = _known(script, conversation)
    may_call = demands.calling != "never" and all(r.outcome != "failed" for r in conversation.results)
    step = next(_calls(script, conversation, demands.tools, known), None) if may_call else None
    if isinstance(step, Call):
        return step
    answer = step or next(_answers(script, conversation, known), None) or _statement(conversation.results)
    if tool := _tool_for_the_answer(conversation, demands):
        return Call(tool.name, _in_form(tool.schema, answer, known))
    if demands.answer_schema is not None:
        return as_text(_in_form(demands.answer_schema, answer, known))
    return answer


def _known(script: Script, conversation: Conversation) -> Document:
    known: Document = {}
    for name, pattern in script.values.items():
        if found := first_match(pattern, conversation.question):
            known[name] = next((group for group in found.groups() if group is not None), found[0])
    for result in conversation.results:
        known |= result.fields()
    return known


def _values(when: ScriptCondition, conversation: Conversation, known: Document) -> _Values | None:
    """What a line of the script may refer to. None where the line does not apply."""
    latest = conversation.results[-1] if conversation.results else None
    if when.outcome not in (None, latest.outcome if latest else "none") or (when.result and not latest):
        return None
    values = _Values(known, question=conversation.question, **({"result": latest.text} if latest else {}))
    for pattern, text in (
        (when.question, conversation.question),
        (when.prompt, conversation.prompt),
        (when.result, latest.text if latest else ""),
    ):
        if pattern:
            if not (found := first_match(pattern, text)):
                return None
            values.update({name: part for name, part in found.groupdict().items() if part is not None})
    return values


def _calls(
    script: Script, conversation: Conversation, tools: list[Tool], known: Document
) -> Iterator[Call | str]:
    """The calls that are still to be made, or in place of one, why it cannot be."""
    made = [result.tool for result in conversation.results]
    # Where the provider keeps the conversation, the question or a result's tool may be out of sight.
    if not conversation.question or "" in made:
        return
    for tool, given in _plan(script, conversation, tools, known):
        if tool.name in made:
            made.remove(tool.name)
            continue
        wanted = [name for name in member(tool.schema, "properties") if name in script.values]
        required = tool.schema.get("required")
        for name in wanted if isinstance(required, list) else ():
            if name in tool.schema["required"] and name not in known | given:
                yield f"I could not tell which {name} you mean."
        yield Call(tool.name, arguments_for(tool, conversation.question, known | given) | _exact(given, tool))


def _exact(given: Document, tool: Tool) -> Document:
    """A text that the script gives takes the schema's type, since all that a regex reads is text."""
    described = member(tool.schema, "properties")
    return {name: v for name, v in given.items() if not (isinstance(v, str) and _is_typed(described, name))}


def _is_typed(properties: Document, name: str) -> bool:
    return str(member(properties, name).get("type")).lower() in ("integer", "number", "boolean")


def _plan(
    script: Script, conversation: Conversation, tools: list[Tool], known: Document
) -> Iterator[tuple[Tool, Document]]:
    if script.calls is None:
        yield from ((tool, {}) for tool in tools_for(conversation.question, tools))
        return
    offered = {tool.name: tool for tool in tools}
    for call in script.calls:
        if call.tool in offered and (values := _values(call.when, conversation, known)) is not None:
            try:
                yield offered[call.tool], fill(call.arguments, values)
            except KeyError:
                continue


def _answers(script: Script, conversation: Conversation, known: Document) -> Iterator[str]:
    for answer in script.answers:
        if (values := _values(answer.when, conversation, known)) is not None:
            try:
                yield fill_text(answer.say, values)
            except KeyError:
                continue


def _statement(results: list[Result]) -> str:
    for result in results:
        if result.outcome != "succeeded":
            cause = "failed" if result.outcome == "failed" else "gave no result"
            return f"I could not complete that: {result.tool or 'a tool'} {cause}."
    said = (f"{each.tool or 'A tool'} returned: {each.in_words()[:_LONGEST_STATEMENT]}" for each in results)
    return "\n".join(said) or WITH_NO_TOOL


def _tool_for_the_answer(conversation: Conversation, demands: Demands) -> Tool | None:
    made = {result.tool for result in conversation.results}
    if demands.calling == "never":
        return None
    tool = next((tool for tool in demands.tools if takes_the_answer(tool) and tool.name not in made), None)
    if tool or demands.calling == "may":
        return tool
    # Frameworks name such a tool after the answer's class, and offer it last.
    last = tools_for(conversation.question, demands.tools[-1:])
    return next((tool for tool in last if tool.name not in made), None)


def _in_form(schema: Document, answer: str, known: Document) -> Any:
    """A script may give the JSON itself."""
    return data if isinstance(data := parse_json(answer), dict) else structured(schema, answer, known)
