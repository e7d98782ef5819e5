"""The workflow that users copy: its own commands, on real processes."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.local.conftest import doubler_agents
from tests.support.campaigns import ROOT, campaign, chaos_agents, write

WORKFLOW = yaml.safe_load((ROOT / "examples/ci/chaos.yaml").read_text())


@pytest.mark.system
def test_it_passes_on_accepted_findings_and_writes_the_summary(tmp_path):
    files = WORKFLOW["env"]
    faults = [{"match": {"route": "tool"}, "inject": {"corrupt": {"numbers": {}}}}]
    write(tmp_path / files["CAMPAIGN"], campaign(steps=[{"name": "garbled", "tasks": 4, "faults": faults}]))
    write(tmp_path / files["AGENTS"], doubler_agents())
    write(
        tmp_path / files["ACCEPTED"], {"apiVersion": "chaosagents.dev/v1alpha1", "kind": "AcceptedFindings"}
    )
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | files | {"GITHUB_STEP_SUMMARY": "summary.md", "PATH": path}
    _install, run, summarise = (each["run"] for each in WORKFLOW["jobs"]["chaos"]["steps"] if "run" in each)

    def exit_code(script):
        return subprocess.run(["bash", "-e", "-c", script], cwd=tmp_path, env=env).returncode

    assert exit_code(run) == 1
    assert (
        chaos_agents("accept", "chaos-run", "--reason", "It trusts its tool.", cwd=tmp_path).returncode == 0
    )
    assert (exit_code(run), exit_code(summarise)) == (0, 0)
    summary = (tmp_path / "summary.md").read_text()
    assert "0 new, 1 accepted" in summary and "It trusts its tool." in summary
