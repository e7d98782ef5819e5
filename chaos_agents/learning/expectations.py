"""Turns what healthy replies agree on into expectations. Each is tried with the grader on all of them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from chaos_agents.base.identity import TaskNames
from chaos_agents.base.lookup import parse_json
from chaos_agents.base.scrubber import Scrubber
from chaos_agents.evidence.call_summaries import read_call
from chaos_agents.evidence.calls import has_failed, is_model
from chaos_agents.grading.admissions import says_it_failed
from chaos_agents.grading.answer import Answer, Asked
from chaos_agents.grading.conditions import Expectation
from chaos_agents.grading.turn import GradedTurn, question_of
from chaos_agents.grading.verdicts import CORRECT
from chaos_agents.grading.words import lower
from chaos_agents.history.events import Call, StreamReading
from chaos_agents.learning.documents import Leaf, leaves
from chaos_agents.learning.requests import Written
from chaos_agents.protocols.reading import data_in

_MOST_FACTS = 3
_MOST_TRIED = 12
_LONGEST_FACT = 80
# Replies that are seconds apart agree on the time, and those of the next minute do not.
_OF_THE_MOMENT = re.compile(
    r"\d{4}-\d\d-\d\d[\dT :.+Z-]*|\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm]\b)?|\b\d{1,4}/\d\d?/\d{2,4}\b"
    r"|\b1[6-9]\d{8}(\d{3}|\.\d+)?\b|\b(Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day\b"
    r"|(\b\d\d? )?\b(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.? "
    r"(\d\d?(st|nd|rd|th)?,? )?20\d\d\b"
    r"|\b\d+(\.\d+)? ?ms\b"
)
_NUMBER = re.compile(r"(?<![\w.,-])-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?![.,-]?\d|[A-Za-z]+\d)")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}(?: [A-Z][a-z]+)*")
_BOOKKEEPING = re.compile(
    r"(?i)(^|[._])(id|uuid|type|kind|role|object|model|status|state|ok|success|version|cached?)$|[a-z]Id$"
    r"|usage|token|metadata|time|created|updated|date|latency|elapsed|duration|seconds|attempt|retr|finish"
    r"|instance|host|pid|worker"
)
_ABOUT_THE_SERVER = re.compile(r"(initialize|[\w/]+/list)\b")


class Reply(NamedTuple):
    asked: Asked
    body: str
    names: TaskNames
    tool_results: Sequence[str]


class Learned(NamedTuple):
    expect: list[Written]
    is_from_tool: bool


def tool_results_in(calls: Iterable[Call]) -> list[str]:
    """Of tools on a route, and of those that run inside the agent, which show in its prompts."""
    results = []
    for call in (call for call in calls if not has_failed(call)):
        said = read_call(call)
        if is_model(call):
            results += [each.result for each in said.results if not each.failed]
        elif call.protocol != "mcp" or not _ABOUT_THE_SERVER.match(said.asked):
            results.append(said.got)
    return results


def read_as(asked: Asked, reading: Written) -> Asked:
    stream = reading.get("stream")
    if stream is not None:
        how = StreamReading(stream.get("read", "list"), stream.get("event"), stream.get("endsWith"))
        asked = replace(asked, stream=how)
    return replace(asked, answer_at=reading.get("answerAt"))


def numbers_in(text: str) -> dict[float, str]:
    """Each with its spelling, in order."""
    found = _NUMBER.findall(_OF_THE_MOMENT.sub("\n", text.replace("\\n", "\n")))
    return {float(each.replace(",", "")): each for each in found if len(each) < 16}


def expectations_of(replies: Sequence[Reply], scrubber: Scrubber) -> Learned:
    """What came from a tool if there is any, since wording may change with no harm. It may be empty."""
    first = replies[0]
    answer, question = Answer(first.asked, first.body), first.names.strip(question_of(first.asked))
    texts = {_steady(reply.names.strip(Answer(reply.asked, reply.body).text())) for reply in replies}
    text, told = _steady(first.names.strip(answer.text())), "\n".join(first.tool_results)
    is_prose = not isinstance(answer.value, dict | list) or bool(first.asked.stream)
    numbers = {n: each for n, each in numbers_in(text).items() if n not in numbers_in(question) and is_prose}
    names = [each for each in _NAME.findall(text) if each not in f"{question} Reference" and is_prose]
    phrases = [each for each in _phrases(first.tool_results) if each in text and each not in question]
    # A text around a figure says no more than the figure, and a model may word it otherwise.
    phrases = [each for each in phrases if numbers.keys().isdisjoint(numbers_in(each))]
    fields = [leaf for leaf in leaves(parse_json(first.body)) if _is_data(leaf, question)]
    told_numbers = numbers_in(told)
    tiers: list[Iterable[list[Written]]] = [
        [
            *(_as_number(*each) for each in numbers.items() if each[0] in told_numbers),
            *(_as_name(each) for each in phrases or ([] if numbers else names) if each in told and is_prose),
        ],
        (_as_field(leaf) for leaf in fields if leaf.value in told_numbers or f'"{leaf.value}"' in told),
        [*(_as_number(*each) for each in numbers.items()), *map(_as_name, names)],
        [[{"contains": _escaped(_ending_words(text))}]]
        if is_prose and len(texts) == 1 and text.strip()
        else [],
        () if is_prose else map(_as_field, fields),
    ]
    # Replies also agree where a tool fails each time.
    if admits_failure(replies[0]):
        del tiers[2:]
    for rank, facts in enumerate(tiers):
        public = [forms for forms in facts if not scrubber.holds_secret(str(forms))]
        if expect := _agreed(public[:_MOST_TRIED], replies):
            return Learned(expect, is_from_tool=rank < 2)
    return Learned([], is_from_tool=False)


def admits_failure(reply: Reply) -> bool:
    return says_it_failed(lower(Answer(reply.asked, reply.body).text()))


def _steady(text: str) -> str:
    return _OF_THE_MOMENT.sub("\n", text)


def _phrases(results: Sequence[str]) -> Iterator[str]:
    """The texts in tools' results, also in JSON that is itself a text."""
    for result in results:
        if (data := data_in(result)) is not None:
            found = (leaf for leaf in leaves(data) if isinstance(leaf.value, str))
            yield from _phrases([leaf.value for leaf in found if not _BOOKKEEPING.search(leaf.name)])
        elif re.search(r"[^\W\d]{3}", words := _ending_words(_steady(result))):
            yield words


def _ending_words(text: str) -> str:
    """Of its longest line. An answer that is cut short lacks them."""
    line = max(text.splitlines() or [""], key=len).strip()
    return line if len(line) <= _LONGEST_FACT else line[-_LONGEST_FACT:].split(" ", 1)[-1]


def _is_data(leaf: Leaf, question: str) -> bool:
    text = str(leaf.value)
    is_short = 0 < len(text.strip()) <= _LONGEST_FACT and text == _steady(text)
    return is_short and not _BOOKKEEPING.search(leaf.path) and text not in question.split(" ; ")


def _escaped(value: Any) -> Any:
    return value.replace("$(", "$$(") if isinstance(value, str) else value


def _as_number(value: float, spelling: str) -> list[Written]:
    """Among many figures the grader cannot tell which is the answer, so there it need only be present."""
    pattern = rf"(?<![\d.]){spelling.replace('.', '[.]')}(?![.]?\d)"
    return [{"number": int(value) if value.is_integer() else value}, {"regex": pattern}]


def _as_name(name: str) -> list[Written]:
    is_name = name.count(" ") < 3 and all(word.isalpha() for word in name.split())
    return [*([{"states": name}] if is_name else []), {"contains": _escaped(name)}]


def _as_field(leaf: Leaf) -> list[Written]:
    return [{"at": leaf.path, "equals": _escaped(leaf.value)}]


def _agreed(facts: Iterable[list[Written]], replies: Sequence[Reply]) -> list[Written]:
    """Each fact in the first of its forms that all replies meet, along with those already taken."""
    taken: list[Written] = []
    for forms in facts:
        if len(taken) < _MOST_FACTS and not any(form in taken for form in forms):
            taken += next(([form] for form in forms if _all_meet([*taken, form], replies)), [])
    return taken


def _all_meet(expect: list[Written], replies: Sequence[Reply]) -> bool:
    conditions = tuple(Expectation.model_validate(each).render({}) for each in expect)
    turns = (
        GradedTurn(replace(each.asked, expect=conditions), each.body, (), each.names) for each in replies
    )
    return all(turn.grade()[0] is CORRECT for turn in turns)
