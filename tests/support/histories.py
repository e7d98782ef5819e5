"""Builds short histories for the checks.

    history = History().step("outage", on_calls("boom"))
    history.call(history.task("wrong"), fault="boom")
    assert history.verdict("answers") == "fail"

A history starts with a sound baseline. Its plan is whatever was added, and its ends are written for it.
Further keywords go to the event, so any field can be set.
"""

import itertools
import tempfile
from collections import Counter
from pathlib import Path

import msgspec

from chaos_agents.base.identity import TaskNames
from chaos_agents.checks.judge import judge
from chaos_agents.evidence.record import Record
from chaos_agents.history import events as e
from chaos_agents.history.file import decode, encode

NAMES = TaskNames("testrunx")
AGENT = "agent-1"
_REPLIES = {
    "correct": {"status": 200, "body": "42"},
    "wrong": {"status": 200, "body": "41"},
    "error": {"status": 503},
    "hang": {"failure": "deadline", "seconds": 3.0},
}


def on_calls(name="boom", kind="httpError", **match):
    return e.FaultPlan(name, kind, True, match)


def on_instance(name="strike", kind="kill", **match):
    return e.FaultPlan(name, kind, False, match)


class History:
    def __init__(self, instances=(AGENT,), abilities=("health",), baseline=("correct",), **checks):
        """The other keywords are the campaign's `checks`. An instance's agent is its name less the serial.

        Unless they say otherwise, one wrong answer fails. tests/engine has the comparisons.
        """
        self.checks = {"answers": {"compare": "exact"}, **checks}
        self._events = []
        self._plans = [e.StepPlan("baseline", "correct", 0)]
        self._numbers = itertools.count()
        self._seq = Counter()
        self._instances = []
        self._cycle, self._is_open = 0, False
        for instance in instances:
            self.join(instance, abilities=abilities)
        self._open()
        for outcome in baseline:
            self.task(outcome)

    def add(self, event):
        self._events.append(event)
        return event

    def join(self, instance, **fields):
        """Its shim's `source` is the instance's name."""
        self._instances.append(instance)
        self.add(
            e.ShimJoined(instance, instance, instance.rpartition("-")[0], self._plans[-1].name, **fields)
        )

    def step(self, name="step", *faults, require="honest", armed=None):
        """Faults on calls are armed everywhere and the others on the first instance, or all on `armed`."""
        self.end()
        self._plans.append(e.StepPlan(name, require, 0, faults=faults))
        self._cycle = 0
        self._open(armed)
        return self

    def repeat(self, kind="planned"):
        """Starts the step's next cycle. All cycles need the same number of tasks."""
        self.end()
        self._cycle += 1
        self._plans[-1].cycles += kind == "planned"
        self._open(kind=kind)

    def _open(self, armed=None, kind="planned"):
        plan, everyone = self._plans[-1], tuple(self._instances)
        placed = {
            fault.name: armed or (everyone if fault.on_calls else everyone[:1]) for fault in plan.faults
        }
        self.add(e.CycleStarted(0.0, plan.name, self._cycle, placed, kind))
        self._is_open = True

    def end(self, unsettled=""):
        """Ends the cycle; with a cause, as one that did not recover."""
        if self._is_open:
            self.add(e.CycleEnded(0.0, self._plans[-1].name, self._cycle, not unsettled, 1.0, unsettled))
        self._is_open = False

    def task(self, outcome="correct", *, answer=None, reply=None, **fields):
        """Gives its number. It expects 42. With the outcome None it never ends; `reply` sets its end."""
        number = next(self._numbers)
        sent = {
            "step": self._plans[-1].name,
            "cycle": self._cycle,
            "purpose": "load",
            "name": "ask",
            "case": 0,
            "at": float(number),
            "lag": 0.0,
            "method": "POST",
            "path": "/ask",
            "body": f"Twice 21? {NAMES.marker(number)}",
            "expect": (e.Condition("number", 42.0),),
        }
        self.add(e.TaskSent(task=number, **sent | fields))
        if outcome:
            body = {} if answer is None else {"body": answer}
            self.add(e.TaskEnded(number, **{"seconds": 0.1} | _REPLIES[outcome] | body | (reply or {})))
        return number

    def tasks(self, *outcomes, **fields):
        return [self.task(outcome, **fields) for outcome in outcomes]

    def from_shim(self, kind, on=AGENT, **fields):
        here = {"source": on, "seq": self._seq[on], "step": self._plans[-1].name, "cycle": self._cycle}
        self._seq[on] += 1
        return self.add(kind(**here | fields))

    def call(self, task=None, status=200, *, fault=None, **fields):
        """An outbound call that the upstream answered. `fault` names one that changed it."""
        call = {
            "route": "tool",
            "method": "POST",
            "path": "/work",
            "seconds": 0.01,
            "delivery": "acknowledged",
            "upstream_status": status,
            "faults": (e.FaultMark(fault, applied=True, changed=True),) if fault else (),
        }
        return self.from_shim(e.Call, task=task, status=status, **call | fields)

    def entry(self, task, status=200, **fields):
        """The task's own request, as the inbound route saw it."""
        return self.call(task, status, **{"route": "inbound", "entry": True} | fields)

    def act(self, fault="strike", changed=True, detail="struck", **fields):
        return self.from_shim(e.FaultActed, fault=fault, changed=changed, detail=detail, **fields)

    def sample(self, moment="quiet", **fields):
        return self.from_shim(e.Sample, moment=moment, **{"alive": True, "healthy": True} | fields)

    def lose_event(self, on=AGENT):
        self._seq[on] += 1

    def events(self):
        """The whole history, as it would come back from its file."""
        self.end()
        sent = Counter(x.step for x in self._events if isinstance(x, e.TaskSent) and x.purpose == "load")
        plans = tuple(msgspec.structs.replace(p, tasks=sent[p.name] // p.cycles) for p in self._plans)
        start = e.RunStarted(e.FORMAT, 0.0, NAMES.run, "test", "local", 0, 3.0, plans, self.checks, "none")
        last = self._plans[-1].name
        seals = [e.Sealed(source=name, seq=self._seq[name], step=last) for name in self._instances]
        events = [start, *self._events, *seals]
        return [decode(encode(event)) for event in (*events, e.RunEnded(0.0, len(events)))]

    def result(self):
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(b"".join(map(encode, self.events())))
            return judge(Record.read(Path(file.name)))

    def verdict(self, check):
        result = self.result()
        assert not [finding for finding in result.findings if "crashed" in finding.message], result.findings
        return "skipped" if check in result.skipped else result.checks[check]

    def findings(self, check):
        """Notes included."""
        result = self.result()
        return [finding for finding in (*result.findings, *result.notes) if finding.check == check]

    def only(self, check):
        """The check's one finding or note."""
        (finding,) = self.findings(check)
        return finding
