"""Seeded fuzzing of the parsers that we wrote. The slow suite runs many more rounds."""

import json
import random
import re
from itertools import pairwise

import pytest

from chaos_agents.base.errors import BadInput
from chaos_agents.base.substitution import fill_text, names_in
from chaos_agents.protocols import sse
from chaos_agents.report.folder import report_on, write_report
from tests.support.reports import outage, store

rounds = pytest.mark.parametrize("rounds", [1, pytest.param(30, marks=pytest.mark.slow)])
ODD_VALUES = (None, "", "x", -1, 0, 1e308, -1e308, 2**63, [], {}, [[]], True, "$[", "(")


def said(events):
    return [data for event in events if (data := sse.data_of(event))]


@rounds
def test_an_event_stream_says_the_same_however_it_is_cut(rounds):
    draws = random.Random(rounds)
    pieces = [b"data: a", b"data:", b"event: e", b": ping", b"\n", b"\n", b"\r", b"\r\n", b"\xff", b" "]
    for _ in range(2000 * rounds):
        stream, splitter = b"".join(draws.choices(pieces, k=12)), sse.EventSplitter()
        cuts = [0, *sorted(draws.choices(range(len(stream)), k=4)), len(stream)]
        events = [event for a, b in pairwise(cuts) for event in splitter.feed(stream[a:b])]
        assert b"".join(events) + splitter.unfinished == stream
        assert said(events) == said(sse.EventSplitter().feed(stream)), (stream, cuts)


@rounds
def test_a_value_is_never_read_as_a_placeholder_and_any_text_can_be_escaped(rounds):
    draws = random.Random(rounds)
    for _ in range(2000 * rounds):
        text = "".join(draws.choices(["$", "(", ")", "$(", "a", "\\1", "\n", "é"], k=8))
        assert fill_text("$(a)", {"a": text}) == text
        assert fill_text(text.replace("$(", "$$("), {}) == text
        filled = fill_text(text, dict.fromkeys(names_in(text), "\0"))
        assert filled.count("\0") == len(names_in(text))


def spoil(lines, draws):
    at = draws.randrange(len(lines))
    match draws.randrange(5):
        case 0:
            del lines[at]
        case 1:
            lines.insert(draws.randrange(len(lines)), lines[at])
        case 2:
            lines[at] = lines[at][: draws.randrange(len(lines[at]))] + draws.randbytes(2) + b"\n"
        case _:
            if scalars := list(re.finditer(rb'(?<=":)("[^"\\]*"|[-\d.e]+|true|false)', lines[at])):
                found, odd = draws.choice(scalars), json.dumps(draws.choice(ODD_VALUES)).encode()
                lines[at] = lines[at][: found.start()] + odd + lines[at][found.end() :]


@rounds
def test_a_damaged_history_gets_a_verdict_and_a_report_or_a_clear_refusal(tmp_path, rounds):
    history = store(outage(wrong=1, correct=1, healthy=2), tmp_path) / "history.jsonl"
    whole = history.read_bytes().splitlines(keepends=True)
    for seed in range(60 * rounds):
        draws, lines = random.Random(seed), list(whole)
        for _ in range(draws.randint(1, 3)):
            spoil(lines, draws)
        history.write_bytes(b"".join(lines))
        try:
            write_report(tmp_path, report_on(tmp_path))
        except BadInput as refusal:
            assert "history.jsonl" in str(refusal)
        else:
            assert json.loads((tmp_path / "result.json").read_bytes())["verdict"]


def test_a_line_that_is_nested_without_end_is_damage(tmp_path):
    history = store(outage(wrong=0), tmp_path) / "history.jsonl"
    with history.open("ab") as lines:
        lines.write(b'{"type":"stepAdded","written":{"a":' + b"[" * 100_000 + b"\n")
    assert report_on(tmp_path).result.verdict == "inconclusive"
