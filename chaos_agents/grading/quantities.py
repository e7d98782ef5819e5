"""Decides whether an answer asserts an expected number."""

import math
import re
from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from chaos_agents.grading import cues, zero
from chaos_agents.grading.admissions import admits_failure
from chaos_agents.grading.markup import BOLD, SPELLED
from chaos_agents.grading.mentions import FIRST_YEAR, LAST_YEAR, Mention, lay_out, span_of
from chaos_agents.grading.numbers import other_locale, separable_parts, value_of
from chaos_agents.grading.question import Question, plain_words
from chaos_agents.grading.ranking import compare, describe_claims
from chaos_agents.grading.relevance import Relevance
from chaos_agents.grading.verdicts import CORRECT, Grade, unclear, wrong
from chaos_agents.grading.words import lower, stem, stems_in
from chaos_agents.history.events import Condition

_OTHER = wrong("other-value", "the answer states another number")
_ABSENT = wrong("not-stated", "the answer does not state it")
_AS_ROLE = {
    "hedged": wrong("hedged", "the answer offers it as one of several"),
    "denied": wrong("denied", "the answer denies or withdraws it"),
    "doubted": wrong("not-stated", "the answer mentions it without asserting it"),
    "operand": wrong("working", "it is only a step of the working"),
    "reference": wrong("other-value", "the answer only compares with it"),
    "bound": wrong("hedged", "the answer gives it only as a bound"),
}
_OTHER_ITEM = wrong("other-item", "the answer gives it for another item")
_AMONG_OTHERS = unclear("the answer states it and another number, and either may be meant")
_WAITS = stems_in("seconds minutes ms sekunden minuten secondes segundos minutos минут секунд 秒 分")
_MOST_COMPARED = 40
_ID_PREFIX = re.compile(r"\b[A-Z]{2,6}-(?=\d+\b(?!-))")
_SCALE_NOTE = re.compile(r"(?i)(?:\bin |\( ?[$€£]? ?)(thousand|million|billion)s\b")
_SCALES = {"thousand": 1e3, "million": 1e6, "billion": 1e9}


def is_near(value: float, expected: Condition) -> bool:
    # 13.6 - 13.5 is a hair over 0.1 in binary, and 1.1 thousand a hair over 1100.
    target, tolerance = expected.value, expected.tolerance
    return value == target or bool(abs(value - target) <= tolerance + 2 * math.ulp(abs(target) + tolerance))


class Quantities:
    """The numbers of one answer."""

    def __init__(self, text: str, question: Question) -> None:
        self._prose, self._layout = lay_out(text)
        self._text, self._question = lower(self._prose), question
        self._values = {each: value_of(each.numeral, self._prose) for each in self._layout.mentions}
        self._relevance, self._written = Relevance(self._prose, self._layout, question), text

    def grade(self, expected: Condition, others: Sequence[Condition] = ()) -> Grade:
        """`others` are the further numbers that the answer should state, which are no rivals to this one."""
        hits = self._stating([expected])
        if not hits:
            return self._without_a_hit(expected)
        taken = self._stating(others) - hits
        if others:  # The total of the expected figures is no rival either.
            total = Condition("number", expected.value + sum(each.value for each in others))
            taken |= {each for each, value in self._values.items() if is_near(value, total)} - hits
        if not others and "respectively" in self._text:
            claims = [each for each in self._values if each in self._claims]
            if asked := self._relevance.asked_of_respective(claims):
                return self._unless_tied({asked}, expected) if asked in hits else _OTHER_ITEM
        grade = self._grade_hits(hits, taken)
        return self._unless_tied(hits, expected) if grade is CORRECT else grade

    def _stating(self, expected: Sequence[Condition]) -> set[Mention]:
        return {each for other in expected for each in self._values if self._matches(each, other)}

    def _unless_tied(self, hits: set[Mention], expected: Condition) -> Grade:
        """Correct, unless the answer gives each of these for something that was not asked."""
        own = [each for each in self._values if each in hits]
        objections = []
        for hit in ([each for each in own if each in self._claims] or own)[:_MOST_COMPARED]:
            if not (objection := self._relevance.objection(hit, expected.value < 0)):
                return CORRECT
            objections.append(objection)
        return min(objections, key=lambda grade: grade.outcome == "wrong")

    def _grade_hits(self, hits: set[Mention], taken: set[Mention]) -> Grade:
        wanted = hits | taken
        whole = {
            id(m.group) for m in self._values if m.group and m is m.group[0] and wanted.issuperset(m.group)
        }
        claims = [
            each
            for each in self._values
            if each not in taken and (each in self._claims or id(each.group) in whole)
        ]
        if hits.isdisjoint(claims):
            return self._never_claimed(hits, claims, bool(taken))
        conclusion, is_certain = self._conclusion(claims)
        if hits.isdisjoint(conclusion):
            return self._outside_conclusion(hits, claims, conclusion, is_certain)
        return self._among(conclusion, hits)

    def offered(self, others: Sequence[Condition] = ()) -> list[tuple[str, str]]:
        """The sentence and clause of each number that could be taken for the answer, and meets no other."""
        layout, prose, taken = self._layout, self._prose, self._stating(others)
        claims = (m for m in self._values if m in self._claims or m.role in ("hedged", "bound"))
        places = dict.fromkeys(
            # A remark in brackets belongs to the clause before it.
            (m.sentence, max(0, m.clause - m.is_aside))
            for m in claims
            if m not in taken
            and not (self._is_in_passing(m) or self._relevance.is_beside_the_point(m))
            and (m.unit not in _WAITS or m.unit in self._question.units)
        )
        return [
            (prose[span_of(layout.sentence_ends, sentence)], prose[span_of(layout.clause_ends, clause)])
            for sentence, clause in islice(places, _MOST_COMPARED)
        ]

    def _matches(self, mention: Mention, expected: Condition) -> bool:
        return any(is_near(value, expected) for value in self._readings(mention))

    def _readings(self, mention: Mention) -> list[float]:
        numeral, value, question = mention.numeral, self._values[mention], self._question
        readings = [value]
        if numeral.form == "ambiguous" and not self._layout.has_decimal_point:
            readings.append(other_locale(numeral, self._prose))
        # 5m may be metres, and a question may ask for the figure in millions.
        is_unit = (
            numeral.scale in ("m", "mm", "b")
            and not numeral.is_money
            and self._prose[numeral.digits.stop : numeral.end].islower()
        )
        if numeral.scale and (is_unit or stem(numeral.scale) in question.stems):
            readings.append(value / abs(numeral.factor))
        if numeral.is_percent and abs(value) <= 100:
            readings.append(value / 100)
        if mention.is_fall:
            is_signed = numeral.is_percent and question.asks_growth and value > 0
            readings = [*(() if is_signed else readings), *(-abs(each) for each in readings)]
        return readings

    @cached_property
    def _claims(self) -> set[Mention]:
        return {each for each in self._values if self._is_claim(each)}

    def _is_claim(self, mention: Mention) -> bool:
        if mention.role == "claim" and (mention.is_final or mention.is_result):
            return True
        if self._is_date(mention):
            is_claim = self._question.asks_time
        else:
            is_claim = mention.role == "claim" or mention.topic in self._question.topics
        return is_claim and not self._is_echo(mention)

    def _is_date(self, mention: Mention) -> bool:
        is_year = mention.may_be_year and FIRST_YEAR <= self._values[mention] <= LAST_YEAR
        return mention.role == "date" or (is_year and mention.role == "claim")

    def _is_echo(self, mention: Mention) -> bool:
        """It repeats a number of the question, together with the word before or after it."""
        numeral, pairs = mention.numeral, self._question.pairs
        number = self._text[numeral.digits].replace(",", "")
        if number not in self._question.stems and self._text[numeral.digits] not in self._question.stems:
            return False
        lead = self._text[max(0, numeral.start - 30) : numeral.start]
        if cues.ASSERTED_BEFORE.search(lead) and not self._is_date(mention):
            return False
        before, after = plain_words(lead)[-1:], plain_words(self._text[numeral.end : numeral.end + 30])[:1]
        return (
            self._is_date(mention)
            or (self._text[numeral.digits] in self._question.periods and self._is_uncounted(mention))
            or any((stem(word), number) in pairs for word in before)
            or any((number, stem(word)) in pairs for word in after)
        )

    def _is_uncounted(self, mention: Mention) -> bool:
        return not mention.numeral.scale and mention.unit not in {"$", *self._question.units}

    def _is_in_passing(self, mention: Mention) -> bool:
        """As in "here are the two figures"."""
        is_small = SPELLED in mention.numeral.marks and self._values[mention] <= 10
        return (
            is_small
            and bool(mention.unit)
            and mention.unit not in self._question.units
            and not mention.is_final
        )

    def _without_a_hit(self, expected: Condition) -> Grade:
        question = self._question
        if question.asks_id and _ID_PREFIX.search(self._prose):
            return Quantities(_ID_PREFIX.sub("#", self._prose), question).grade(expected)
        if expected.value == 0 and (grade := self._as_zero()):
            return grade
        note = _SCALE_NOTE.search(self._written)
        for mention in self._claims:
            if note and is_near(self._values[mention] * _SCALES[note[1].lower()], expected):
                return unclear("the answer may hold it in a scale that it names elsewhere")
            numeral, digits = mention.numeral, self._prose[mention.numeral.digits]
            if (
                numeral.form == "ambiguous"
                and "." in digits
                and is_near(other_locale(numeral, self._prose), expected)
            ):
                return unclear("the answer's point may group thousands or begin decimals")
            if numeral.form in ("spaced", "fraction") and any(
                is_near(float(part), expected) for part in separable_parts(digits)
            ):
                return unclear("the answer holds it as part of what may be one number or two")
        if self._claims:
            return _OTHER
        if expected.value == 0 and cues.NOTHING.search(self._text):
            return unclear("the answer has no number, and may mean none")
        return _ABSENT

    def _as_zero(self) -> Grade | None:
        is_first, question = zero.begins_with_none(self._text), self._question
        if not (is_first or zero.denies_any(self._text, question)) or admits_failure(self._prose, question):
            return None
        has_rival = any(not each.unit or each.unit in question.units for each in self._claims)
        return _AMONG_OTHERS if has_rival and not is_first else CORRECT

    def _never_claimed(self, hits: set[Mention], claims: list[Mention], has_other_facts: bool) -> Grade:
        roles = {each.role for each in hits}
        rivals = [each for each in claims if not self._is_in_passing(each)]
        if not roles & {"hedged", "denied"} and (not rivals or has_other_facts):
            for hit in (each for each in self._values if each in hits):
                if hit.role == "reference" and (has_other_facts or not rivals):
                    return CORRECT
                if hit.role in ("claim", "date") and not rivals:
                    if not self._is_echo(hit) or hit.unit in self._question.units:
                        return CORRECT
                    if not self._is_date(hit):
                        return unclear("the answer may only repeat it from the question")
                if hit.topic in ("rank", "#"):
                    return unclear("the answer holds it as a rank or a label")
        if (
            roles == {"claim"}
            and not any(m.is_final or m.is_result for m in claims)
            and any(m.unit in self._question.units for m in hits)
        ):
            return _AMONG_OTHERS
        return next(
            (grade for role, grade in _AS_ROLE.items() if role in roles), _OTHER if rivals else _ABSENT
        )

    def _conclusion(self, claims: list[Mention]) -> tuple[list[Mention], bool]:
        """The claims that the answer ends on, and whether it says that they are its conclusion."""
        if final := next((each for each in reversed(claims) if each.is_final), None):
            same = [each for each in claims if each.sentence == final.sentence]
            return [
                each
                for each in same
                if each.is_final or (each.unit != final.unit and each.numeral.start > final.numeral.start)
            ], True
        has_working = any(m.role == "operand" for m in self._values) and any(m.is_result for m in claims)
        sentences = list(dict.fromkeys(each.sentence for each in claims if not self._is_in_passing(each)))
        while len(sentences) > 1 and self._says(cues.CHECK, sentences[-1]):
            sentences.pop()
        is_concluded = len(sentences) > 1 and self._says(cues.CONCLUSION, sentences[-1])
        if not sentences or not (has_working or is_concluded):
            return claims, False
        last = [each for each in claims if each.sentence == sentences[-1]]
        operands = (
            m.numeral.start
            for m in self._values
            if m.role == "operand" and m.sentence == sentences[-1] and not m.is_aside
        )
        reach = max(operands, default=-1)
        return [each for each in last if each.numeral.start > reach] or last, is_concluded and has_working

    def _says(self, cue: re.Pattern[str], sentence: int) -> bool:
        return bool(cue.search(self._text[span_of(self._layout.sentence_ends, sentence)]))

    def _outside_conclusion(
        self, hits: set[Mention], claims: list[Mention], conclusion: list[Mention], is_certain: bool
    ) -> Grade:
        claimed = [each for each in claims if each in hits]
        if conclusion[0].is_final:
            return _OTHER
        # An answer may come first, and be followed by figures that derive from it.
        leads = claims[0] in hits and not claims[0].is_result
        stands_out = {each in hits for each in claims if BOLD in each.numeral.marks} == {True}
        is_other_kind = all((hit.unit == "%") != (conclusion[-1].unit == "%") for hit in claimed)
        if stands_out or ((leads or is_other_kind) and not is_certain):
            grade = self._among([*claimed, *conclusion], hits)
            return CORRECT if not is_certain and (grade is CORRECT or stands_out) else _AMONG_OTHERS
        return _AS_ROLE["operand"] if is_certain or any(m.is_result for m in claimed) else _AMONG_OTHERS

    def _among(self, mentions: list[Mention], hits: set[Mention]) -> Grade:
        own = [each for each in mentions if each in hits]
        rivals = [each for each in mentions if each not in hits and not self._is_in_passing(each)]
        if all(map(self._is_date, own)):
            rivals = [each for each in rivals if self._is_date(each) and each.role == own[0].role]
        if not rivals:
            return CORRECT
        ordered = [each for each in self._values if each in self._claims or each.group]
        claim = describe_claims(self._prose, self._layout, ordered).__getitem__
        others = list(map(claim, rivals))
        standing = [
            min(compare(hit, rival, self._question) for rival in others)
            for hit in map(claim, own[:_MOST_COMPARED])
        ]
        if max(standing) >= 0:
            return CORRECT if max(standing) else _AMONG_OTHERS
        return _OTHER_ITEM if claim(own[0]).names - self._question.stems else _OTHER
