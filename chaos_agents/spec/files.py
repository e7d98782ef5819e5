"""Loads the files that users write, or raises `BadInput` with every mistake in them."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from chaos_agents.base.errors import BadInput, suggest
from chaos_agents.base.model import Model
from chaos_agents.history.recording import LARGEST_RECORDING
from chaos_agents.scripted.script import Script
from chaos_agents.spec import references
from chaos_agents.spec.accepted import AcceptedFindings
from chaos_agents.spec.campaign import GROUP, FaultCampaign
from chaos_agents.spec.cases import CaseFile, with_cases
from chaos_agents.spec.load import Load
from chaos_agents.spec.local_agents import LocalAgents
from chaos_agents.spec.mistakes import explain, render, type_at
from chaos_agents.spec.sources import CasesFrom, local_variables
from chaos_agents.spec.wiring import ANNOTATION, PodWiring
from chaos_agents.spec.yaml_text import LARGEST_FILE, Document, Location, Mistake, read_documents, surprise

M = TypeVar("M", bound=Model)

_KINDS: dict[str, type[Model]] = {
    "FaultCampaign": FaultCampaign,
    "LocalAgents": LocalAgents,
    "AcceptedFindings": AcceptedFindings,
}
_REFERENCES: dict[type[Model], Callable[[Any], Iterator[Mistake]]] = {
    FaultCampaign: references.campaign_mistakes,
    LocalAgents: references.local_mistakes,
}


def documents_in(path: Path) -> list[Document]:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}; name a YAML file") from None
    return read_documents(str(path), content)


def load_all(path: Path) -> list[Model]:
    """Each document of ours, and each shim annotation, in the file. Other resources are passed over."""
    found: list[Model] = []
    mistakes: list[str] = []
    for document in documents_in(path):
        try:
            found += [_with_files(path, model) for model in _recognise(str(path), document)]
        except BadInput as error:
            mistakes += error.args
    if mistakes:
        raise BadInput(*mistakes)
    if not found:
        kinds = ", ".join(f"`kind: {kind}`" for kind in _KINDS)
        raise BadInput(f"{path}: it has no {kinds} or {ANNOTATION}")
    return found


def _with_files(path: Path, model: Model) -> Model:
    def read(source: CasesFrom) -> CaseFile | None:
        if source.file is None:
            return None
        cases = path.parent / source.file
        try:
            with cases.open("rb") as file:
                return CaseFile(str(cases), file.read(LARGEST_FILE + 1))
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise BadInput(f"{cases}: {cause}; casesFrom.file is a path from the folder of {path}") from None

    if not isinstance(model, FaultCampaign):
        return model
    campaign = with_cases(str(path), model, read)
    if (source := campaign.spec.recording_from) and source.file:
        recording = path.parent / source.file
        try:
            with recording.open("rb") as file:
                source.read(str(recording), file.read(2 * LARGEST_RECORDING))
        except (OSError, ValueError) as error:
            cause, fix = getattr(error, "strerror", error), f"a path from the folder of {path}"
            raise BadInput(f"{recording}: {cause}; recordingFrom.file is {fix}") from None
    return campaign


def load_one(path: Path, kind: type[M]) -> M:
    found = [model for model in load_all(path) if isinstance(model, kind)]
    if len(found) != 1:
        raise BadInput(f"{path}: it holds {len(found)} of kind {kind.__name__}; name a file with exactly one")
    return found[0]


def load_together(campaign: Path, agents: Path) -> tuple[FaultCampaign, LocalAgents]:
    """For a local run. Reports the mistakes of both files at once."""
    try:
        loaded = load_one(campaign, FaultCampaign)
    except BadInput as first:
        try:
            load_one(agents, LocalAgents)
        except BadInput as second:
            raise BadInput(*dict.fromkeys((*first.args, *second.args))) from None
        raise
    if unread := [task.name for task in loaded.spec.load.tasks if task.cases_from]:
        raise BadInput(
            f"{campaign}: the task {unread[0]} has only a configMap; add casesFrom.file for local runs"
        )
    if loaded.spec.recording_from and not loaded.spec.recording_from.file:
        raise BadInput(f"{campaign}: recordingFrom has only a configMap; add its `file` for local runs")
    # A mistake should come before a run's folder.
    local_variables(loaded.spec.load.header_sources, os.environ, loaded.spec.store_sources)
    return loaded, load_one(agents, LocalAgents)


def parse_campaign(source: str, data: Any) -> FaultCampaign:
    """A campaign as the API server holds it."""
    return _validate(source, Document(data), FaultCampaign)


def load_script(path: Path) -> Script:
    """A file that holds what a route's `scripted` does."""
    documents = documents_in(path)
    if len(documents) > 1:
        raise BadInput(f"{path}: it holds {len(documents)} YAML documents; a script is one")
    return _validate(str(path), documents[0] if documents else Document({}), Script)


def parse_load(source: str, data: Any) -> Load:
    return _validate(source, Document(data), Load)


def parse_agents(source: str, data: Any) -> LocalAgents:
    return _validate(source, Document(data), LocalAgents)


def parse_pod_wiring(source: str, text: str, lines_before: int = 0) -> PodWiring:
    documents = read_documents(source, "\n" * lines_before + text)
    return _validate(source, documents[0] if documents else Document({}), PodWiring)


def _recognise(source: str, document: Document) -> list[Model]:
    data = document.data if isinstance(document.data, dict) else {}
    kind = str(data.get("kind"))
    if kind in _KINDS:
        return [_validate(source, document, _KINDS[kind])]
    if str(data.get("apiVersion")).startswith(GROUP):
        raise BadInput(*render(source, document, [Mistake(("kind",), suggest(kind, _KINDS))]))
    wirings: list[Model] = []
    for location, line in document.lines.items():
        if location[-2:] == ("annotations", ANNOTATION):
            text = _holder(document, location)[ANNOTATION]
            if not isinstance(text, str):
                fix = "an annotation is text; put | after its colon"
                raise BadInput(*render(source, document, [Mistake(location, fix)]))
            wirings.append(parse_pod_wiring(source, text, lines_before=line))
    return wirings


def _holder(document: Document, location: Location) -> Any:
    holder = document.data
    for step in location[:-1]:
        holder = holder[step]
    return holder


def _validate(source: str, document: Document, model: type[M]) -> M:
    mistakes = list(document.mistakes)
    for location, text in document.unquoted.items():
        wanted = type_at(model, location)
        if wanted is str and model is LocalAgents:
            # kubectl never sees this file, so an argument or a variable is taken as typed.
            _holder(document, location)[location[-1]] = text
        elif wanted not in (bool, str) and (fix := surprise(text)):
            mistakes.append(Mistake(location, fix))
    if model in _REFERENCES:
        mistakes += _REFERENCES[model](document.data)
    try:
        parsed = model.model_validate(document.data)
    except ValidationError as error:
        raise BadInput(*render(source, document, [*mistakes, *explain(model, error)])) from None
    if mistakes:
        raise BadInput(*render(source, document, mistakes))
    return parsed
