"""Small valid campaigns for tests to vary, and the real command to run them."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from chaos_agents.spec.yaml_text import write_document

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "chaos_agents"]
TASK = {
    "name": "double",
    "request": {"path": "/ask", "json": {"number": "$(given)", "reference": "$(task.marker)"}},
    "reply": {"answerAt": "$.answer"},
    "expect": [{"number": "$(doubled)"}],
    "cases": [{"given": 21, "doubled": 42}, {"given": 35, "doubled": 70}],
}


def campaign(*, task=None, load=None, defaults=False, **spec):
    """Unless `defaults` is set, it is quick: a short baseline, one wrong answer fails, and no last look."""
    if not defaults:
        spec = {"baseline": {"tasks": 4}, **spec}
        spec["checks"] = {"answers": {"compare": "exact"}, **spec.get("checks", {})}
        spec["recovery"] = {"watch": "0s", **spec.get("recovery", {})}
    return {
        "apiVersion": "chaosagents.dev/v1alpha1",
        "kind": "FaultCampaign",
        "metadata": {"name": "test"},
        "spec": {
            "target": {"selector": {"matchLabels": {"app": "doubler"}}, "service": {"name": "agent"}},
            "load": {"rate": 40, "deadline": "10s", "tasks": [TASK | (task or {})], **(load or {})},
            **spec,
        },
    }


def write(path, document):
    path.write_text(write_document(document))
    return path


def chaos_agents(*arguments, timeout=240, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=timeout, **options
    )


@dataclass
class Run:
    folder: Path
    code: int
    output: str

    @classmethod
    def of(cls, folder, *arguments, **options):
        finished = chaos_agents(*arguments, "--out", folder, **options)
        assert "Traceback" not in finished.stderr, finished.stderr
        assert "analysis crashed" not in finished.stdout, finished.stdout
        return cls(folder, finished.returncode, finished.stdout + finished.stderr)

    @property
    def result(self):
        return json.loads((self.folder / "result.json").read_text())

    def step(self, name):
        return next(step for step in self.result["steps"] if step["name"] == name)

    def events(self, kind):
        events = map(json.loads, (self.folder / "history.jsonl").read_text().splitlines())
        return [event for event in events if event["type"] == kind]

    def failures(self):
        return {(f["check"], f["step"]) for f in self.result["findings"] if f["verdict"] == "fail"}
