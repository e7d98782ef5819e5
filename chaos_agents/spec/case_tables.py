"""Cases from a table, as spreadsheets save it. Where a cell could mean two things, it stops and says so."""

import csv
import io
import math
import re
from collections.abc import Iterator, Set
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from chaos_agents.base.errors import BadInput, suggest
from chaos_agents.spec.load import MOST_CASES

Row = tuple[int, list[str]]
Case = tuple[int, dict[str, Any]]
"""With the line on which it starts."""

# On a tie the first wins, so a table of one column keeps its commas.
_DELIMITERS = "\t;,|"
_MOST_TITLE_ROWS = 50
_MOST_COLUMNS = 16_384  # As in a spreadsheet.
_MARKS = {"point": ".", "comma": ","}
_CURRENCY = re.compile(r"^([-+]?)[$€£¥]\s*|\s*[$€£¥]$")
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(?:[1-9][0-9]{{0,2}}([{other}\s'\u2019])[0-9]{{3}}(?:\1[0-9]{{3}})*|[0-9]+|(?=[{mark}][0-9]))"
        rf"(?:[{mark}][0-9]+)?(?:[eE][-+]?[0-9]{{1,2}})?"
    )
    for mark, other in (".,", ",.")
}
# Postcodes, phone numbers and long ids look like numbers, and would not survive as one.
_IDENTIFIER = re.compile(r"-?0[0-9]|\+|[0-9]{16}|[0-9]+[eE][0-9]|.*[\s$€£¥]")
_SUMMARY = re.compile(
    r"\b(?:(?:sub)?tota+le?s?|sum(?:me|a)?|somme|gesamt\w*|ergebnis|average|mean|итого|合计|总计|合計)\b",
    re.I,
)


@dataclass(frozen=True)
class Columns:
    """What the task does with its cases."""

    names: tuple[str, ...]
    numbers: Set[str]
    """Those that `number` expects."""
    typed: Set[str]
    """Those that stand for a whole JSON value. All others are put into text, exactly as they were typed."""


class _Header(NamedTuple):
    delimiter: str
    line: int
    cells: list[str]
    by_name: dict[str, list[int]]
    """The places of the cells, by their text with its case folded."""


def read_table(source: str, text: str, columns: Columns, decimal: str | None) -> list[Case]:
    header = _find_header(source, text, columns.names)
    cases = list(islice(_cells(source, text, header, columns.names), MOST_CASES + 1))
    if len(cases) > MOST_CASES:
        raise BadInput(f"{source}: it holds more than {MOST_CASES:,} cases; keep at most {MOST_CASES:,}")
    numeric = [name for name in columns.names if _is_numeric(name, cases, columns)]
    marks = _MARKS[decimal] if decimal else _marks_shown(source, cases, numeric, header.delimiter)
    for name in columns.names:
        is_boolean = name in columns.typed and all(
            case[name].lower() in ("true", "false") for _, case in cases
        )
        for line, case in cases:
            if name in numeric:
                case[name] = _number(f"{source}:{line}: {name} is {case[name][:60]!r}", case[name], marks)
            elif is_boolean:
                case[name] = case[name].lower() == "true"
    _refuse_summaries(source, cases, numeric)
    return cases


def _refuse_summaries(source: str, cases: list[Case], numeric: list[str]) -> None:
    """Refuses a row of totals. Its label alone may be a real name, so its number must fit too."""
    for name in numeric:
        block: list[float] = []
        rows: list[float] = []
        for index, (line, case) in enumerate(cases):
            labels = (cell for cell in case.values() if isinstance(cell, str) and _SUMMARY.search(cell))
            if not (label := next(labels, "")):
                block.append(case[name])
                rows.append(case[name])
                continue
            below = [each[name] for _, each in cases[1:]] if index == 0 else []
            if any(_sums_up(case[name], numbers) for numbers in (block, rows, below)):
                fix = "remove the row, or write the cases as JSON or YAML if it is one"
                raise BadInput(f"{source}:{line}: {label[:60]!r} sums up the {name} of other rows; {fix}")
            block = []


def _sums_up(number: float, others: list[float]) -> bool:
    if len(others) < 2:
        return False
    total = math.fsum(others)
    return any(math.isclose(number, each, rel_tol=0.001) for each in (total, total / len(others)))


def _rows(source: str, text: str, delimiter: str, strict: bool) -> Iterator[Row]:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
    line = 1
    try:
        for cells in reader:
            if any(cells := [cell.strip().replace("\r\n", "\n") for cell in cells]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            fix = 'close its quotes, and write a quote inside a quoted cell as ""'
            raise BadInput(f"{source}:{line}: this row is not valid CSV ({error}); {fix}") from None


def _header(source: str, delimiter: str, line: int, cells: list[str]) -> _Header:
    if len(cells) > _MOST_COLUMNS:
        raise BadInput(f"{source}:{line}: this row has {len(cells):,} cells; keep at most {_MOST_COLUMNS:,}")
    by_name: dict[str, list[int]] = {}
    for index, cell in enumerate(cells):
        by_name.setdefault(cell.casefold(), []).append(index)
    return _Header(delimiter, line, cells, by_name)


def _find_header(source: str, text: str, names: tuple[str, ...]) -> _Header:
    """The first row that names every column which the task uses, so that no title can pass for it."""
    candidates = [
        _header(source, delimiter, *row)
        for delimiter in _DELIMITERS
        for _, row in zip(range(_MOST_TITLE_ROWS), _rows(source, text, delimiter, False), strict=False)
    ]
    if not candidates:
        raise BadInput(f"{source}: it is empty; start it with a header row that names {', '.join(names)}")

    def fit(header: _Header) -> tuple[int, int, int]:
        return sum(bool(_places(header, name)) for name in names), sum(map(bool, header.cells)), -header.line

    whole = [header for header in candidates if fit(header)[0] == len(names)]
    if whole:
        return max(whole, key=lambda header: (-header.line, fit(header)))
    nearest = max(candidates, key=fit)
    lacking = next(name for name in names if not _places(nearest, name))
    fix = suggest(lacking, [cell[:40] for cell in nearest.cells if cell][:20])
    raise BadInput(f"{source}:{nearest.line}: the task uses $({lacking}), and no column has that name; {fix}")


def _places(header: _Header, name: str) -> list[int]:
    alike = header.by_name.get(name.casefold(), [])
    return [index for index in alike if header.cells[index] == name] or alike


def _cells(source: str, text: str, header: _Header, names: tuple[str, ...]) -> Iterator[Case]:
    places = {name: _places(header, name) for name in names}
    if twice := [name for name in names if len(places[name]) > 1]:
        raise BadInput(f"{source}:{header.line}: two columns are named {twice[0]}; rename one")
    beyond = max(index for index, title in enumerate(header.cells) if title) + 1
    for line, cells in _rows(source, text, header.delimiter, True):
        if line <= header.line or cells == header.cells:
            continue
        if any(cells[beyond:]):
            fix = f"put quotes around each cell that holds {header.delimiter!r}"
            raise BadInput(
                f"{source}:{line}: this row has more cells than the header on line {header.line}; {fix}"
            )
        case = {name: cells[place[0]] if place[0] < len(cells) else "" for name, place in places.items()}
        if empty := [name for name, cell in case.items() if not cell]:
            fix = "fill it in, or remove the row if it is a total or a note"
            raise BadInput(f"{source}:{line}: {empty[0]} is empty; {fix}")
        yield line, case


def _readings(cell: str) -> dict[str, float]:
    """The number that the cell is, by each decimal mark with which it is one."""
    if len(cell) > 100:
        return {}
    plain = _CURRENCY.sub(lambda found: found[1] or "", cell.replace("\u2212", "-"))
    readings = {}
    for mark, pattern in _NUMBERS.items():
        if len(plain) < 40 and (found := pattern.fullmatch(plain)):
            digits = (plain.replace(found[1], "") if found[1] else plain).replace(mark, ".")
            readings[mark] = int(digits) if digits.lstrip("+-").isdigit() else float(digits)
    return readings


def _is_numeric(name: str, cases: list[Case], columns: Columns) -> bool:
    cells = (case[name] for _, case in cases)
    return name in columns.numbers or (
        name in columns.typed and all(_readings(cell) and not _IDENTIFIER.match(cell) for cell in cells)
    )


def _marks_shown(source: str, cases: list[Case], numeric: list[str], delimiter: str) -> str:
    """The decimal marks that the table leaves possible."""
    proofs: dict[str, str] = {}
    cells = [(line, case[name]) for line, case in cases for name in numeric]
    for line, cell in cells:
        if len(readings := _readings(cell)) == 1:
            proofs.setdefault(next(iter(readings)), f"{cell} on line {line}")
            if len(proofs) > 1:
                both = f"{proofs['.']} has a decimal point, and {proofs[',']} a decimal comma"
                raise BadInput(f"{source}:{line}: {both}; write all numbers in one way")
    # Whoever writes decimal commas does not also separate by commas, unless a cell shows it.
    is_plain = delimiter == "," and not any("," in cell for _, cell in cells)
    return "".join(proofs) or ("." if is_plain else ".,")


def _number(subject: str, cell: str, marks: str) -> float:
    readings = sorted({value for mark, value in _readings(cell).items() if mark in marks})
    if len(readings) > 1:
        fix = "set casesFrom.decimal to point or comma"
        raise BadInput(f"{subject}, which may be {readings[0]:g} or {readings[1]:g}; {fix}")
    if not readings:
        example = "1250 or -4,4" if marks == "," else "1250 or -4.4"
        as_answered = " (a percentage as the answer states it, without the sign)" if "%" in cell else ""
        raise BadInput(f"{subject}, which is no number; write one such as {example}{as_answered}")
    return whole_if_it_is(readings[0])


def whole_if_it_is(number: float) -> float:
    """On its way to the API server, and into the stored campaign, 2.0 becomes 2."""
    return int(number) if number == int(number) and abs(number) < 2**63 else number
