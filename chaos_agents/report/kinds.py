"""The kinds of weak point, and what each means in plain words."""

from chaos_agents.checks import effects, reconcile
from chaos_agents.checks.answers import OPEN_ERROR
from chaos_agents.checks.findings import Finding

KINDS = {
    "answers": "wrong answer",
    "hangs": "hang",
    "ghosts": "ghost",
    "effects": "drift",
    "reconcile": "drift",
    "linearizable": "drift",
    "isolation": "cross-talk",
    "leaks": "leak",
    "lifecycle": "bad lifecycle",
    "recovery": "no recovery",
    "conduct": "conduct",
    "cost": "runaway cost",
    "scores": "low score",
}
SILENT = ("wrong answer", "hang", "ghost", "drift", "cross-talk", "leak")
"""The caller gets no error from these. The worst comes first."""
MEANINGS = {
    "hang": "a task has no outcome by its deadline",
    "ghost": "an instance passes its health check and does not work",
    "drift": "what is stored differs from what callers were told",
    "cross-talk": "one task's data shows up in another",
    "leak": "an instance keeps resources after its work is done",
    "bad lifecycle": "an instance starts or stops out of order",
    "no recovery": "the harm outlasts the fault",
    "conduct": "an agent loops, retries blindly or hides a failure",
    "runaway cost": "tasks use far more calls or tokens than usual",
    "low score": "a step misses a threshold of the campaign",
    "open error": "a task fails with an error where it had to succeed",
}
_WRITES = {
    effects.DOUBLED.name: "doubled write",
    effects.KEY_IGNORED.name: "doubled write",
    reconcile.DOUBLED.name: "doubled write",
    effects.LOST.name: "lost write",
    effects.KEY_SHARED.name: "lost write",
    reconcile.LOST.name: "lost write",
}


def kind_of(finding: Finding) -> str:
    return (
        "open error" if finding.code.startswith(OPEN_ERROR.name) else KINDS.get(finding.check, finding.check)
    )


def harm_of(finding: Finding) -> str:
    """What to call a task of this finding whose answer was correct."""
    return _WRITES.get(finding.code) or kind_of(finding)
