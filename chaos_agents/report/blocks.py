"""Content with no markup, which the terminal, Markdown and the page each lay out in their own way."""

from typing import NamedTuple


class Title(NamedTuple):
    text: str
    tone: str = ""


class Heading(NamedTuple):
    text: str
    tone: str = ""
    """A verdict or an outcome, which gives it its colour."""


class Paragraph(NamedTuple):
    text: str


class Fact(NamedTuple):
    label: str
    text: str
    is_quoted: bool = False
    """It holds an agent's or a user's words."""


class Facts(NamedTuple):
    rows: list[Fact]


class Table(NamedTuple):
    head: list[str]
    rows: list[list[str]]
    text_columns: tuple[int, ...] = (0,)
    """The others hold figures."""


Block = Title | Heading | Paragraph | Facts | Table
NONE = "-"


def percent(share: float | None) -> str:
    """Only all is 100%, and only none is 0%."""
    if share is None:
        return NONE
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return NONE
    return f"{seconds * 1000:.0f}ms" if abs(seconds) < 0.9995 else f"{seconds:.1f}s"


def figure(value: float | None, digits: int = 2) -> str:
    return NONE if value is None else f"{value:,.{digits}f}"


def listed(names: list[str], most: int = 4) -> str:
    shown = [*names[:most], *([f"{len(names) - most} more"] if len(names) > most else [])]
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))
