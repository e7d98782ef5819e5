"""report, trace and the export of traces, on stored runs."""

import base64
import json
import random
import re

import pytest
from google.protobuf.json_format import ParseDict
from markdown_it import MarkdownIt
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from typer.testing import CliRunner

from chaos_agents.base.errors import BadInput
from chaos_agents.cli.main import app
from chaos_agents.report.blocks import Fact, Facts, Heading, Paragraph, Table
from chaos_agents.report.markdown import markdown
from chaos_agents.report.text import printable
from tests.support.histories import NAMES
from tests.support.reports import HOSTILE, outage, store

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_report_explains_a_run_and_writes_the_same_files_again(tmp_path):
    store(outage(), tmp_path)
    files = {name: (tmp_path / name).read_bytes() for name in ("result.json", "report.html")}
    for name in files:
        (tmp_path / name).unlink()
    done = command("report", tmp_path)
    assert done.exit_code == 0 and {name: (tmp_path / name).read_bytes() for name in files} == files
    for words in (
        "Wrong answer in outage",
        "back → db",
        "4 of 4, 100%",
        "pass^5",
        "front/mail",
        "was undone",
    ):
        assert words in done.stdout


@pytest.mark.parametrize(
    "name", ["4", NAMES.id(4), NAMES.marker(4), NAMES.traceparent(4), NAMES.traceparent(4)[3:35]]
)
def test_trace_finds_a_task_by_any_of_its_names(tmp_path, name):
    shown = command("trace", store(outage(), tmp_path), name).stdout
    assert "Task 4 in outage: wrong" in shown and "back → db: POST /rows/4 (first to differ)" in shown


@pytest.mark.parametrize("name", ["99", "four", "²", "", "9" * 5000], ids=range(5))
def test_trace_says_which_tasks_there_are(tmp_path, name):
    with pytest.raises(BadInput, match="its tasks are 0 to 12"):
        command("trace", store(outage(), tmp_path), name)


@pytest.mark.parametrize("arguments", [["report"], ["trace", 3], ["check"]])
def test_an_agents_words_cannot_drive_the_terminal(tmp_path, arguments):
    answer = f"\x1b[2J \x07 \u202e [red]x[/red] {HOSTILE}"  # The middle of a long one is cut.
    shown = command(arguments[0], store(outage(answer), tmp_path), *arguments[1:]).stdout
    assert not re.search("[\x1b\x07\u202e]", shown) and r"\x1b[2J" in shown and "[red]x[/red]" in shown


def inline(text):
    return [child for token in GITHUB.parse(text) for child in token.children or ()]


@pytest.mark.parametrize("arguments", [["report"], ["trace", 3]])
def test_an_agents_words_stay_text_in_markdown(tmp_path, arguments):
    shown = command(arguments[0], store(outage(HOSTILE), tmp_path), *arguments[1:], "--markdown").stdout
    tokens = inline(shown)
    assert {token.type for token in tokens} == {"text", "code_inline", "strong_open", "strong_close"}
    assert " ".join(printable(HOSTILE).split()) in [t.content for t in tokens if t.type == "code_inline"]
    assert not [t for t in tokens if t.type == "text" and re.search("@someone|http:", t.content)]


def test_any_text_comes_through_markdown_as_itself():
    chance = random.Random(0)
    pieces = [*"`*_[]()<>|~&#!\\-+=1. a@", "http://a", "&lt;", "12. ", "```"]
    for _ in range(300):
        text = " ".join(("x" + "".join(chance.choices(pieces, k=6)))[chance.randrange(2) :].split()) or "x"
        for block in (Paragraph(text), Heading(text), Facts([Fact("k", text, True)]), Table(["k"], [[text]])):
            shown = "".join(token.content for token in inline(markdown([block])))
            assert shown.removeprefix("k: ").removeprefix("k") == text, markdown([block])


def test_markdown_fits_a_comment():
    assert len(markdown([Paragraph("word " * 200)] * 500)) < 65_536


def test_traces_are_valid_otlp_in_the_tree_of_the_calls(tmp_path):
    (line,) = command("export", store(outage("secret"), tmp_path), "--as", "otlp").stdout.splitlines()
    assert "secret" not in line

    # OTLP writes ids in hex, where protobuf's own JSON has base64.
    def as_base64(found):
        return f'{found[1]}"{base64.b64encode(bytes.fromhex(found[2])).decode()}"'

    request = ParseDict(json.loads(re.sub(r'(Id":)"(\w+)"', as_base64, line)), ExportTraceServiceRequest())
    _, trace, root, _ = NAMES.traceparent(3).split("-")
    spans = {
        span.span_id: (each.resource.attributes[0].value.string_value, span)
        for each in request.resource_spans
        for span in each.scope_spans[0].spans
        if span.trace_id.hex() == trace
    }
    service, span = next(pair for pair in spans.values() if pair[1].name == "POST /rows/*")
    assert span.status.code == 2 and span.end_time_unix_nano - span.start_time_unix_nano == 5_000_000
    path = [service]
    while span.parent_span_id:
        service, span = spans[span.parent_span_id]
        path.append(service)
    assert path == ["back", "back", "front", "front", "chaos-agents-load"] and span.span_id.hex() == root
    assert len(spans) == 7
