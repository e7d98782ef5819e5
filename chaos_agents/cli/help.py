"""Lists the commands in --help by job."""

from typing import Any

from typer.core import TyperGroup

JOBS = {
    "Find a failure and prove the fix": ("demo", "explore", "verify"),
    "Write and run a campaign": ("init", "faults", "validate", "run"),
    "Understand a run": ("report", "trace", "replay", "check"),
    "Gate changes in CI": ("accept", "compare", "export"),
    "Steer a campaign in a cluster": (
        "doctor",
        "watch",
        "fetch",
        "pause",
        "resume",
        "approve",
        "stop",
        "again",
        "halt",
    ),
    "Run one part by itself": ("model", "shim", "mcp-stdio"),
}
_WHOLE_SENTENCE = 200


class CommandsByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for job, names in JOBS.items():
            with formatter.section(job):
                formatter.write_dl(
                    [
                        (name.ljust(width), self.commands[name].get_short_help_str(_WHOLE_SENTENCE))
                        for name in names
                    ]
                )
