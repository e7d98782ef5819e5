"""Plants seeded secrets in every place that a run meets, and searches all that it writes or prints."""

import base64
import json
import os
import random
import re
import string
from pathlib import Path
from urllib.parse import quote

import pytest

from tests.support.campaigns import Run, campaign, chaos_agents, write

AGENT = ["$(python)", str(Path(__file__).with_name("careless.py"))]
TOKENS = ["header", "cookie", "cookie of the agent", "cookie of the tool", "task's header", "task's query"]
TOKENS += ["headersFrom", "saved", "issued", "issued, never used", "flag", ".env", "config file of its own"]
PASSWORDS = ["variable", "url", "json config", "yaml config", "task's body", "case", "case of another name"]
PASSWORDS += ["form", "query", "json", "basic"]


def plant(seed):
    """Gives each place's secret, and the part of it that no encoding but base64 changes."""
    draw = random.Random(seed)

    def core(length):
        return "Q" + "".join(draw.choices(string.ascii_letters + string.digits, k=length - 2)) + "7"

    cores = {place: core(draw.choice([6, 7, 12, 40])) for place in (*TOKENS, *PASSWORDS)}
    cores |= {"path of a base URL": core(24), "free text": core(40)}
    secrets = cores | {"free text": f"sk-proj-{cores['free text']}"}
    for place in PASSWORDS:
        secrets[place] += "".join(draw.choices("+/=@:&<!é", k=draw.choice([0, 3]))) + draw.choice(["", "x"])
    return secrets, cores


def write_files(folder, secrets, bodies):
    (folder / "planted.txt").write_text(json.dumps(secrets))
    (folder / ".env").write_text(f"SEARCH_API_KEY={secrets['.env']}\n")
    (folder / "config").mkdir()
    (folder / "config/a.json").write_text(json.dumps({"db": {"password": secrets["json config"]}, "n": 1}))
    (folder / "config/b.yaml").write_text(f"db:\n  password: {secrets['yaml config']}\n")
    (folder / "config/api-key").write_text(secrets["config file of its own"] + "\n")
    request = {
        "path": "/ask?api_key=" + secrets["task's query"],
        "headers": {"X-Api-Key": secrets["task's header"], "X-Auth-Token": "$(pass)"},
        "json": {"client_secret": secrets["task's body"], "note": "$(password)", "passphrase": "$(words)"},
    }
    task = {
        "name": "ask",
        "before": [{"request": {"path": "/login", "method": "POST"}, "save": {"pass": {"at": "$.pass"}}}],
        "request": request,
        "reply": {"answerAt": "$.answer"},
        "expect": [{"contains": "sold"}],
        "cases": [{"password": secrets["case"], "words": secrets["case of another name"]}],
    }
    streamed = {
        "name": "stream",
        "request": request | {"path": "/stream"},
        "reply": {"answerAt": "$.answer", "stream": {"read": "joined"}},
    }
    fault = {"match": {"route": "tool", "path": "*/sales"}, "inject": {"httpError": {"status": 503}}}
    written = campaign(
        load={"tasks": [task, task | streamed], "headersFrom": [{"name": "X-Entry", "env": "ENTRY"}]},
        steps=[{"name": "outage", "tasks": 8, "faults": [fault]}],
        routes=[{"match": {"route": "tool"}, "replay": {}}],
        record={"bodies": bodies},
    )
    agent = {
        "name": "agent",
        "labels": {"app": "doubler"},
        "command": [*AGENT, "--api-key", secrets["flag"]],
        "env": {
            "TOOL_URL": f"$(services.tool)/{secrets['path of a base URL']}",
            "DB_PASSWORD": secrets["variable"],
            "DATABASE_URL": f"postgres://app:{quote(secrets['url'], safe='')}@db/app",
        },
        "shim": {"routes": {"tool": "TOOL_URL"}, "config": "config"},
    }
    processes = [agent, {"name": "tool", "command": AGENT}]
    agents = {"apiVersion": "chaosagents.dev/v1alpha1", "kind": "LocalAgents", "processes": processes}
    return write(folder / "c.yaml", written), "--local", write(folder / "l.yaml", agents)


def readings(text):
    """As it stands, with a stream's pieces or a terminal's lines joined, and with its base64 decoded."""
    pieces = re.findall(r'answer\\*": \\*"(.*?)\\*"\}', text)
    for each in (text, "".join(pieces), re.sub(r"\s+", "", text)):
        yield each
        for run in set(re.findall(r"[\w+/-]{8,}", each, re.ASCII)):
            for rest in (run[shift:] for shift in range(4)):
                yield base64.urlsafe_b64decode(rest + "A" * (-len(rest) % 4)).decode("latin-1")


@pytest.mark.system
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 9))])
def test_no_planted_secret_reaches_any_output(tmp_path, seed):
    secrets, cores = plant(seed)
    files = write_files(tmp_path, secrets, ["all", "findings", "none"][seed % 3])
    done = Run.of(tmp_path / "out", "run", *files, env=os.environ | {"ENTRY": secrets["headersFrom"]})
    assert done.failures() == {("answers", "outage")}, done.output

    outputs = {path.name: path.read_text() for path in done.folder.rglob("*") if path.is_file()}
    assert {"history.jsonl", "report.html", "junit.xml", "recording.jsonl", "agent-1.log"} <= outputs.keys()
    outputs["terminal"] = done.output
    for verb, *more in (["check"], ["export"], ["export", "--as", "otlp"], ["trace", "5"]):
        printed = chaos_agents(verb, done.folder, *more)
        assert printed.returncode == (verb == "check"), printed.stderr
        outputs[" ".join([verb, *more])] = printed.stdout + printed.stderr
    assert "[redacted_" in outputs["result.json"]
    for name, text in outputs.items():
        readable = "\n".join(readings(text))
        assert not [place for place, core in cores.items() if core in readable], name


def test_the_search_for_leaks_finds_every_encoding(tmp_path, monkeypatch):
    secrets, cores = plant(0)
    (tmp_path / "planted.txt").write_text(json.dumps(secrets))
    monkeypatch.chdir(tmp_path)
    from tests.secrets.careless import ENCODINGS

    for encode in ENCODINGS:
        readable = "\n".join(readings(" ".join(map(encode, secrets.values()))))
        assert all(core in readable for core in cores.values())
