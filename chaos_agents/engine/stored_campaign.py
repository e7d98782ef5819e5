"""The copy of a campaign that its run keeps, with its credentials masked."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from chaos_agents.base.credentials import is_credential, named_fields
from chaos_agents.base.known_secrets import is_ordinary
from chaos_agents.base.scrubber import Scrubber
from chaos_agents.base.substitution import fill
from chaos_agents.history.recording import RECORDING
from chaos_agents.spec.campaign import FaultCampaign
from chaos_agents.spec.yaml_text import write_document

CAMPAIGN = "campaign.yaml"
_TEMPLATE = re.compile(r"\$\([^()$]*\)")
_AROUND = 100
_STAND_IN = "Aa0" * 14


class StoredCampaign:
    def __init__(self, campaign: FaultCampaign, scrubber: Scrubber) -> None:
        """Teaches the scrubber the campaign's credentials, and the words that are none."""
        self._scrubber = scrubber
        self._saved: object = None
        # kubectl keeps a second, unmasked copy of the spec in an annotation.
        self._written: dict[str, Any] = campaign.written() | {"metadata": {"name": campaign.metadata.name}}
        if campaign.spec.replays:
            self._written["spec"].setdefault("recordingFrom", {})["file"] = RECORDING
        hidden = {secret for task in self._tasks(self._written) for secret in _secrets_of_cases(task)}
        for secret in hidden:
            scrubber.add(secret)
        scrubber.learn_data(self._written)
        words = {word for text in _public_texts(self._written) for word in re.findall(r"[A-Za-z]+", text)}
        scrubber.allow_words(words - hidden)

    def save(self, folder: Path) -> None:
        """Call it again once the scrubber knows more."""
        masked = self._scrubber.scrub_data(self._written)
        for task, stored in zip(self._tasks(self._written), self._tasks(masked), strict=True):
            # `number` takes no placeholder, and the copy must still be a valid campaign.
            columns = set(re.findall(r"'number': '\$\(([^)]+)\)'", str(task | {"cases": []})))
            for case, stored_case in zip(task.get("cases", ()), stored.get("cases", ()), strict=True):
                stored_case |= {column: case[column] for column in columns & case.keys()}
        if masked != self._saved:
            (folder / CAMPAIGN).write_text(write_document(masked), encoding="utf-8")
            self._saved = masked

    @staticmethod
    def _tasks(written: dict[str, Any]) -> list[dict[str, Any]]:
        return list(written["spec"]["load"]["tasks"])


def _secrets_of_cases(task: dict[str, Any]) -> Iterator[str]:
    """A case's value is one where a request puts it in a credential's place, whatever its column's name."""
    templates = {
        (name, text[max(0, use.start() - _AROUND) : use.end() + _AROUND])
        for name, text in _texts(task | {"cases": []})
        for use in _TEMPLATE.finditer(text)
    }
    stand_ins: dict[str, Any] = defaultdict(lambda: _STAND_IN)
    places = [pair for pair in templates if any(_STAND_IN in each for each in _secrets_in([pair], stand_ins))]
    for case in task.get("cases", ()) if places else ():
        yield from (found := _secrets_in(places, defaultdict(lambda: "$()", case)))
        parts = (each for each in case.values() if isinstance(each, str) and not is_ordinary(each))
        yield from (part for part in parts if any(part in secret for secret in found))


def _secrets_in(templates: list[tuple[str, str]], values: dict[str, Any]) -> list[str]:
    found: list[str] = []
    scrubber = Scrubber(on_learn=found.append)
    scrubber.allow_pattern(_TEMPLATE)
    for name, template in templates:
        scrubber.learn_data(fill(template, values), name)
    return found


def _public_texts(data: Any) -> Iterator[str]:
    """What the campaign says openly. It names a secret in `notContains` to see that it stays one."""
    for name, text in _texts(data):
        if name != "notContains" and not is_credential(name):
            yield re.sub(r"=\S*|://\S*@", " ", text)


def _texts(data: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(data, dict):
        for _, value, its_name in named_fields(data):
            yield from _texts(value, its_name)
    elif isinstance(data, list):
        for item in data:
            yield from _texts(item, name)
    elif isinstance(data, str):
        yield name, data
