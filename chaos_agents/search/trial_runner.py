"""Runs the search's steps: orders each from the engine through a pipe, and reads its outcome."""

import json
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any, TextIO

import msgspec

from chaos_agents.engine.sampling import Effort
from chaos_agents.evidence.call_summaries import summary_of
from chaos_agents.evidence.facts import StepRecord
from chaos_agents.evidence.record import Record
from chaos_agents.history.events import Call, Event, Explored, RunStarted
from chaos_agents.history.file import HISTORY, decode
from chaos_agents.search.budget import NO_RESTART, Budget, Ended
from chaos_agents.search.symptoms import Symptom, Symptoms, symptoms_in
from chaos_agents.spec.campaign import CampaignSpec
from chaos_agents.spec.rota import kind_and_case


class TrialRunner:
    def __init__(self, spec: CampaignSpec, folder: Path, orders: TextIO, answers: TextIO) -> None:
        self.spec = spec
        self.calls: list[Call] = []
        """Those since the latest step was ordered, with their bodies."""
        self.written: dict[str, dict[str, Any]] = {}
        """Each step as a campaign would have it."""
        self.lasting: set[Symptom] = set()
        """Harm that stays until a restart, so one follows each step that shows it."""
        self.innate: set[Symptom] = set()
        """Harm seen on agents that had met no fault since they started."""
        self._has_met_faults = False
        self._is_spoiled = False
        self._judged: set[str] = set()
        self._written_late: dict[str, None] = {}
        """Steps whose tasks wrote after they were judged, and that have not been judged again."""
        self.writes_late = False
        self._orders = orders
        self._answers = answers
        self._history = (folder / HISTORY).open("rb")
        self._unfinished = b""
        self._serials = count(1)
        start, *events = self._news()
        assert isinstance(start, RunStarted)
        self.record = Record(start)
        self.budget = Budget(spec, self.record)
        self._next_task = self.record.baseline.plan.tasks
        self._take(events)

    def coming_tasks(self) -> Iterator[tuple[int, str, int]]:
        """The number, kind and case of each task that the next step may send."""
        for number in count(self._next_task):
            kind, case = kind_and_case(self.spec.load, self.spec.seed, number)
            yield number, self.spec.load.tasks[kind].name, case

    def run(
        self, purpose: str, tasks: int, faults: list[dict[str, Any]], effort: Effort = "none", **fields: Any
    ) -> StepRecord:
        """Raises `Ended` where the step does not fit the budget, or could not run."""
        cycles = fields.get("repeat", 1)
        self.budget.afford(tasks * cycles)
        if self._is_spoiled:
            self.restart()
        self._has_met_faults |= bool(faults)
        name = f"{purpose}-{next(self._serials)}"
        self.written[name] = {"name": name, "tasks": tasks, **fields, "faults": faults}
        self.calls = []
        self._order(step=self.written[name], effort=effort)
        self._next_task += tasks * cycles
        return self.record.steps[name]

    def symptoms(self, step: StepRecord, needs_proof: bool = True) -> Symptoms:
        """Of the latest step."""
        found = self._judge(step, needs_proof)
        self._judged.add(step.name)
        self._is_spoiled = not self.lasting.isdisjoint(found)
        if not self._has_met_faults:
            self.innate.update(found)
        return found

    def await_writes(self) -> None:
        self._order(await_writes=True)

    def late_symptoms(self) -> list[tuple[StepRecord, Symptoms]]:
        """What the writes of earlier steps show, now that more of them have come."""
        steps, self._written_late = [self.record.steps[name] for name in self._written_late], {}
        return [
            (step, symptoms_in(self.record, step, self.spec.checks, True, only="effects")) for step in steps
        ]

    def restart(self) -> bool:
        if has_restarted := self._order(restart=True):
            self._has_met_faults = self._is_spoiled = False
        return has_restarted

    def _judge(self, step: StepRecord, needs_proof: bool) -> Symptoms:
        reconcile = self.spec.checks.reconcile
        if not reconcile or not reconcile.enabled:
            return symptoms_in(self.record, step, self.spec.checks, needs_proof)
        self._order(read=0)
        found = symptoms_in(self.record, step, self.spec.checks, needs_proof)
        if any(symptom.check == "reconcile" for symptom in found):
            # Only a state that seems wrong is worth the wait for late writes.
            self._order(read=reconcile.wait)
            found = symptoms_in(self.record, step, self.spec.checks, needs_proof)
        return found

    def report(self, explored: Explored) -> None:
        self._order(explored=msgspec.to_builtins(explored))

    def _order(self, **order: object) -> bool:
        print(json.dumps(order), file=self._orders, flush=True)
        answer = self._answers.readline()
        if not answer:
            raise SystemExit  # The run is over.
        self._take(self._news())
        if (cause := json.loads(answer)) and cause != NO_RESTART:
            raise Ended(cause)
        return not cause

    def _news(self) -> list[Event]:
        *lines, self._unfinished = (self._unfinished + self._history.read()).split(b"\n")
        return list(map(decode, lines))

    def _take(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, Call):
                event.summary = summary_of(event, self.record.names)
                self.calls.append(msgspec.structs.replace(event))
                task = self.record.task_of(event)
                if event.effects and task and task.sent.step in self._judged:
                    self._written_late[task.sent.step], self.writes_late = None, True
            self.budget.count(event)
            self.record.add(event)
