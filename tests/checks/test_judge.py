"""The run's own verdict, and histories that are damaged."""

import pytest

from chaos_agents.base.errors import BadInput
from chaos_agents.checks.catalog import Checks
from chaos_agents.checks.hangs import Hangs
from chaos_agents.checks.judge import judge
from chaos_agents.evidence.record import Record
from chaos_agents.history import events as e
from chaos_agents.history.file import encode, read_history
from chaos_agents.report.terminal import render
from tests.support.campaigns import ROOT
from tests.support.histories import History, on_calls, on_instance

EFFECTS = {"rules": [{"name": "book", "match": {}}]}


def sound(**checks):
    history = History(baseline=(), **checks)
    history.call(history.task(), effects={"book": ""})
    history.step("s", on_calls())
    history.call(history.task(), fault="boom", effects={"book": ""})
    return history


def messages(result):
    return " ".join(finding.message for finding in result.findings)


def test_fail_outranks_inconclusive_which_outranks_pass():
    assert sound().result().verdict == "pass"
    history = sound().step("idle", on_calls())
    assert history.result().verdict == "inconclusive"
    history.step("bad").task("wrong")
    result = history.result()
    assert [step.verdict for step in result.steps] == ["pass", "pass", "inconclusive", "fail"]
    assert (result.verdict, result.findings[0].step) == ("fail", "bad")


def test_with_a_broken_baseline_nothing_is_blamed_on_a_fault():
    history = History(baseline=("correct", "error")).step()
    history.task("hang")
    assert (history.result().verdict, history.verdict("hangs")) == ("inconclusive", "skipped")


@pytest.mark.parametrize(
    ("happens", "cause"),
    [
        (lambda h: h.add(e.Obstacle(0, "s", "The load died.")), "The load died."),
        (lambda h: h.task(lag=1.0), "could not keep its schedule"),
        (lambda h: h.task(None), "Not all tasks were recorded"),
        (lambda h: h.add(e.ShimLost("agent-1", "agent-1", "s", "it crashed")), "was lost (it crashed)"),
        (lambda h: h.join("agent-2", missed_calls=1), "served calls before it was reached"),
    ],
)
def test_a_pass_is_earned(happens, cause):
    history = sound()
    happens(history)
    assert history.result().verdict == "inconclusive"
    assert cause in messages(history.result())


def test_a_crashed_check_is_inconclusive_and_the_others_still_judge(monkeypatch):
    monkeypatch.setattr(Hangs, "judge", lambda *_: 1 / 0)
    result = sound().result()
    assert (result.checks["hangs"], result.checks["answers"]) == ("inconclusive", "pass")


def test_a_check_that_was_asked_for_may_not_be_skipped():
    assert sound().verdict("linearizable") == "skipped"
    assert sound(linearizable={}).verdict("linearizable") == "inconclusive"


def test_a_check_with_notes_is_not_shown_as_a_plain_pass():
    history = History(("agent-1", "agent-2")).step("s", on_instance())
    history.act()
    history.act(changed=False, detail="it never read it", on="agent-2")
    *_, verdict = render(history.result())
    assert "1 note from fired in the report" in str(verdict)


def test_a_check_can_be_turned_off():
    history = sound(hangs={"enabled": False})
    history.task("hang")
    assert (history.result().verdict, history.verdict("hangs")) == ("pass", "skipped")


def test_a_call_may_be_recorded_before_its_task():
    *events, end = sound(effects=EFFECTS).events()
    events.sort(key=lambda event: isinstance(event, e.TaskSent | e.TaskEnded))
    assert judge(Record.of([*events, end])).verdict == "pass"


def judge_lines(tmp_path, lines):
    (tmp_path / "history.jsonl").write_bytes(b"".join(lines))
    return judge(Record.of(read_history(tmp_path / "history.jsonl")))


def test_a_sound_history_that_is_cut_damaged_or_short_of_a_line_neither_passes_nor_fails(tmp_path):
    lines = [encode(event) for event in sound(effects=EFFECTS).events()]
    assert judge_lines(tmp_path, lines).verdict == "pass"
    for index, line in list(enumerate(lines))[1:]:
        for broken in (
            lines[:index],
            [*lines[:index], line[:20] + b"\xff\n", *lines[index + 1 :]],
            [*lines[:index], *lines[index + 1 :]],
        ):
            result = judge_lines(tmp_path, broken)
            assert result.verdict == "inconclusive", (line, messages(result))
            assert "crashed" not in messages(result)


def test_a_damaged_line_hides_no_failure(tmp_path):
    history = sound()
    history.task("wrong")
    first, *rest = map(encode, history.events())
    assert judge_lines(tmp_path, [first, b"{\n", *rest]).verdict == "fail"


def test_half_a_surrogate_pair_can_be_stored():
    assert b'"a?"' in encode(e.TaskEnded(1, 0.1, body="a\ud83d"))


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"steps": ()}, "not the start of a history"), ({"checks": {"telepathy": {}}}, "checks.telepathy")],
)
def test_a_first_line_that_cannot_be_used_is_bad_input(tmp_path, change, cause):
    start = sound().events()[0]
    for field, value in change.items():
        setattr(start, field, value)
    with pytest.raises(BadInput, match=cause):
        judge_lines(tmp_path, [encode(start)])


@pytest.mark.parametrize("name", Checks.field_names())
def test_every_check_has_its_section_in_the_manual(name):
    assert f"\n### `{name}`\n" in (ROOT / "docs/checks.md").read_text()
