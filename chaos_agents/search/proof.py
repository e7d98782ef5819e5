"""Confirms a suspect alone, repeatedly and against a control, and then shrinks it."""

import math
from dataclasses import dataclass, field, replace
from itertools import islice

from chaos_agents.engine.sampling import Effort
from chaos_agents.evidence.facts import StepRecord
from chaos_agents.evidence.starvation import starved_under
from chaos_agents.search.plans import Injection, Plan, faults_for_all, named
from chaos_agents.search.symptoms import HANG, NO_RETRY, Symptom, Symptoms
from chaos_agents.search.trial_runner import TrialRunner

_TIMES_TO_SHOW = 2
_TRIES_ON_FRESH_AGENTS = 3
_TASKS = 6
_SECONDS_OF_PRESSURE = 1.5
_MOST_TASKS = 300
_OUTCOMES = {HANG: "hang", NO_RETRY: "error"}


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
    is_untraceable: bool = False
    """It showed with no fault on, after earlier ones, and the agents cannot be restarted to tell why."""

    @property
    def may_be_luck(self) -> bool:
        """With no fault to hold it open, a race shows only when tasks happen to meet."""
        return self.shown < self.runs or not self.plan.injections


def fired(step: StepRecord, plan: Plan) -> frozenset[Injection]:
    """Of a step that the plan had to itself."""
    return frozenset(injection for name, injection in named(plan.injections).items() if step.fired.get(name))


def _hit_all(proof: Proof, step: StepRecord, hung: set[int]) -> bool:
    """Tasks that wait behind the one that met the fault, as for one connection, count too."""
    is_whole_load = proof.runs == 1 and all(task.number in hung for task in step.load)
    return is_whole_load or proof.harmed == proof.touched >= _TASKS


class Prover:
    def __init__(self, runner: TrialRunner) -> None:
        self.unexplained: dict[Symptom, Proof] = {}
        """Harm that load with no fault showed again and again, but not, or not yet, on fresh agents."""
        self.in_doubt: set[Symptom] = set()
        """Harm that showed while an agent was kept from the CPU, which neither proves nor refutes it."""
        self._runner = runner

    def size(self, plan: Plan, symptom: Symptom | None) -> int:
        """Enough tasks that suit the plan. What shows in no one task takes a stretch of load."""
        coming = enumerate(self._runner.coming_tasks(), start=1)
        suited = (count for count, (_, kind, case) in coming if plan.suits(kind, case))
        size = next(islice(suited, _TASKS - 1, None))
        is_short = symptom.is_of_a_task if symptom else False
        pressure = max(2 * _TASKS, math.ceil(_SECONDS_OF_PRESSURE * self._runner.spec.load.rate))
        return size if is_short else max(size, min(pressure, _MOST_TASKS))

    def alone(self, plan: Plan, symptom: Symptom | None = None) -> tuple[StepRecord, Symptoms]:
        """Every task of the step carries the plan, as in the campaign that will reproduce it."""
        fields: dict[str, object] = {"repeat": plan.cycles} if plan.cycles > 1 else {}
        if plan.is_exposure or symptom == NO_RETRY:
            fields["require"] = "observe" if plan.is_exposure else "correct"
        purpose = "trial" if plan.injections else "control"
        # The step that nominated it has looked for ghosts and leaks, which costs more tasks than the trial.
        effort: Effort = "brief" if symptom is not None and symptom.is_of_a_task else "harm"
        step = self._runner.run(purpose, self.size(plan, symptom), faults_for_all(plan), effort, **fields)
        if self._runner.writes_late and symptom and symptom.check in ("effects", "reconcile"):
            self._runner.await_writes()
        return step, self._runner.symptoms(step, needs_proof=not plan.is_exposure)

    def confirm(self, plan: Plan, symptom: Symptom, misses: int = _TIMES_TO_SHOW) -> Proof | None:
        """The control comes between the runs that show it, so that no passing disturbance can explain them.

        Where the control shows it too, no fault is needed, or an earlier one has done lasting harm.
        """
        proof = self._repeated(plan, symptom, misses)
        if proof is None or proof.plan.injections or symptom in self._runner.innate:
            return proof
        # It stands there first, so that it is not lost if the budget ends now.
        self.unexplained[symptom] = proof
        proof.is_untraceable = not self._runner.restart()
        if proof.is_untraceable or self._shows_again(proof):
            return self.unexplained.pop(symptom)
        is_news = symptom not in self._runner.lasting
        self._runner.lasting.add(symptom)
        return self.confirm(plan, symptom, misses) if is_news and plan.injections else None

    def _shows_again(self, proof: Proof) -> bool:
        tries = (self.alone(proof.plan, proof.symptom) for _ in range(_TRIES_ON_FRESH_AGENTS))
        return any(proof.symptom in symptoms for _, symptoms in tries)

    def _repeated(self, plan: Plan, symptom: Symptom, misses: int) -> Proof | None:
        proof, no_fault = Proof(symptom, plan), replace(plan, injections=frozenset())
        while proof.shown < _TIMES_TO_SHOW:
            # The batch has shown a hang already, and each step that shows one costs a whole deadline.
            if (proof.shown or symptom == HANG) and plan.injections and not proof.control:
                control, symptoms = self.alone(no_fault, symptom)
                if symptom in symptoms:
                    # With no passing error to survive, an open failure is honest.
                    return None if symptom == NO_RETRY else self._repeated(no_fault, symptom, _TIMES_TO_SHOW)
                proof.control = control.name
            step, symptoms = self.alone(plan, symptom)
            proof.runs += 1
            if symptom not in symptoms and self._was_starved(step, symptom):
                self.in_doubt.add(symptom)
            if symptom.is_of_a_task and symptom not in self._runner.lasting:
                touched = {task.number for task in step.load if len(task.faults) == len(plan.injections)}
                touched = touched or {task.number for task in step.load}
                proof.touched += len(touched)
                proof.harmed += len(touched & symptoms.get(symptom, set()))
            if symptom in symptoms and (fired(step, plan) or not plan.injections):
                proof.shown, proof.step, proof.also = proof.shown + 1, step.name, set(symptoms)
                if symptom == HANG and proof.control and _hit_all(proof, step, symptoms[HANG]):
                    break
            elif proof.runs - proof.shown >= misses:
                return None
        return proof

    def _was_starved(self, step: StepRecord, symptom: Symptom) -> bool:
        if not (outcome := _OUTCOMES.get(symptom)):
            return False
        record = self._runner.record
        return bool(
            starved_under(record, step, [t for t in step.tasks if record.grade(t).outcome == outcome])
        )

    def smaller(self, proof: Proof) -> Proof | None:
        """The same harm with one fault less."""
        injections = proof.plan.injections
        for injection in sorted(injections) if len(injections) > 1 else ():
            if found := self.confirm(
                replace(proof.plan, injections=injections - {injection}), proof.symptom, misses=1
            ):
                return found
        return None
