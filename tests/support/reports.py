"""Stored runs for the report's tests, from short histories."""

import json

from chaos_agents.history import events as e
from chaos_agents.history.file import HISTORY, encode
from chaos_agents.report.folder import close_run, report_on
from tests.support.histories import History, on_calls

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
