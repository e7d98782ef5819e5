"""What `run`, `explore` and `check` print."""

import re
import shutil

import pytest

from chaos_agents.cli.output import complain, live_progress, say
from chaos_agents.engine.progress import Progress, ProgressLog
from chaos_agents.history import events as e
from chaos_agents.report import folder as folders
from chaos_agents.spec.status import ActiveFault
from tests.report.test_commands import command
from tests.report.test_stored import STORED
from tests.support.histories import History, on_calls
from tests.support.reports import Chain, outage, store

DOWN = {"status": 503, "fault": "boom"}
# GitHub's two forms, Azure's and TeamCity's.
COMMANDS = (
    "41\n::error::a\n   ::stop-commands::b\r::warning::c ##[error]d ##vso[task.complete]e ##teamcity[f]"
)
OBEYED = re.compile(r"^\s*::|##\w*\[", re.MULTILINE)


def printed(history, folder):
    return command("check", store(history, folder)).stdout


def test_a_failure_is_told_once_with_its_cause_its_fix_and_the_next_command(tmp_path):
    lines = printed(outage(), tmp_path / "my run").splitlines()
    assert lines[:8] == [
        "step      verdict  correct  wrong  error  hang  faults fired",
        "baseline  pass           3      0      0     0",
        "outage    fail           6      4      0     0  boom 4",
        "",
        "FAIL answers in outage: 4 of 4 touched tasks got a wrong answer that was presented as a success.",
        "  cause  boom at back → db, POST /rows/3: it got 503, where healthy runs get 200",
        "  task   3: 41 (expected number 42, but the answer states another number)",
        "  fix    back: Retry a few times, then fail openly. Never let the model fill the gap.",
    ]
    # The note that success was claimed is about the same tasks.
    assert lines[8] == "" and "1 note from conduct in the report" in lines[9]
    assert lines[-1] == f"Prove a fix: chaos-agents verify '{tmp_path}/my run' --local AGENTS"


def test_a_long_answer_is_quoted_with_its_result(tmp_path):
    text = printed(outage(f"I looked it up. {'It took a while. ' * 100}The answer is 41."), tmp_path)
    assert re.search(r": I looked it up.*….*The answer is 41\. \(expected", text)


def test_a_pass_is_the_table_and_the_verdict(tmp_path):
    history = Chain().step("outage", on_calls())
    history.ask("error", db=DOWN)
    *_, blank, verdict, report = lines = printed(history, tmp_path).splitlines()
    assert (len(lines), blank, verdict[:13], report[:7]) == (6, "", "Verdict: PASS", "Report:")


@pytest.mark.parametrize(("until", "is_named"), [(1000, True), (-900, False)])
def test_a_cause_outside_the_agents_is_named_where_it_left_tasks_ungraded(tmp_path, until, is_named):
    history = Chain().step("outage", on_calls())
    history.add(e.Disturbance(-1000, "outage", "a rollout"))
    history.add(e.DisturbanceEnded(until, "a rollout"))
    history.ask("hang", db=DOWN)
    assert ("NOTE run in outage: A cause outside" in printed(history, tmp_path)) == is_named


def test_many_findings_fit_40_lines_with_the_worst_first_and_each_check_told(tmp_path):
    history = Chain().step("stuck", on_calls())
    history.ask("hang", db=DOWN)
    for number in range(1, 15):
        history.step(f"s{number}", on_calls())
        for index in range(14):
            history.ask("wrong" if index < number else "error", db=DOWN)
    text = printed(history, tmp_path)
    steps = re.findall(r"^FAIL \w+ in (\w+)", text, re.MULTILINE)
    assert (steps[:2], steps[-1]) == (["s14", "s13"], "stuck")
    assert "and 7 more in the report" in text and "Give each call a timeout" in text
    assert len(text.splitlines()) <= 40


def test_a_search_tells_each_finding_once(tmp_path):
    text = command("check", shutil.copytree(STORED / "format-2", tmp_path / "run")).stdout
    assert text.count("a wrong answer") == 1 and "finding-1.yaml" in text and "FAIL answers" not in text


def test_failures_are_told_when_the_analysis_has_crashed(tmp_path, monkeypatch):
    store(outage(), tmp_path)
    monkeypatch.setattr(folders, "explain", lambda *_: 1 / 0)
    assert "FAIL answers in outage" in command("check", tmp_path).stdout


@pytest.mark.parametrize(
    ("user_agent", "outcome", "said", "unsaid"),
    [
        ("python-httpx/0.28.1", "wrong", ["raise_for_status()", "kit.tool"], []),
        ("AsyncOpenAI/Python 2.8.0", "hang", ["`timeout=`", "kit.Hardened"], []),
        ("node", "wrong", ["response.ok"], ["kit."]),
        ("ai/5.0.9 ai-sdk/provider-utils/3.0.1 runtime/node.js/22", "hang", ["abortSignal"], ["kit."]),
        ("Go-http-client/1.1", "wrong", ["Retry a few times"], ["kit.", "Here,"]),
    ],
)
def test_a_remedy_fits_the_client_of_the_agent_to_fix(tmp_path, user_agent, outcome, said, unsaid):
    history = Chain().step("outage", on_calls())
    history.ask(outcome, llm={"user_agent": "OpenAI/Python 2.8.0"}, db=DOWN | {"user_agent": user_agent})
    text = printed(history, tmp_path)
    assert [words for words in (*said, *unsaid) if words in text] == said


def test_a_finding_about_the_whole_run_names_the_only_agent_and_its_kit(tmp_path):
    history = History(reconcile={"rules": [{"name": "count", "path": "/count", "counter": "$.count"}]})
    history.add(e.StateRead("count", "before", 200, '{"count": 0}'))
    history.step().call(history.task(), user_agent="python-httpx/0.28.1")
    history.add(e.StateRead("count", "after", 200, '{"count": 9}'))
    assert re.search(r"fix +agent: .*kit.Versions", printed(history, tmp_path))


@pytest.mark.parametrize("arguments", [["check"], ["report"], ["report", "--markdown"], ["trace", 3]])
def test_piped_output_has_no_padding_and_no_command_for_a_runner(tmp_path, arguments):
    text = command(arguments[0], store(outage(COMMANDS), tmp_path), *arguments[1:]).stdout
    assert "stop-commands" in text and not OBEYED.search(text) and " \n" not in text


def test_messages_hold_no_command_for_a_runner(capsys):
    say(COMMANDS)
    complain(COMMANDS)
    for text in capsys.readouterr():
        assert "stop-commands" in text and not OBEYED.search(text)


def test_a_log_gets_a_line_every_30_seconds_and_each_thing_that_the_run_waits_for():
    now = 0
    log, logged = ProgressLog(lambda: now), []
    for now in range(100):
        note = "Paused." if 40 <= now < 80 else ""
        logged += [now] if log.is_due(Progress(f"trial-{now}", "load", 1, {}, {}, 0, note=note)) else []
    assert logged == [30, 40, 80]
    watched = ProgressLog(lambda: 0, every_step=True)
    updates = [("a", "arm"), ("a", "load"), ("a", "load"), ("a", "settle"), ("b", "load")]
    assert [watched.is_due(Progress(*each, 1, {}, {}, 0)) for each in updates] == [0, 1, 0, 0, 1]


def test_a_search_says_at_once_that_it_has_a_finding(capsys):
    holding = [ActiveFault(name="hang-1", kind="hang", instances=1, fired=0)]
    with live_progress() as show:
        for found in (0, 1, 1):
            show(Progress("trial-4", "load", 6, {}, {}, 0, holding, found=found))
    assert capsys.readouterr().err == "1 finding so far; trial-4: load, 0 of 6 tasks; hang-1 on 1 instance\n"
