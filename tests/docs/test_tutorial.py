"""The tutorial, word for word: its commands exit and print as it says, after its edits."""

import re
import shlex
import shutil

import pytest

from tests.support.campaigns import ROOT, chaos_agents


@pytest.mark.slow
def test_the_tutorial(tmp_path):
    home, printed = shutil.copytree(ROOT / "examples/tutorial", tmp_path / "tutorial"), ""
    _install, *blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    for language, text in blocks:
        lines = text.splitlines()
        if language == "diff":
            old, new = ("".join(f"{line[1:]}\n" for line in lines if line[0] == sign) for sign in "-+")
            source = (home / "agent.py").read_text()
            assert old in source
            (home / "agent.py").write_text(source.replace(old, new))
        for line in lines if language == "sh" else ():
            done = chaos_agents(*shlex.split(line, comments=True)[1:], cwd=home)
            assert done.returncode == line.endswith("# exits 1"), done.stdout + done.stderr
            printed = done.stdout
        for line in lines if language == "text" else ():
            assert line in printed
