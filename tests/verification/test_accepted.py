"""Accepted findings: accept writes them, and a run with --accepted fails only on others."""

import json
import shutil

import pytest
import yaml

from chaos_agents.base.errors import BadInput
from tests.report.test_commands import command
from tests.report.test_stored import STORED
from tests.support.campaigns import write
from tests.support.simulation import Agent, fault, step

HEAD = "apiVersion: chaosagents.dev/v1alpha1\nkind: AcceptedFindings\n"
STEPS = step("one"), step("two", fault("drop"))


def harmed(**by_step):
    return Agent(behave=lambda visit: by_step.get(visit.step) if visit.is_touched else None)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "accepted.yaml"


@pytest.fixture
def known(run, file):
    """A run that fails in the step `one`, which the file accepts."""
    failed = run(harmed(one="wrong"), *STEPS)
    assert command("accept", failed, "--reason", "upstream bug", "--accepted", file).exit_code == 0
    return failed


def test_only_new_findings_fail(known, file, on_simulated_stage):
    entry = {"code": "answers.wrong", "step": "one", "reason": "upstream bug"}
    assert yaml.safe_load(file.read_text())["findings"] == [entry]
    for agent, code, words in (
        (harmed(one="wrong"), 0, "ACCEPTED answers.wrong in one: upstream bug"),
        (harmed(one="wrong", two="wrong"), 1, "NEW answers.wrong in two"),
        (harmed(one="hang"), 1, "NEW hangs.noOutcome in one"),
        (harmed(), 0, "NO LONGER SEEN answers.wrong in one"),
        (Agent(calls=lambda _: 0), 3, "NOT TESTED answers.wrong in one"),
    ):
        options = on_simulated_stage(agent)
        done = command("run", known / "campaign.yaml", *options, "--accepted", file)
        assert done.exit_code == code and words in done.stdout, done.stdout
        assert ("<failure" in (options[-1] / "junit.xml").read_text()) == (code == 1)


def test_the_other_commands_take_the_file(known, file, on_simulated_stage):
    assert [command("check", known, *more).exit_code for more in ((), ("--accepted", file))] == [1, 0]
    shown = command("report", known, "--markdown", "--accepted", file).stdout
    assert shown.startswith("## test, less its accepted findings: pass") and "upstream bug" in shown
    assert "<failure" not in (known / "junit.xml").read_text()
    assert json.loads((known / "result.json").read_text())["verdict"] == "fail"
    assert "1 accepted finding" in command("validate", file).stdout
    with pytest.raises(BadInput, match="nothing to verify"):
        command("verify", known, *on_simulated_stage(Agent()), "--accepted", file)


def test_accept_adds_only_what_is_new_and_keeps_the_file_as_it_was_written(run, file):
    failed = run(harmed(one="wrong", two="hang"), *STEPS)
    own = f"# Ours.\n{HEAD}findings:\n  - {{code: answers.wrong, reason: old}}  # Any step."
    for encoding, keeps_comments in (("utf-8", True), ("utf-8-sig", True), ("utf-16", False)):
        file.write_text(own, encoding=encoding, newline="\r\n")
        for _ in range(2):
            command("accept", failed, "--reason", "yes: # no\nmore", "--accepted", file)
        entries = yaml.safe_load(file.read_bytes())["findings"]
        assert [each["reason"] for each in entries] == ["old", "yes: # no\nmore"]
        assert (b"# Any step." in file.read_bytes()) == keeps_comments
        assert command("check", failed, "--accepted", file).exit_code == 0


def test_a_search_is_accepted_by_its_cause(tmp_path, file):
    folder = shutil.copytree(STORED / "format-2", tmp_path / "search")
    history = (folder / "history.jsonl").read_text()

    def caused_by(*fault):
        causes = f'"causes":{json.dumps({"answers": [fault]})},"shown":'
        (folder / "history.jsonl").write_text(history.replace('"shown":', causes))
        return folder

    command("accept", caused_by("agent", "tool", "failure"), "--reason", "known", "--accepted", file)
    faults = [{"agent": "agent", "route": "tool", "family": "failure"}]
    assert yaml.safe_load(file.read_text())["findings"] == [
        {"code": "answers.wrong", "faults": faults, "reason": "known"}
    ]
    causes = (("agent", "tool", "failure"), ("agent", "tool", "bad data"), ("agent", "llm", "failure"))
    assert [command("check", caused_by(*each), "--accepted", file).exit_code for each in causes] == [0, 1, 1]


def test_a_search_that_stopped_at_an_accepted_finding_earns_no_pass(tmp_path, file):
    folder = shutil.copytree(STORED / "format-2", tmp_path / "search")
    history = folder / "history.jsonl"
    history.write_text(history.read_text().replace('"ending":', '"endedAtFinding":true,"ending":'))
    command("accept", folder, "--reason", "known", "--accepted", file)
    done = command("check", folder, "--accepted", file)
    assert done.exit_code == 3 and "new ones may be left" in done.stdout


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"code": "answers.wrong"}, r"findings\[0\].reason is missing"),
        ({"code": "answers.wrong", "reason": " "}, "say why"),
        ({"code": "answer.wrong", "reason": "x"}, "did you mean answers"),
        ({"code": "answers", "reason": "x"}, "whole code"),
        ({"code": "answers.wrong", "reason": "x", "steps": "one"}, "did you mean step"),
    ],
)
def test_a_mistake_in_the_file_is_named_before_any_run(file, entry, words):
    write(file, yaml.safe_load(HEAD) | {"findings": [entry]})
    with pytest.raises(BadInput, match=words):
        command("run", "no-campaign.yaml", "--accepted", file)
