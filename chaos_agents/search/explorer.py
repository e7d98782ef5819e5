"""The search: a batch nominates, and only a plan that is confirmed alone becomes a finding."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

from chaos_agents.evidence.facts import OUR_FAULTS, OUTSIDE, StepRecord, TaskRecord
from chaos_agents.evidence.jobs import awaits_redelivery
from chaos_agents.history.events import Explored
from chaos_agents.search.budget import HALTED, Ended
from chaos_agents.search.findings import Findings
from chaos_agents.search.frontier import Frontier
from chaos_agents.search.plans import EVERY_CALL, Injection, Plan, faults_by_task, named
from chaos_agents.search.proof import Proof, Prover, fired
from chaos_agents.search.survey import Survey
from chaos_agents.search.symptoms import HANG, NO_RECOVERY, NO_RETRY, WRONG, Symptom, Symptoms, cause_of
from chaos_agents.search.templates import UNAVAILABLE
from chaos_agents.search.trial_runner import TrialRunner
from chaos_agents.spec.campaign import BASELINE

_BATCH_SECONDS = 20
_SMALLEST_BATCH, _LARGEST_BATCH = 30, 1000
_FIRST_SUSPECTS = 2
_ATTEMPTS_FOR_A_CAUSE = 3
_BY_OUTCOME = {"wrong": WRONG, "hang": HANG}

Suspect = tuple[Plan, Symptom]


class Explorer:
    def __init__(self, runner: TrialRunner, findings: Findings) -> None:
        assert runner.spec.explore is not None
        self._runner = runner
        self._findings = findings
        self._settings = runner.spec.explore
        self._record = runner.record
        self._prover = Prover(runner)
        self._survey = Survey(runner.spec, self._settings, runner.record)
        self._survey.learn(runner.calls)
        self._attempts: Counter[object] = Counter()
        self._leads: dict[Symptom, Plan] = {}
        """Plans that showed a symptom in passing, while another was being confirmed."""
        self._pending: dict[Symptom, None] = {}
        """Symptoms that a step has shown, and that are being confirmed."""
        self._seen_once: dict[Symptom, str] = {}
        """Symptoms that need no confirming, each with the step that proves it."""
        self._unretried: set[str] = set()
        self._carried: dict[int, Plan] = {}
        """The plan of each task of a batch."""
        self._unredelivered: dict[Plan, tuple[StepRecord, list[str]]] = {}
        self._frontier = self.frontier()

    def frontier(self) -> Frontier:
        return Frontier(self._survey, self._record, self._settings.depth)

    def batch_size(self) -> int:
        """Half of what is left is kept for confirming."""
        usual = min(
            _LARGEST_BATCH, max(_SMALLEST_BATCH, math.ceil(_BATCH_SECONDS * self._runner.spec.load.rate))
        )
        return max(1, min(usual, self._runner.budget.room // 2))

    def run(self) -> None:
        try:
            self._report()
            self._seen_once = dict.fromkeys(self._runner.symptoms(self._record.baseline), BASELINE)
            for symptom in list(self._seen_once):
                # A race that it met by luck is left to the search, which may find a fault that brings it out.
                if not self._needs_no_fault(symptom):
                    self._prove(Plan(frozenset()), symptom)
            while plans := self._frontier.upcoming(self.batch_size()):
                self._try_together(plans) if plans[0].kind else self._try_alone(plans[0])
                self._examine(self._late_suspects())
                self._pending.clear()
                self._report()
            self._runner.await_writes()
            self._examine(self._late_suspects())
            self._pending.clear()
            ending = "No plan is left to try."
            if not self._survey.outbound_sites:
                ending = "No call crossed a route; add `routes` to the agents' wiring."
        except Ended as cause:
            ending = str(cause)
            if ending == HALTED and not self._needs_no_fault(NO_RECOVERY):
                self._findings.add_last_step()
            self._pending |= dict.fromkeys(self._symptoms_in_cut_step())
            self._runner.await_writes()
            self._late_suspects()
        self._findings.add_unexplained(self._prover.unexplained.values())
        self._findings.add_seen_once(self._seen_once)
        self._report(ending)

    def _symptoms_in_cut_step(self) -> list[Symptom]:
        step = list(self._record.started_steps())[-1]
        if len(step.ends) == len(step.starts) or step.plan.require == "observe":
            return []
        harmed = (task for task in step.tasks if task.ended and task.faults)
        outcomes = {self._record.grade(task).outcome for task in harmed if not self._is_exposed(task)}
        return [symptom for outcome, symptom in _BY_OUTCOME.items() if outcome in outcomes]

    def _keep_direct_proofs(self, step: StepRecord, symptoms: Symptoms) -> None:
        """However plans disturb each other, none excuses a doubled write, or one task's data in another's."""
        for symptom, numbers in symptoms.items():
            is_excused = all(self._is_exposed(self._record.tasks[number]) for number in numbers)
            if symptom.check == "isolation" or (symptom.is_doubled_write and not is_excused):
                self._seen_once[symptom] = step.name

    def _late_suspects(self) -> list[Suspect]:
        suspects: list[Suspect] = []
        for step, symptoms in self._runner.late_symptoms():
            self._keep_direct_proofs(step, symptoms)
            for symptom, numbers in self._news(symptoms).items():
                suspects += (
                    (self._carried[number], symptom) for number in sorted(numbers & self._carried.keys())
                )
        return suspects

    def _is_exposed(self, task: TaskRecord) -> bool:
        return task.number in self._carried and self._carried[task.number].is_exposure

    def _report(self, ending: str = "") -> None:
        waiting, self._unredelivered = self._unredelivered, {}
        for plan, (step, faults) in waiting.items():
            if self._frontier.states[plan] == "idle":
                self._hold(plan, step, faults)
        untied = {f"{s.agent} → {s.route}" for s in self._survey.sites if not self._survey.is_tied(s)}
        known = {(each.check, each.symptom) for each in self._findings.weaknesses if not each.is_exposure}
        undecided = self._pending | dict.fromkeys(sorted(self._prover.in_doubt))
        suspected = (each for each in undecided if ending and (each.check, each.words) not in known)
        explored = Explored(
            at=time.time(),
            # Plain load is no fault tried, and alone it earns no pass.
            plans=dict(Counter(state for plan, state in self._frontier.states.items() if plan.injections)),
            tasks=len(self._record.tasks),
            tokens=self._runner.budget.tokens,
            weaknesses=self._findings.weaknesses,
            cells=self._frontier.cells(),
            untied=tuple(sorted(untied)),
            unretried=tuple(sorted(self._unretried)),
            suspicions=tuple((each.check, each.words) for each in suspected),
            ending=ending,
            ended_at_finding=ending == HALTED or len(self._findings.weaknesses) == self._settings.stop_after,
        )
        self._runner.report(explored)

    def _try_alone(self, plan: Plan) -> None:
        step, symptoms = self._prover.alone(plan)
        self._survey.learn(self._runner.calls)
        if symptoms := self._news(symptoms):
            self._examine([(plan, symptom) for symptom in symptoms])
        elif any(self._record.grade(task).rule == OUTSIDE for task in step.load):
            # A kill harms few tasks, and a stall of ours may have excused just those.
            self._frontier.try_again(plan)
        elif fired(step, plan) == plan.injections and any(map(self._is_graded, step.load)):
            self._hold(plan, step, list(named(plan.injections)))
        else:
            self._frontier.settle(plan, "idle")

    def _try_together(self, plans: list[Plan]) -> None:
        step, carried = self._run_batch(plans)
        self._survey.learn(self._runner.calls)
        symptoms = self._news(self._runner.symptoms(step, needs_proof=False))
        injections = named(_injections(carried.values()))
        self._pending |= {symptom: None for symptom in symptoms if not symptom.is_of_a_task}
        self._keep_direct_proofs(step, symptoms)
        suspects: list[Suspect] = []
        struck: list[tuple[Plan, TaskRecord]] = []
        for number, plan in carried.items():
            task = self._record.tasks[number]
            met = replace(
                plan, injections=frozenset(injections[name] for name in task.faults if name in injections)
            )
            own = self._symptoms_of(task, met, symptoms) if met.injections else []
            suspects += ((met, symptom) for symptom in own)
            struck += [(met, task)] if met.injections else []
            if met != plan or (not own and (not self._is_graded(task) or step.gap)):
                self._frontier.try_again(plan)
            elif not own and (step.ends[-1].settled or self._record.grade(task).outcome == "correct"):
                self._hold(plan, step, task.faults)
                self._frontier.extend(plan, task)
            elif not own:
                self._frontier.try_again(plan)
        if not carried:
            self._frontier.try_again(plans[0])
        self._examine(suspects)
        for symptom in sorted(symptoms, key=lambda symptom: symptom != NO_RECOVERY):
            # The tasks that show lasting harm need not be those that met its cause.
            is_hidden = not symptom.is_of_a_task or symptom in self._prover.unexplained
            if is_hidden and struck and self._is_worth_an_attempt(symptom, Plan(frozenset())):
                self._trace(symptom, symptoms[symptom], struck)
            self._pending.pop(symptom, None)

    def _hold(self, plan: Plan, step: StepRecord, faults: list[str]) -> None:
        """A lost acknowledgement has tested nothing until its message has come again."""
        is_on_ack = any(injection.template.kind == "loseAck" for injection in plan.injections)
        if is_on_ack and any(awaits_redelivery(step, fault) for fault in faults):
            self._frontier.settle(plan, "idle")
            self._unredelivered[plan] = step, faults
        else:
            self._frontier.settle(plan, "held")

    def _run_batch(self, plans: Sequence[Plan]) -> tuple[StepRecord, dict[int, Plan]]:
        # Those that wait for a timeout go first, and end while the others are sent.
        waiting = sorted(plans, key=lambda plan: not plan.is_slow)
        carried: dict[int, Plan] = {}
        round_of_cases = len(self._runner.spec.load.tasks) * self._settings.cases
        most = max(self.batch_size(), 2 * round_of_cases)
        for number, kind, case in islice(self._runner.coming_tasks(), most):
            if plan := next((plan for plan in waiting if plan.suits(kind, case)), None):
                waiting.remove(carried.setdefault(number, plan))
        first = next(self._runner.coming_tasks())[0]
        self._carried |= carried
        return self._runner.run(
            "batch", max(carried, default=first) - first + 1, faults_by_task(carried)
        ), carried

    def _is_graded(self, task: TaskRecord) -> bool:
        """What we did to its own request is no reason to try the plan again."""
        grade = self._record.grade(task)
        return grade.outcome != "ungraded" or grade.rule in OUR_FAULTS

    def _needs_no_fault(self, symptom: Symptom) -> bool:
        return self._findings.explains(symptom, Plan(frozenset()))

    def _news(self, symptoms: Symptoms) -> Symptoms:
        return {each: tasks for each, tasks in symptoms.items() if not self._needs_no_fault(each)}

    def _symptoms_of(self, task: TaskRecord, plan: Plan, symptoms: Symptoms) -> list[Symptom]:
        found = {
            symptom for symptom, tasks in symptoms.items() if symptom.is_of_a_task and task.number in tasks
        }
        # A noisy agent's checks compare shares, and so name no task of a batch.
        outcome, checks = self._record.grade(task).outcome, self._runner.spec.checks.by_name()
        by_outcome = _BY_OUTCOME.get(outcome)
        if outcome == "error" and _met_one_passing_error(task, plan):
            if self._settings.require_retry:
                by_outcome = NO_RETRY
            else:
                self._unretried.update(str(injection.site) for injection in plan.injections)
        return sorted(found | {by_outcome} if by_outcome and checks[by_outcome.check].enabled else found)

    def _examine(self, suspects: list[Suspect]) -> None:
        def gravest_first(suspect: Suspect) -> tuple[object, ...]:
            plan, symptom = suspect
            gravity = (symptom == NO_RETRY, symptom == HANG, not symptom.is_of_a_task, symptom != NO_RECOVERY)
            is_once = [injection.place != EVERY_CALL for injection in sorted(plan.injections)]
            return (
                plan.is_exposure,
                gravity,
                len(plan.injections),
                plan.is_slow,
                is_once,
                sorted(plan.injections),
            )

        self._pending |= {symptom: None for plan, symptom in suspects if not plan.is_exposure}
        for plan, _ in suspects:
            if self._frontier.states.get(plan) not in ("failed", "exposed"):
                self._frontier.settle(plan, "unconfirmed")
        for plan, symptom in sorted(suspects, key=gravest_first):
            if self._needs_no_fault(symptom):
                continue
            if symptom not in self._runner.lasting and self._findings.explains(symptom, plan, counts=True):
                self._blame(plan)
            elif self._is_worth_an_attempt(symptom, plan):
                self._prove(plan, symptom)

    def _is_worth_an_attempt(self, symptom: Symptom, plan: Plan) -> bool:
        self._attempts[cause := cause_of(symptom, plan)] += 1
        return self._attempts[cause] <= _ATTEMPTS_FOR_A_CAUSE and not self._findings.explains(symptom, plan)

    def _blame(self, plan: Plan) -> None:
        self._frontier.settle(plan, "exposed" if plan.is_exposure else "failed")

    def _prove(self, plan: Plan, symptom: Symptom, misses: int = 2) -> bool:
        if not (proof := self._prover.confirm(plan, symptom, misses)):
            return False
        self._blame(proof.plan)
        try:
            while smaller := self._prover.smaller(proof):
                proof = smaller
                self._blame(proof.plan)
        finally:
            # What the budget cuts short is still confirmed, though it may not be the smallest.
            self._keep(proof)
        return True

    def _keep(self, proof: Proof) -> None:
        self._findings.add(proof)
        if not proof.plan.is_exposure:
            self._prover.unexplained.pop(proof.symptom, None)
        self._leads |= dict.fromkeys(proof.also, proof.plan)
        if proof.symptom == NO_RECOVERY:
            # Each of these would cost the wait for a recovery again, and spoil its batch.
            harsh = {(injection.place, _like_a_failure(injection)) for injection in proof.plan.injections}
            self._frontier.prune(
                plan
                for plan in self._frontier.waiting
                if harsh <= {(injection.place, _like_a_failure(injection)) for injection in plan.injections}
            )
        self._report()
        if len(self._findings.weaknesses) == self._settings.stop_after:
            raise Ended("It was to stop at that many findings.")

    def _trace(self, symptom: Symptom, named_tasks: set[int], struck: list[tuple[Plan, TaskRecord]]) -> None:
        """Finds the plan behind harm that no one task shows: by the first to go wrong, or else by halves."""

        def likeliest_first(pair: tuple[Plan, TaskRecord]) -> tuple[bool, bool, float]:
            task = pair[1]
            ended_at = task.sent.at + (task.ended.seconds if task.ended else 0)
            return task.number not in named_tasks, self._record.grade(task).outcome == "correct", ended_at

        plans = list(dict.fromkeys(plan for plan, _ in sorted(struck, key=likeliest_first)))
        suspects = [self._leads[symptom]] if symptom in self._leads else []
        if any(self._prove(plan, symptom, misses=1) for plan in [*suspects, *plans[:_FIRST_SUSPECTS]]):
            return
        plans.sort(
            key=lambda plan: (plan.is_slow, sorted(injection.template for injection in plan.injections))
        )
        while len(plans) > 1:
            half, rest = plans[: len(plans) // 2], plans[len(plans) // 2 :]
            step, _ = self._run_batch(half * math.ceil(self._prover.size(half[0], symptom) / len(half)))
            plans = half if symptom in self._runner.symptoms(step, needs_proof=False) else rest
        if self._frontier.states.get(plans[0]) != "failed":
            self._frontier.settle(plans[0], "unconfirmed")
        self._prove(plans[0], symptom)


def _injections(plans: Iterable[Plan]) -> Iterable[Injection]:
    return (injection for plan in plans for injection in plan.injections)


def _like_a_failure(injection: Injection) -> str:
    return "failure" if injection.template.family == "silence" else injection.template.family


def _met_one_passing_error(task: TaskRecord, plan: Plan) -> bool:
    struck = sum(mark.changed for call in task.calls for mark in call.faults)
    return struck == 1 and all(
        injection.template == UNAVAILABLE and injection.place for injection in plan.injections
    )
