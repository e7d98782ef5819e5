"""Blocks as GitHub's Markdown. Agents' words go into code spans, where no link or mention is made of them."""

import re
from collections.abc import Iterable

from chaos_agents.report.blocks import Block, Facts, Heading, Paragraph, Title
from chaos_agents.report.text import one_line

# A comment on GitHub holds 65,536 characters.
_MOST_CHARACTERS = 60_000
_SPECIAL = re.compile(r"[\\`*_\[\]<>|~&$#!]|^[-+=]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)](?: |$))")
_WOULD_LINK = re.compile(r"(\S*(?:@|://|www\.|#\d)\S*)")


def markdown(blocks: Iterable[Block]) -> str:
    parts: list[str] = []
    room = _MOST_CHARACTERS
    for part in map(_lay_out, blocks):
        if (room := room - len(part) - 2) < 0:
            parts.append("This is cut short. The rest is in report.html.")
            break
        parts.append(part)
    return "\n\n".join(parts) + "\n"


def _lay_out(block: Block) -> str:
    match block:
        case Title():
            return f"{'##' if block.tone else '###'} {_plain(block.text)}"
        case Heading():
            return f"#### {_plain(block.text)}"
        case Paragraph():
            return _plain(block.text)
        case Facts():
            return "\n".join(
                f"- **{_plain(fact.label)}:** {(_quoted if fact.is_quoted else _plain)(fact.text)}"
                for fact in block.rows
            )
    rule = ["---" if index in block.text_columns else "--:" for index in range(len(block.head))]
    head, *rows = ([_plain(cell, bar=r"\|") for cell in row] for row in (block.head, *block.rows))
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *rows))


def _plain(text: str, bar: str = "|") -> str:
    pieces = _WOULD_LINK.split(one_line(text))
    # A bar ends a table's cell even inside a code span.
    escaped = "".join(
        _quoted(piece).replace("|", bar) if index % 2 else _SPECIAL.sub(r"\\\g<0>", piece)
        for index, piece in enumerate(pieces)
    )
    return _LIST_NUMBER.sub(r"\1\\\2", escaped)


def _quoted(text: str) -> str:
    text = one_line(text)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"{fence}{text}{fence}"
