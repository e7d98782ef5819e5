"""What the example with a Celery worker must show, on either stage."""

from tests.support.campaigns import ROOT

EXAMPLE = ROOT / "examples/celery-orders"
FAILURES = {
    "fragile": {
        ("effects", "job-delivered-twice"),
        ("effects", "commit-reply-lost"),
        ("hangs", "job-lost-on-its-way"),
    },
    "hardened": set(),
}


def check(run, version):
    assert (run.code, run.failures()) == (int(version == "fragile"), FAILURES[version]), run.output
    assert ("lost work" in run.output) == (version == "fragile"), run.output
    followed = {(call["route"], call["method"]) for call in run.events("call") if call.get("task") == 0}
    assert followed >= {("queue", "LPUSH"), ("queue", "BRPOP"), ("llm", "POST"), ("db", "COMMIT")}
