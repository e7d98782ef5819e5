"""Run folders as earlier releases wrote them. Add one for each new format, and never rewrite one."""

import json
import shutil
from pathlib import Path

import pytest

from chaos_agents.history.events import FORMAT
from tests.report.test_commands import command

STORED = Path(__file__).parent / "stored"


@pytest.fixture(params=range(1, FORMAT + 1))
def folder(request, tmp_path):
    return shutil.copytree(STORED / f"format-{request.param}", tmp_path / "run")


def test_it_is_judged_as_it_was(folder):
    before = json.loads((folder / "result.json").read_bytes())
    (folder / "result.json").unlink()
    assert "in 2 of 2 runs" in command("report", folder).stdout
    after = json.loads((folder / "result.json").read_bytes())
    assert (after["verdict"], after["explored"]) == ("fail", before["explored"])
    assert before["checks"].items() <= after["checks"].items()
    assert [step["tasks"] for step in after["steps"]] == [step["tasks"] for step in before["steps"]]


def test_the_other_commands_open_it(folder):
    wrong = json.loads((folder / "result.json").read_bytes())["findings"][0]["tasks"][0]
    assert "That is 100" in command("trace", folder, wrong).stdout
    for arguments in (("compare", folder, folder), *(("validate", file) for file in folder.glob("*.yaml"))):
        done = command(*arguments)
        assert done.exit_code == 0, done.output
    assert command("check", folder).exit_code == 1
