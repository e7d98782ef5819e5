"""Puts the cases of files into a campaign, which then runs with no file."""

import json
import math
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import Any, NamedTuple

from chaos_agents.base.errors import BadInput, suggest
from chaos_agents.spec.campaign import FaultCampaign
from chaos_agents.spec.case_tables import Case, Columns, read_table, whole_if_it_is
from chaos_agents.spec.load import MOST_CASES
from chaos_agents.spec.placeholders import Use, case_mistakes, too_much_to_fill, uses_in, uses_of_cases
from chaos_agents.spec.sources import CasesFrom
from chaos_agents.spec.yaml_text import LARGEST_FILE, read_documents, surprise, write_document

_TABLES = (".csv", ".tsv")
_MOST_MISTAKES = 20
_DEEPEST = 20


class CaseFile(NamedTuple):
    name: str
    """For messages. Its ending gives the format."""
    content: bytes


def with_cases(
    source: str, campaign: FaultCampaign, fetch: Callable[[CasesFrom], CaseFile | None]
) -> FaultCampaign:
    """A task keeps its `casesFrom` where `fetch` gives None."""
    written, mistakes, is_changed = campaign.written(), list[str](), False
    for task, data in zip(campaign.spec.load.tasks, written["spec"]["load"]["tasks"], strict=True):
        try:
            if task.cases_from and (file := fetch(task.cases_from)):
                data["cases"], is_changed = read_cases(file, data, task.cases_from), True
                del data["casesFrom"]
        except BadInput as error:
            mistakes += error.args
    if mistakes:
        raise BadInput(*dict.fromkeys(mistakes))
    if not is_changed:
        return campaign
    # The stored campaign must be one that can be read again, and that the API server takes.
    read_documents(f"{source} with its cases", write_document(written).encode())
    return FaultCampaign.model_validate(written)


def read_cases(file: CaseFile, task: dict[str, Any], settings: CasesFrom) -> list[dict[str, Any]]:
    """Only the values that the task uses."""
    columns = _columns(uses_of_cases((), task), settings)
    cases = _parse(file, columns, settings)
    if not cases:
        raise BadInput(f"{file.name}: it holds no cases; add one")
    if len(cases) > MOST_CASES:
        raise BadInput(f"{file.name}: it holds {len(cases):,} cases; keep at most {MOST_CASES:,}")
    present = {name for _, case in cases for name in case}
    if lacking := [name for name in columns.names if name not in present]:
        cause = f"the task uses $({lacking[0]}), and no case has it"
        raise BadInput(f"{file.name}:{cases[0][0]}: {cause}; {suggest(lacking[0], present)}")
    if cause := too_much_to_fill(uses_in((), task), [case for _, case in cases]):
        raise BadInput(f"{file.name}: {cause}")
    kept = [((line,), {name: case.get(name) for name in columns.names}) for line, case in cases]
    found = case_mistakes((), task, list(kept), set(columns.names))
    lines = [f"{file.name}:{': '.join(map(str, each.location))}: {each.fix}" for each in found]
    if lines:
        raise BadInput(*lines[:_MOST_MISTAKES])
    return [case for _, case in kept]


def _columns(uses: list[Use], settings: CasesFrom) -> Columns:
    whole = [use for use in uses if use.is_whole]
    numbers = {
        use.name for use in whole if use.location[-3:-2] == ("expect",) and use.location[-1] == "number"
    }
    typed = {use.name for use in whole if {"json", "options", "equals", "in"} & set(use.location)}
    return Columns(tuple(dict.fromkeys(use.name for use in uses)), numbers, typed - set(settings.text))


def _parse(file: CaseFile, columns: Columns, settings: CasesFrom) -> list[Case]:
    source, ending = file.name, PurePath(file.name).suffix.lower()
    readers = {".jsonl": _json, ".ndjson": _json, ".json": _json, ".yaml": _yaml, ".yml": _yaml}
    if ending not in (*_TABLES, *readers):
        raise BadInput(
            f"{source}: its name gives no known format; save it as .csv, .tsv, .jsonl, .json or .yaml"
        )
    if len(file.content) > LARGEST_FILE:
        raise BadInput(f"{source}: it is larger than 1 MiB; make it smaller")
    try:
        text = file.content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = file.content.count(b"\n", 0, error.start) + 1
        raise BadInput(
            f'{source}:{line}: it is not UTF-8; save it as UTF-8 (in Excel, "CSV UTF-8")'
        ) from None
    if ending in _TABLES:
        return read_table(source, text, columns, settings.decimal)
    if settings.decimal or settings.text:
        raise BadInput(f"{source}: casesFrom.decimal and casesFrom.text are for CSV files; remove them")
    cases = list(readers[ending](source, text, columns))
    for line, case in cases:
        if not isinstance(case, dict):
            raise BadInput(f"{source}:{line}: a case is an object with the fields {', '.join(columns.names)}")
        if flaw := _flaw([case.get(name) for name in columns.names], 0):
            raise BadInput(f"{source}:{line}: {flaw}")
    return cases


def _flaw(value: Any, depth: int) -> str:
    if depth > _DEEPEST:
        return f"this case nests over {_DEEPEST} deep; flatten it"
    if isinstance(value, dict | list):
        items = [*value, *value.values()] if isinstance(value, dict) else value
        return next(filter(None, (_flaw(item, depth + 1) for item in items)), "")
    if isinstance(value, str) and any("\ud800" <= letter <= "\udfff" for letter in value):
        return "it holds half of a surrogate pair; write the whole character"
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        return "a number is too long to be kept exactly; put it in quotes"
    return ""


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is no finite number")
    return whole_if_it_is(number)


def _distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for name, value in pairs:
        if name in members:
            raise ValueError(f"the key {name} is there twice")
        members[name] = value
    return members


_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite, object_pairs_hook=_distinct)


def _values(source: str, text: str, start: int, between: str) -> Iterator[tuple[int, Any]]:
    """JSON values in a row, each with its line."""
    line = text.count("\n", 0, start) + 1
    while True:
        begin = start
        while begin < len(text) and (text[begin].isspace() or text[begin] in between):
            begin += 1
        if begin == len(text):
            return
        line += text.count("\n", start, begin)
        try:
            value, start = _DECODER.raw_decode(text, begin)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            fix = "write plain JSON, with no comment, Markdown fence or comma after the last field"
            raise BadInput(
                f"{source}:{line}: the case that starts here is not valid JSON ({cause}); {fix}"
            ) from None
        yield line, value
        line += text.count("\n", begin, start)


def _json(source: str, text: str, columns: Columns) -> Iterator[Case]:
    """Objects in a row or in a list: people save either under either ending."""
    text = text.rstrip()
    if not text.lstrip().startswith("["):
        return _values(source, text, 0, "")
    if not text.endswith("]"):
        raise BadInput(
            f"{source}:{text.count(chr(10)) + 1}: the list of cases does not end here; close it with ]"
        )
    return _values(source, text[:-1], text.index("[") + 1, ",")


def _yaml(source: str, text: str, columns: Columns) -> Iterator[Case]:
    for document in read_documents(source, text):
        data = document.data
        holder = ("cases",) if isinstance(data, dict) and "cases" in data else ()
        if not isinstance(cases := data["cases"] if holder else data, list):
            raise BadInput(
                f"{source}:{document.line_of(holder)}: write a list of cases, each starting with -"
            )
        mistakes = [f"{source}:{mistake.line}: {mistake.fix}" for mistake in document.mistakes]
        for location, typed in document.unquoted.items():
            if set(location[len(holder) + 1 :][:1]) & set(columns.names) and (fix := surprise(typed)):
                mistakes.append(f"{source}:{document.line_of(location)}: {fix}")
        if mistakes:
            raise BadInput(*mistakes[:_MOST_MISTAKES])
        yield from ((document.line_of((*holder, index)) or 1, case) for index, case in enumerate(cases))
