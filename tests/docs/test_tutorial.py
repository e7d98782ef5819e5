"""The tutorial, word for word: its commands exit and print as it says, after its edits."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from aiohttp.test_utils import unused_port

from tests.support.campaigns import ROOT

SMOKE = "chaos-agents run agent-campaign.yaml --local agent-local.yaml --smoke"


def blocks(page):
    text = (ROOT / page).read_text().partition("## A campaign")[0].replace("\\\n", "")
    found = re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL)
    return [(language, text.splitlines()) for language, text in found if "make install" not in text]


def lines_of(page, language):
    return [line for kind, lines in blocks(page) if kind == language for line in lines]


@pytest.mark.parametrize("page", ["README.md", "docs/your-agent.md"])
def test_the_other_first_pages_show_only_commands_that_are_run_below(page):
    assert set() < set(lines_of(page, "sh")) <= {*lines_of("docs/tutorial.md", "sh"), SMOKE}


@pytest.mark.slow
def test_the_tutorial(tmp_path):
    home, printed = shutil.copytree(ROOT / "examples/tutorial", tmp_path / "tutorial"), []
    env = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}", "PYTHONUTF8": "1"}
    ports = {"8000": str(unused_port()), "8001": str(unused_port())}
    with contextlib.ExitStack() as started:

        def run(line):
            line = re.sub("800[01]", lambda port: ports[port[0]], line)
            if line.startswith("export "):
                env.update([line.removeprefix("export ").split("=")])
            elif line.endswith("&"):
                tool = subprocess.Popen(["env", *line.split()[:-1]], cwd=home, env=env)
                started.callback(started.enter_context(tool).terminate)
            else:
                done = subprocess.run(["bash", "-c", line], cwd=home, env=env, capture_output=True, text=True)
                assert done.returncode == line.endswith("# exits 1"), done.stdout + done.stderr
                printed.append(done.stdout)

        for language, lines in blocks("docs/tutorial.md"):
            if language == "diff":
                old, new = ("".join(f"{line[1:]}\n" for line in lines if line[0] == sign) for sign in "-+")
                source = (home / "agent.py").read_text()
                assert source.count(old) == 1
                (home / "agent.py").write_text(source.replace(old, new))
            for line in lines if language == "sh" else ():
                run(line)
            for line in lines if language == "text" else ():
                assert line in printed[-1]
        run(SMOKE)
        run("chaos-agents accept found --reason known")
        run("chaos-agents check found --accepted accepted.yaml; test $? = 3  # It stopped at that finding.")
    assert [line for line in lines_of("README.md", "text") if line not in "".join(printed)] == []
