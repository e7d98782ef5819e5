import re

import typer.main

from chaos_agents.cli.main import app
from tests.report.test_commands import command


def test_help_lists_each_command_once_under_a_job_with_its_whole_first_sentence():
    shown = command("--help").stdout
    listed = re.findall(r"^  ([a-z][\w-]*)  ", shown, re.MULTILINE)
    assert sorted(listed) == sorted(typer.main.get_command(app).commands)
    assert (
        "Find a failure and prove the fix:\n  demo" in shown and "...\n" not in shown.partition("Options")[2]
    )
