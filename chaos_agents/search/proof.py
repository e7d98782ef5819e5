"""Confirms a suspect alone, repeatedly and against a control, and then shrinks it."""

import math
from dataclasses import dataclass, field, replace
from itertools import islice

from chaos_agents.checks.noise import Noise
from chaos_agents.evidence.record import StepRecord
from chaos_agents.search.lab import Lab
from chaos_agents.search.plans import Move, Plan, faults_for_all, named
from chaos_agents.search.symptoms import NO_RETRY, Symptom, Symptoms

_TIMES_TO_SHOW = 2
_TRIES_ON_FRESH_AGENTS = 3
_TASKS = 6
# A comparison with a noisy baseline takes more.
_NOISY_TASKS = 30
_SECONDS_OF_PRESSURE = 1.5
_MOST_TASKS = 300


@dataclass
class Proof:
    symptom: Symptom
    plan: Plan
    step: str = ""
    control: str = ""
    runs: int = 0
    shown: int = 0
    touched: int = 0
    harmed: int = 0
    also: set[Symptom] = field(default_factory=set)
    """What else its step showed."""

    @property
    def may_be_luck(self) -> bool:
        """With no fault to hold it open, a race shows only when tasks happen to meet."""
        return self.shown < self.runs or not self.plan.moves


def fired(step: StepRecord, plan: Plan) -> frozenset[Move]:
    """Of a step that the plan had to itself."""
    names = {mark.name for call in step.calls for mark in call.faults if mark.changed}
    names |= {act.fault for act in step.acts if act.changed}
    return frozenset(move for name, move in named(plan.moves).items() if name in names)


class Prover:
    def __init__(self, lab: Lab) -> None:
        self.unexplained: dict[Symptom, Proof] = {}
        """Harm that load with no fault showed again and again, but not on fresh agents."""
        self._lab = lab
        self._least = _NOISY_TASKS if Noise(lab.record).is_present else _TASKS

    def size(self, plan: Plan, symptom: Symptom | None) -> int:
        """Enough tasks that suit the plan. What shows in no one task takes a stretch of load."""
        coming = enumerate(self._lab.coming_tasks(), start=1)
        suited = (count for count, (_, kind, case) in coming if plan.suits(kind, case))
        size = next(islice(suited, self._least - 1, None))
        is_short = symptom.is_of_a_task if symptom else False
        pressure = max(2 * _TASKS, math.ceil(_SECONDS_OF_PRESSURE * self._lab.spec.load.rate))
        return size if is_short else max(size, min(pressure, _MOST_TASKS))

    def alone(self, plan: Plan, symptom: Symptom | None = None) -> tuple[StepRecord, Symptoms]:
        """Every task of the step carries the plan, as in the campaign that will reproduce it."""
        fields: dict[str, object] = {"repeat": plan.cycles} if plan.cycles > 1 else {}
        if plan.is_exposure or symptom == NO_RETRY:
            fields["require"] = "observe" if plan.is_exposure else "correct"
        purpose = "trial" if plan.moves else "control"
        # The step that nominated it has looked for ghosts and leaks, which costs more tasks than the trial.
        is_brief = symptom is not None and symptom.is_of_a_task
        step = self._lab.run(purpose, self.size(plan, symptom), faults_for_all(plan), is_brief, **fields)
        return step, self._lab.symptoms(step)

    def confirm(self, plan: Plan, symptom: Symptom, misses: int = _TIMES_TO_SHOW) -> Proof | None:
        """The control comes between the runs that show it, so that no passing trouble can explain them.

        Where the control shows it too, no fault is needed, or an earlier one has done lasting harm.
        """
        proof = self._repeated(plan, symptom, misses)
        if proof is None or proof.plan.moves or symptom in self._lab.innate:
            return proof
        # It stands there first, so that it is not lost if the budget ends now.
        self.unexplained[symptom] = proof
        if not self._lab.restart() or self._shows_again(proof):
            return self.unexplained.pop(symptom)
        is_news = symptom not in self._lab.lasting
        self._lab.lasting.add(symptom)
        return self.confirm(plan, symptom, misses) if is_news and plan.moves else None

    def _shows_again(self, proof: Proof) -> bool:
        tries = (self.alone(proof.plan, proof.symptom) for _ in range(_TRIES_ON_FRESH_AGENTS))
        return any(proof.symptom in symptoms for _, symptoms in tries)

    def _repeated(self, plan: Plan, symptom: Symptom, misses: int) -> Proof | None:
        proof, no_fault = Proof(symptom, plan), replace(plan, moves=frozenset())
        while proof.shown < _TIMES_TO_SHOW:
            if proof.shown and plan.moves and not proof.control:
                control, symptoms = self.alone(no_fault, symptom)
                if symptom in symptoms:
                    # With no passing error to survive, an open failure is honest.
                    return None if symptom == NO_RETRY else self._repeated(no_fault, symptom, _TIMES_TO_SHOW)
                proof.control = control.name
            step, symptoms = self.alone(plan, symptom)
            proof.runs += 1
            if symptom.is_of_a_task and symptom not in self._lab.lasting:
                touched = {task.number for task in step.load if len(task.faults) == len(plan.moves)}
                touched = touched or {task.number for task in step.load}
                proof.touched += len(touched)
                proof.harmed += len(touched & symptoms.get(symptom, set()))
            if symptom in symptoms and (fired(step, plan) or not plan.moves):
                proof.shown, proof.step, proof.also = proof.shown + 1, step.name, set(symptoms)
            elif proof.runs - proof.shown >= misses:
                return None
        return proof

    def smaller(self, proof: Proof) -> Proof | None:
        """The same harm with one fault less."""
        moves = proof.plan.moves
        for move in sorted(moves) if len(moves) > 1 else ():
            if found := self.confirm(replace(proof.plan, moves=moves - {move}), proof.symptom, misses=1):
                return found
        return None
