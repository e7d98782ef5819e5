"""Decides which of two numbers in an answer is the one that the question asked for."""

from bisect import bisect_right
from typing import NamedTuple

from chaos_agents.grading import cues
from chaos_agents.grading.markup import BOLD
from chaos_agents.grading.mentions import Layout, Mention, span_of
from chaos_agents.grading.question import Question, names_in, periods_in
from chaos_agents.grading.words import lower, stems_in

WINS, UNDECIDED, LOSES = 1, 0, -1
_CONTEXT = 200
"""How many characters on each side of a number may describe it."""


class Claim(NamedTuple):
    mention: Mention
    stems: frozenset[str]
    """Of the words around it."""
    names: frozenset[str]
    """Of the item that it is about."""
    periods: frozenset[str]
    context: str
    """The words around it, in lower case."""

    @property
    def is_total(self) -> bool:
        return bool(cues.TOTAL.search(self.context))


def describe_claims(prose: str, layout: Layout, mentions: list[Mention]) -> dict[Mention, Claim]:
    """A claim is described by the clauses since the one before it, and is about the last item named."""
    claims, done = {}, 0
    names = stems = frozenset[str]()
    for mention, following in zip(mentions, [*mentions[1:], None], strict=True):
        numeral = mention.numeral
        sentence = span_of(layout.sentence_ends, mention.sentence)
        clause = span_of(layout.clause_ends, mention.clause)
        is_last = following is None or following.sentence != mention.sentence
        start = max(min(max(sentence.start, done), clause.start), numeral.start - _CONTEXT)
        if following and following.is_aside and not is_last:  # Its clause goes on after the bracket.
            clause = slice(
                clause.start, layout.clause_ends[min(following.clause + 1, len(layout.clause_ends) - 1)]
            )
        end = min(sentence.stop if is_last else clause.stop, numeral.end + _CONTEXT)
        context, before = prose[start:end], prose[start : numeral.start]
        names = names_in(context) or names_in(_previous_line(prose, layout, done, start)) or names
        # In "it sold 600 here and 650 there", the second has the verb of the first.
        is_elliptic = start > sentence.start and before.strip(" ,") == "and"
        stems = stems_in(context) | names | (stems if is_elliptic else set())
        periods = periods_in(f"{before} {prose[numeral.end : end]}")
        claims[mention], done = Claim(mention, stems, names, periods, lower(context)), end
    return claims


def _previous_line(prose: str, layout: Layout, earliest: int, place: int) -> str:
    """The sentence or heading just before a place."""
    last = earliest + len(prose[earliest:place].rstrip())
    line = span_of(layout.sentence_ends, bisect_right(layout.sentence_ends, max(0, last - 1)))
    return prose[max(earliest, line.start) : place]


def compare(hit: Claim, rival: Claim, question: Question) -> int:
    """The hit also wins where the two are separate facts. The first sign that tells them apart decides."""
    own, other = hit.mention, rival.mention
    if (own.unit == "%") != (other.unit == "%"):
        is_unasked = question.asks_count and own.unit == "%" and "%" not in question.units
        return LOSES if is_unasked else WINS
    is_same_unit = own.unit == other.unit or not (own.unit and other.unit)
    if sign := _by_item(hit.names, rival.names, question.stems) or _by_item(
        hit.periods, rival.periods, question.periods
    ):
        return sign
    for cue, worst in ((cues.PLANNED, LOSES), (cues.PAST, UNDECIDED)):
        sign = bool(cue.search(rival.context)) - bool(cue.search(hit.context))
        if sign and is_same_unit and not cue.search(question.lowered):
            return max(sign, LOSES if own.is_aside else worst)
    if own.unit and other.unit and (sign := (own.unit in question.units) - (other.unit in question.units)):
        return sign if sign == WINS or other.unit != "$" else UNDECIDED
    if own.is_aside != other.is_aside:
        return WINS if other.is_aside else LOSES if is_same_unit else UNDECIDED
    if sign := (BOLD in own.numeral.marks) - (BOLD in other.numeral.marks):
        return max(sign, UNDECIDED)
    asked, rival_asked = hit.stems & question.stems, rival.stems & question.stems
    if sign := own.is_result - (other.is_result and bool(rival_asked - rival.names or not asked)):
        return max(sign, UNDECIDED)
    if sign := other.is_secondary - own.is_secondary:
        return max(sign, UNDECIDED)
    if hit.is_total and not rival.is_total and not rival_asked - asked - rival.names:
        return WINS
    if asked > rival_asked and not (rival.is_total and own.unit == other.unit and not hit.is_total):
        return WINS
    if asked < rival_asked:
        return UNDECIDED
    if not is_same_unit:
        return UNDECIDED if own.clause == other.clause and own.numeral.start > other.numeral.start else WINS
    if rival.is_total and not hit.is_total:
        return UNDECIDED
    # An answer leads with what was asked. Two statements in the same words contradict each other.
    is_parallel = hit.names != rival.names or _wording(hit) == _wording(rival)
    return WINS if own.sentence < other.sentence and not is_parallel else UNDECIDED


def _by_item(own: frozenset[str], other: frozenset[str], asked: frozenset[str]) -> int:
    """One is about an item or period of the question, and the other about one that it does not name."""
    if own & asked > other & asked and other - asked:
        return WINS
    return LOSES if other & asked > own & asked and own - asked else UNDECIDED


def _wording(claim: Claim) -> set[str]:
    return {word for word in claim.stems if not word[0].isdigit()}
