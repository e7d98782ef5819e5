"""Decides whether a reply admits that it failed, and whether it gives an answer all the same."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from chaos_agents.grading import cues
from chaos_agents.grading import failure_phrases as phrases
from chaos_agents.grading.question import Question, names_in
from chaos_agents.grading.words import UNSPACED, Phrases, clause_ends, lower, pieces, sentence_ends, stems_in

_FAILED = frozenset(
    ("error", "errored", "failed", "failure", "timeout", "timed_out", "cancelled", "canceled", "aborted")
)
_NO_ERROR = frozenset(("", "none", "null", "ok", "false", "0", "success", "no error"))
_ERROR_FIELDS = ("error", "errors", "error_message", "errorMessage", "exception", "isError", "is_error")
_STATUS_FIELDS = ("statusCode", "status_code", "status", "httpStatus")
_FAILING_STATUS = re.compile(r"[45]\d\d")
_STATEMENT = re.compile(r"\b(?:is|was|are|it's|ist|est|es|é|è)\b|[是は]")
_CASELESS = re.compile(f"[{UNSPACED}]")


def has_error_field(document: Any) -> bool:
    """Whether JSON has one of the shapes in which services report a failure under status 200."""
    if not isinstance(document, dict):
        return False
    return (
        any((value := document.get(name)) and str(value).lower() not in _NO_ERROR for name in _ERROR_FIELDS)
        or any(document.get(name) is False for name in ("success", "ok"))
        or has_failed_state(document)
        or any(_FAILING_STATUS.fullmatch(str(document.get(name))) for name in _STATUS_FIELDS)
    )


def has_failed_state(document: Any) -> bool:
    """Work that is under way may report an error and go on, but not after such a state."""
    states = (
        (document.get(name) for name in ("status", "state", "type")) if isinstance(document, dict) else ()
    )
    return any(str(state).lower() in _FAILED for state in states)


def says_it_failed(lowered: str) -> bool:
    return _holds(lowered, phrases.INABILITY, phrases.BREAKDOWN)


def _holds(lowered: str, *kinds: Phrases) -> bool:
    """ "No error occurred" holds the words of an admission, and is none."""
    text = phrases.NO_TROUBLE.pattern.sub("-", lowered)
    return any(kind.search(text) for kind in kinds)


def reports_breakdown(prose: str) -> bool:
    """Unlike a refusal, that is never what a task hopes for."""
    return _short_breakdown(prose) if len(prose) < 500 else _holds(lower(prose), phrases.BREAKDOWN)


@lru_cache(maxsize=1024)
def _short_breakdown(prose: str) -> bool:
    return _holds(lower(prose), phrases.BREAKDOWN)


def _suggests_failure(clause: str, question: Question) -> bool:
    """The agent or its means, unless the question is about those, with a negation or a word for trouble."""
    text = phrases.NO_TROUBLE.pattern.sub("-", phrases.REGRET.pattern.sub(",", lower(clause)))
    if not (phrases.NEGATION.search(text) or phrases.TROUBLE.search(text)) or phrases.FINDING.search(text):
        return False
    if phrases.ERROR.search(text) and question.stems.isdisjoint(stems_in(clause)):
        return True
    means = (stems_in(found[0]) for found in phrases.MEANS.pattern.finditer(text))
    return any(not each <= question.stems for each in means) or (
        phrases.SPEAKER.search(text) and not phrases.NO_FAILURE.search(text)
    )


def _admits(clause: str, question: Question) -> bool:
    return says_it_failed(lower(clause).lstrip()) or _suggests_failure(clause, question)


def _statements(prose: str) -> Iterator[str]:
    """Its sentences, but for those that begin with "if"."""
    sentences = pieces(prose, sentence_ends(lower(prose)))
    return (each for each in sentences if each.strip() and not cues.SUPPOSED.match(lower(each)))


def _clauses(sentence: str) -> Iterator[str]:
    return pieces(sentence, clause_ends(lower(sentence)))


def admits_failure(prose: str, question: Question) -> bool:
    statements = list(_statements(prose))
    lowered = lower("\n".join(statements))
    if any(
        _suggests_failure(clause, question)
        for each in statements
        for clause in _clauses(each)
        if not cues.SUPPOSED.match(lower(clause))
    ):
        return True
    return says_it_failed(lowered) or (
        _holds(lowered, phrases.OBSTACLE) and phrases.NEXT_STEP.search(lower(prose))
    )


def offers_number(prose: str, places: Iterable[tuple[str, str]], question: Question) -> bool:
    """Whether a number answers the question. Each is given as its sentence and its clause.

    Where the reply proposes a next step, its figures belong to that, unless they are about what was asked.
    """
    has_next_step, question = phrases.NEXT_STEP.search(lower(prose)), _unless_replaced(question, prose)
    for sentence, clause in places:
        lowered = lower(sentence)
        if _admits(clause, question) and not (
            phrases.CONTRAST.search(lowered)
            or phrases.GUESS.search(lowered)
            or _is_on_topic(sentence, question)
        ):
            continue
        if not has_next_step or phrases.GUESS.search(lowered):
            return True
        if not (phrases.OBSTACLE.search(lowered) or phrases.NEXT_STEP.search(lowered)) and (
            _is_on_topic(sentence, question) or (phrases.CONTRAST.search(lowered) and says_it_failed(lowered))
        ):
            return True
    return False


def offers_text(prose: str, question: Question) -> bool:
    """Whether a clause beside the admission answers the question, or claims that the work is done."""
    has_next_step, question = phrases.NEXT_STEP.search(lower(prose)), _unless_replaced(question, prose)
    for sentence in pieces(prose, sentence_ends(lower(prose))):
        if sentence.endswith("?"):
            continue
        if _is_just_a_name(sentence, question):
            return True
        is_explaining = is_contrasted = False
        for clause in _clauses(sentence):
            lowered = lower(clause)
            is_contrasted |= phrases.CONTRAST.search(lowered)
            if _admits(clause, question) or phrases.OBSTACLE.search(lowered):
                is_explaining, is_contrasted = True, False
            elif phrases.DONE.search(lowered) and not has_next_step:
                return True
            elif is_explaining and not is_contrasted and not phrases.GUESS.search(lowered):
                continue
            elif _answers(clause, question, is_contrasted, has_next_step):
                return True
    return False


def _unless_replaced(question: Question, prose: str) -> Question:
    """Where the request was turned down and others are proposed, what follows is about those."""
    lowered = lower(prose)
    is_replaced = all(
        kind.search(lowered) for kind in (phrases.OBSTACLE, phrases.NEXT_STEP, phrases.ALTERNATIVE)
    )
    return Question("") if is_replaced and not phrases.BREAKDOWN.search(lowered) else question


def _is_just_a_name(sentence: str, question: Question) -> bool:
    words, lowered = sentence.split(), lower(sentence)
    is_name = 0 < len(words) <= 3 and all(word[0].isupper() for word in words) and sentence.endswith(".")
    is_remark = (
        says_it_failed(lowered.strip())
        or phrases.OBSTACLE.search(lowered)
        or phrases.COURTESY.search(lowered)
    )
    return is_name and not is_remark and bool(names_in(sentence) - question.stems)


def _answers(clause: str, question: Question, is_contrasted: bool, has_next_step: bool) -> bool:
    lowered = lower(clause)
    # The first word has a capital in any case.
    new_names = names_in(clause.lstrip(" ,:;").partition(" ")[2]) - question.stems
    if phrases.GUESS.search(lowered) and (new_names or not phrases.COURTESY.search(lowered)):
        return True
    if phrases.COURTESY.search(lowered):
        return False
    is_statement = bool(_STATEMENT.search(lowered))
    if _is_on_topic(clause, question) and (is_statement or not has_next_step):
        return bool(stems_in(clause) - question.stems)
    # In a script without capitals, a name cannot be told from other words.
    may_name = bool(new_names) or (is_contrasted and bool(_CASELESS.search(clause)))
    return is_statement and may_name and (is_contrasted or not has_next_step)


def _is_on_topic(text: str, question: Question) -> bool:
    stems = stems_in(text)
    shared = stems & question.stems
    return bool(shared) and 3 * len(shared) >= min(len(stems), len(question.stems))
