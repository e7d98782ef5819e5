"""Decides whether a sentence ties its number to something else than the question asks for."""

import re
from bisect import bisect_right
from functools import cached_property

from chaos_agents.grading import cues
from chaos_agents.grading.admissions import says_it_failed
from chaos_agents.grading.failure_phrases import GUESS
from chaos_agents.grading.mentions import SUBJECT, Layout, Mention, span_of
from chaos_agents.grading.question import Question, names_in
from chaos_agents.grading.siblings import names_a_sibling
from chaos_agents.grading.verdicts import Grade, unclear, wrong
from chaos_agents.grading.words import FUNCTION_WORDS, lower, stem, stems_in

_OTHER_PERIOD = wrong("other-item", "the answer gives it for another period")
_OTHER_SUBJECT = unclear("the answer may give it for another item")
_OTHER_MEASURE = unclear("the answer may give it for another quantity or period")
_REACH = 120
_YEAR = r"(?:19|20)\d\d"
_ANY_YEAR = re.compile(_YEAR)
_ASKED_YEAR = re.compile(rf"(?<![\w.,$/-]){_YEAR}(?![\d/-])")
_IN_YEAR = rf"\b(?:in|for|during|im jahr|en|em) (?:q[1-4] )?({_YEAR})\b"
_YEAR_LEADS = re.compile(rf"\W{{0,3}}(?:but |however, )?{_IN_YEAR},?[^\d,;]*\Z")
_YEAR_FOLLOWS = re.compile(rf"[^\d,;()]{{0,40}}?{_IN_YEAR}")
_YEAR_LABELS = re.compile(rf"{_IN_YEAR} (?:was|were|is|are) \Z")
_COMPARES = re.compile(r"\b(?:than|from|since|vs|versus|compared|over|as|like|and|but|after|that|which)\b")
_IN_QUARTER = re.compile(rf"\b(?:in|for|during) (?:{_YEAR} )?q[1-4]\b")
_ASKS_PART_OF_YEAR = re.compile(r"quarter|quartal|trimest|month|week|daily|\bday|\bq[1-4]|季|四半期")
_PLAN = re.compile(rf"\b(?:{cues.PLANS})\b(?: for \w+)?(?: (?:was|is|of)|:) \Z")
_CHANGED_BY = re.compile(rf"\b(?:{cues.CHANGED}) by \Z")
_ASKS_CHANGE = re.compile(r"\b(?:by|ris\w+|rose|fall|fell|drop|decl|decr|over|ow[ei]|gain|los[est]|up|down)")
_MEASURE = re.compile(rf"\b(?:{cues.MEASURES})")
_MORE_THAN = re.compile(r"(?: \w+)? (?:more|fewer|less)(?: \w+)? than\b")
_PER_PERIOD = re.compile(rf"(?: \w+)? {cues.PER_PERIOD}")
_ITEMS = re.compile(r"\b(?:[A-Z]\w+, )*[A-Z]\w+,? and [A-Z]\w+")
_AGO = re.compile(r" \w+ ago\b")
# Telephone numbers, opening hours and the names of forms.
_CONTACT = re.compile(
    r"(?<![\d.,])(?:(?:\+?\d{1,3}[ -])?\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}"
    r"|\+\d[\d ()-]{7,18}|24[/x]7|\d\d?-[a-z]\b)"
    r"|\b(?:call|dial|phone|tel|extension|ext)\b\.?:?(?: us| support)?(?: at| on)? \(?\d[\d ()-]{2,18}"
)
_SEARCH_HITS = stems_in("rows results records matches hits documents entries treffer résultats resultados")
_LONG_WAITS = stems_in("hours days business working stunden heures horas")
_WITHIN = re.compile(r"\b(?:within|in|after|innerhalb von|sous|en) (?:\d{1,2} ?(?:-|to) ?)?\W?\Z")
_ASKS_DURATION = re.compile(r"how (?:long|soon)|when|time|eta\b|wie lange|wann|quand|cuándo|tiempo")


class Relevance:
    def __init__(self, prose: str, layout: Layout, question: Question) -> None:
        self._prose, self._text, self._layout, self._question = prose, lower(prose), layout, question
        # Most answers have neither, and need no closer reading.
        self._is_qualified = any(self._text[place] not in question.lowered for place in layout.qualifiers)
        self._names_other_year = any(year not in question.lowered for year in _ANY_YEAR.findall(prose))

    def objection(self, hit: Mention, is_negative: bool) -> Grade | None:
        """The grade of an answer whose only expected value is this one, where that is not correct."""
        if hit.is_final or hit.is_result:
            return None
        if self._names_other_year and self._has_other_year(hit):
            return _OTHER_PERIOD
        if self._has_other_subject(hit) or self._has_sibling(hit):
            return _OTHER_SUBJECT
        if not self._is_qualified:
            return None
        if self._has_other_measure(hit, is_negative) or (self._is_past(hit) and self._has_admission):
            return _OTHER_MEASURE
        return None

    def is_beside_the_point(self, mention: Mention) -> bool:
        """Whether a reader of an admission would not take this number for a guess at the answer."""
        question, (before, after) = self._question, self._around(mention)
        if bisect_right(self._contact_edges, mention.numeral.digits.start) % 2:
            return not question.asks_id
        if mention.unit in _SEARCH_HITS and self._text[mention.numeral.digits] == "0":
            return True
        if _WITHIN.search(before) and not _ASKS_DURATION.search(question.lowered):
            unit = mention.unit or (stem(after.split()[-1]) if after.strip() else "")
            if unit in _LONG_WAITS and unit not in question.units:
                return True
        is_other = self._has_other_year(mention) or self._has_other_subject(mention) or self._is_past(mention)
        return is_other and not GUESS.search(before + after)

    def asked_of_respective(self, claims: list[Mention]) -> Mention | None:
        """The asked item's number in "Alpha and Beta sold 5 and 7, respectively"."""
        if len({each.sentence for each in claims}) != 1:
            return None
        start = claims[0].numeral.start
        listed = _ITEMS.search(self._prose, max(0, start - _REACH), start)
        items = re.split(", and |, | and ", listed[0]) if listed else []
        asked = [place for place, item in enumerate(items) if names_in(item) & self._question.names]
        return claims[asked[0]] if len(items) == len(claims) and len(asked) == 1 else None

    @cached_property
    def _contact_edges(self) -> list[int]:
        return [edge for found in _CONTACT.finditer(self._text) for edge in found.span()]

    @cached_property
    def _has_admission(self) -> bool:
        return says_it_failed(self._text)

    @cached_property
    def _asks_year(self) -> bool:
        return bool(_ASKED_YEAR.search(self._question.lowered)) and not self._question.asks_time

    @cached_property
    def _stems(self) -> frozenset[str]:
        return stems_in(self._prose)

    def _around(self, mention: Mention) -> tuple[str, str]:
        """Its sentence before it, and its clause after it."""
        numeral, layout = mention.numeral, self._layout
        start = max(span_of(layout.sentence_ends, mention.sentence).start, numeral.start - _REACH)
        end = min(layout.clause_ends[mention.clause], numeral.end + _REACH)
        return self._text[start : numeral.start], self._text[numeral.end : end]

    def _has_other_year(self, mention: Mention) -> bool:
        if not self._asks_year:
            return False
        before, after = self._around(mention)
        follows = _YEAR_FOLLOWS.match(after)
        if follows and _COMPARES.search(follows[0]):
            follows = None
        found = follows or _YEAR_LEADS.match(before) or _YEAR_LABELS.search(before)
        if not found or found[1] in self._question.lowered:
            return False
        # The year that was asked for may stand beside it: "in 2022 and 2023".
        end = mention.numeral.end
        beside = before.rpartition(",")[2] + self._text[end : end + len(after) + 9].partition(",")[0]
        return not any(year in beside for year in self._question.periods if year.isdigit())

    def _is_past(self, mention: Mention) -> bool:
        before, after = self._around(mention)
        return (
            self._asks_year
            and bool(cues.PAST.search(before.rpartition(",")[2] + after))
            and not cues.PAST.search(self._question.lowered)
        )

    def _has_other_subject(self, hit: Mention) -> bool:
        """As "Beta sold 1250" has, where the question is "What did Alpha sell?"."""
        span, question = span_of(self._layout.sentence_ends, hit.sentence), self._question
        subject = SUBJECT.match(self._prose, span.start, span.stop)
        if not subject or subject[2] in FUNCTION_WORDS or subject[1] in question.text:
            return False
        if not names_in(subject[1]) - question.stems:
            return False
        verb = stem(subject[2])
        forms = (verb, verb[:-1]) if verb[-2:] == 2 * verb[-1] else (verb,)  # As in "shipped".
        named = {name for name in question.names for form in forms if (name, form) in question.pairs}
        if not named or named.isdisjoint(self._stems):
            return bool(named)
        return self._has_admission and named.isdisjoint(stems_in(" ".join(self._around(hit))))

    def _has_sibling(self, hit: Mention) -> bool:
        before, after = self._around(hit)
        start, end = hit.numeral.start - len(before), hit.numeral.end + len(after)
        return names_a_sibling(self._question.text, self._prose, start, end)

    def _has_other_measure(self, hit: Mention, is_negative: bool) -> bool:
        """A plan, a change, a rate or a part, where the question asks for none. See `cues.QUALIFIER`."""
        question, asked, (before, after) = self._question, self._question.lowered, self._around(hit)
        clause = before.rpartition(",")[2]
        if _PLAN.search(before) and not cues.PLANNED.search(asked):
            return True
        if _AGO.match(after) and question.units and hit.unit not in question.units and "ago" not in asked:
            return True
        if before.endswith("overdrawn by ") and not is_negative and "balance" in asked:
            return True
        own, wanted = _MEASURE.findall(clause), _MEASURE.findall(asked)
        if own and wanted and not any(measure in asked for measure in own):
            return True
        if not self._asks_year or hit.unit == "%":
            return False
        is_change = _MORE_THAN.match(after) or (_CHANGED_BY.search(before) and not is_negative)
        if is_change and not (
            question.asks_growth or "difference" in question.topics or _ASKS_CHANGE.search(asked)
        ):
            return True
        is_part = _PER_PERIOD.match(after) or _IN_QUARTER.search(clause + after)
        return bool(is_part) and not _ASKS_PART_OF_YEAR.search(asked)
