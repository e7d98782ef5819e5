"""Decides whether an answer gives a count of zero in words."""

import re
from itertools import islice

from chaos_agents.grading.question import Question
from chaos_agents.grading.words import stems_in

_NONE = re.compile(r"\s*(?:there (?:are|were) )?(?:none|keine|aucune?|ningun[oa]|nenhuma?)\s*(?:[.,!;—]|\Z)")
_NO_ITEMS = re.compile(r"(?:\bno|(?:\bnot|n't)(?: have| has)? any|\bkeine?n?)((?: [\w-]{1,30}){1,8})")
_SUPPOSES = re.compile(r"\b(?:if|whether|may|might|maybe|perhaps|probably|either)\b|\?")
_MOST_READ = 40


def begins_with_none(lowered: str) -> bool:
    return bool(_NONE.match(lowered))


def denies_any(lowered: str, question: Question) -> bool:
    """As "no open tickets" does for "How many open tickets?", and "no urgent tickets" does not."""
    for found in islice(_NO_ITEMS.finditer(lowered), _MOST_READ):
        words = stems_in(found[1])
        sentence = lowered[max(0, found.start() - 80) : found.end() + 1].rpartition(". ")[2]
        if question.units and question.units <= words <= question.stems and not _SUPPOSES.search(sentence):
            return True
    return False
