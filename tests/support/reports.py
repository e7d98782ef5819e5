"""Stored runs for the report's tests, from short histories."""

import json

from chaos_agents.history import events as e
from chaos_agents.history.file import HISTORY, encode
from chaos_agents.report.folder import close_run, report_on
from tests.support.histories import History, on_calls, on_instance

FRONT, BACK = "front-1", "back-1"
HOSTILE = (
    '=cmd|"/c calc"!A1 </template></script><img src=x onerror=alert(1)><script>alert(2)</script>'
    " \x1b[2J\x1b]0;title\x07 [red]x[/red] [link](http://a.invalid) @someone"
    " `` ` \u202e\n# heading | {{ 7*7 }}"
)


def store(history, folder, bodies="findings"):
    start, *rest = history.events()
    start.bodies = bodies
    folder.mkdir(exist_ok=True)
    (folder / HISTORY).write_bytes(b"".join(map(encode, (start, *rest))))
    assert not close_run(folder).unexplained
    return folder


def analysed(history, folder):
    return report_on(store(history, folder)).result.analysis


def struck(name, before="", after="", request=False):
    edits = (e.Edit(before, after),) if before else ()
    return (e.FaultMark(name, applied=True, changed=True, altered_request=request, edits=edits),)


def chat(prompt, reply):
    return {
        "protocol": "openai-chat",
        "path": "/v1/chat/completions",
        "request": json.dumps({"model": "m", "messages": [{"role": "user", "content": prompt}]}),
        "response": json.dumps({"choices": [{"message": {"role": "assistant", "content": reply}}]}),
        "input_tokens": 90,
        "output_tokens": 10,
    }


class Chain(History):
    """The front agent asks its model and then the back agent, which asks a database and writes an audit."""

    def __init__(self, healthy=3, **checks):
        super().__init__(instances=(), baseline=(), **checks)
        self.join(FRONT, routes=("llm", "peer", "mail"), images=("shop/front:1",))
        self.join(BACK, routes=("db", "audit"))
        for _ in range(healthy):
            self.ask()

    def ask(self, outcome="correct", answer=None, case=0, **changes):
        """Each further keyword changes a hop: None leaves it out, and a list makes it once for each item."""
        task = self.task(outcome, answer=answer, case=case)
        hops = {
            "entry": (FRONT, 0, 90, {"route": "inbound", "entry": True}),
            "llm": (FRONT, 5, 5, {"route": "llm", **chat("Twice 21?", "I will ask.")}),
            "peer": (FRONT, 20, 60, {"route": "peer"}),
            "arrival": (BACK, 22, 55, {"route": "inbound"}),
            "db": (BACK, 30, 5, {"route": "db", "path": f"/rows/{task}"}),
            "mail": (BACK, 50, 5, {"route": "mail"}),
            "audit": (BACK, 60, 5, {"route": "audit", "response": f"entry {task}"}),
        }
        for name, (instance, start, lasts, fields) in hops.items():
            change = changes.get(name, None if name == "mail" else {})
            for turn, own in enumerate(change if isinstance(change, list) else [change]):
                if own is not None:
                    timing = {"at": task + (start + 6 * turn) / 1000, "seconds": lasts / 1000}
                    self.call(
                        task, on=instance, **{"request": "21", "response": "42"} | timing | fields | own
                    )
        return task


def outage(answer="41", wrong=4, correct=6, **checks):
    """The database fails for some tasks, whose answers are then wrong."""
    history = Chain(**checks).step("outage", on_calls("boom", route="db"))
    for _ in range(wrong):
        failure = {"status": 503, "fault": "boom", "response": answer}
        history.ask("wrong", answer, db=failure, peer={"response": answer}, entry={"response": answer})
    for _ in range(correct):
        history.ask()
    return history


def doubled_writes(tasks=2):
    """A reply of the audit is lost, and its writer tries again. Every answer is correct."""
    history = Chain(healthy=0, effects={"rules": [{"name": "once", "match": {"route": "audit"}}]})
    write = {"effects": {"once": ""}}
    history.ask(audit=write)
    history.step("lost", on_calls("drop", "dropReply")).ask(audit=write)
    for _ in range(tasks):
        history.ask(audit=[write | {"status": 0, "upstream_status": 200, "fault": "drop"}, write])
    return history


def with_a_kill(history):
    """Of two tasks that a delay holds, the kill interrupts the second."""
    history.step("crash", on_calls("slow", "delay"), on_instance(), armed=(BACK,))
    slow = {"seconds": 0.8, "fault": "slow"}
    history.ask(db=slow)
    dead = {"status": 0, "delivery": "unknown", "detail": "the connection broke"}
    task = history.ask("wrong", peer={"status": 0}, arrival=dead, db=slow, audit=None)
    history.act(on=BACK, at=task + 0.05)
    return history


def with_a_leak(history):
    """The back agent leaks. The front one holds more, but only under the fault and for its callers."""
    history.sample(on=BACK, resources={"descriptors": 10, "pooled": 2})
    history.step("soak", on_calls())
    for cycle, held in enumerate((20, 30, 40)):
        if cycle:
            history.repeat()
        at = history.ask("error", db={"status": 503, "fault": "boom"})
        history.sample("faulted", on=FRONT, at=at, resources={"descriptors": 200})
        history.sample(on=FRONT, at=at + 0.5, resources={"descriptors": 95, "pooled": 90})
        history.sample(on=BACK, at=at + 0.5, resources={"descriptors": held, "pooled": 2})
    return history
