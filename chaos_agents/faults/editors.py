"""The edits of text that `corrupt` makes."""

import re
from abc import abstractmethod
from decimal import ROUND_HALF_UP, Decimal, localcontext

from chaos_agents.base.identity import UUID
from chaos_agents.faults.differences import excerpt
from chaos_agents.faults.interfaces import Call
from chaos_agents.protocols.rewriting import Editor, Seeker
from chaos_agents.protocols.view import Part

# Digits inside a word, a date, a time or a version are no quantity.
_NUMBER = re.compile(r"(?<![\w.,/])(?<!\w[-:])(\d{1,3}(?:,\d{3}){1,9}|\d{1,30})(\.\d{1,30})?(?!\w|[-:./]\d)")
_BOOLEAN = re.compile(r"\b(true|false|True|False)\b|^(yes|no|Yes|No)\b")
_OPPOSITES = {"true": "false", "True": "False", "yes": "no", "Yes": "No"}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}


class _Recorded(Editor):
    def __init__(self, call: Call, sought: str) -> None:
        self._call = call
        other = "request" if call.phase == "response" else "response"
        call.note = f"no {call.phase} held {sought}; check the text, or set match.phase to {other}"

    @abstractmethod
    def _edited(self, text: str) -> str: ...

    def wants(self, part: Part) -> bool:
        return self._call.wants(part)

    def edit(self, text: str) -> str:
        # A stream can outlast the fault.
        edited = text if self._call.undone.is_set() else self._edited(text)
        if edited != text:
            self._call.changed(excerpt(text, edited))
        return edited


class Replacer(_Recorded, Seeker):
    """Makes all replacements in one pass, so that two texts can change places."""

    def __init__(self, call: Call, replacements: dict[str, str]) -> None:
        super().__init__(call, " or ".join(map(repr, replacements)))
        self._replacements = replacements
        self._pattern = re.compile("|".join(map(re.escape, sorted(replacements, key=len, reverse=True))))
        # A changed name would be another task's, which would get the blame. A job's id is not its content.
        keeps_ids = call.store and not any(re.search(UUID, old) for old in replacements)
        kept = call.names.pattern + (f"|{UUID}" if keeps_ids else "")
        self._outside_names = re.compile(f"(?P<kept>{kept})|{self._pattern.pattern}")

    def _edited(self, text: str) -> str:
        return self._outside_names.sub(lambda found: found["kept"] or self._replacements[found[0]], text)

    def spans(self, text: str) -> list[tuple[int, int]]:
        return [found.span() for found in self._pattern.finditer(text)]

    def undecided(self, text: str) -> int:
        # A whole occurrence may still be the start of a longer one.
        inside = {position for found in self._pattern.finditer(text) for position in range(*found.span())[1:]}
        for start in range(max(0, len(text) - max(map(len, self._replacements))), len(text)):
            tail = text[start:]
            if start not in inside and any(
                old.startswith(tail) and old != tail for old in self._replacements
            ):
                return len(tail)
        return 0


class NumberChanger(_Recorded):
    def __init__(self, call: Call, factor: float) -> None:
        super().__init__(call, "a number")
        self._factor = Decimal(str(factor))

    def _edited(self, text: str) -> str:
        return _NUMBER.sub(self._scaled, text)

    def _scaled(self, found: re.Match[str]) -> str:
        """It keeps its form, and changes by at least one in its last digit."""
        with localcontext(prec=100):
            old = Decimal(found[0].replace(",", ""))
            new = (old * self._factor).quantize(old, ROUND_HALF_UP)
            if new == old:
                new += Decimal(1).scaleb(-len((found[2] or ".")[1:]))
        return f"{new:,f}" if "," in found[0] else f"{new:f}"


class BooleanFlipper(_Recorded):
    def __init__(self, call: Call) -> None:
        super().__init__(call, "true, false, yes or no")

    def _edited(self, text: str) -> str:
        return _BOOLEAN.sub(lambda found: _OPPOSITES[found[0]], text)
