"""Whether a step's faults made a noisy agent worse by more than the margin."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator

from chaos_agents.checks.findings import Finding, about_tasks
from chaos_agents.checks.noise import Tolerance, case_of
from chaos_agents.evidence.intervals import Share, excess, size_needed
from chaos_agents.evidence.record import Record, StepRecord, TaskRecord

Tasks = list[TaskRecord]

_FINEST_FIRST: tuple[Callable[[TaskRecord], Hashable], ...] = (case_of, lambda task: task.sent.name)


class Comparison:
    def __init__(
        self, record: Record, step: StepRecord, settings: Tolerance, outcomes: Collection[str], words: str
    ) -> None:
        """`words` say what a task with one of these outcomes did."""
        self._record = record
        self._step = step
        self._settings = settings
        self._outcomes = outcomes
        self._words = words

    def findings(self) -> Iterator[Finding]:
        step, margin = self._step, self._settings.margin
        load, baseline = self._graded(step.load), self._graded(self._record.baseline.load)
        touched, spared = [task for task in load if task.faults], [task for task in load if not task.faults]
        untied = sum(call.task is None and any(mark.changed for mark in call.faults) for call in step.calls)
        if not load:
            return
        if step.gap or not (touched or untied) or any(act.changed for act in step.acts):
            yield self._weigh(load, "tasks of the step", baseline, margin)
        elif untied:
            # Harm to the few that were touched is spread thin over all, and the margin must shrink with it.
            reach = min(1.0, (len(touched) + untied) / len(load))
            yield self._weigh(load, "tasks of the step", baseline, margin * reach)
        elif spared and excess(*self._shares(spared, baseline), self._settings.confidence)[0] > 0:
            # The damage may have spread, as through a cache, so the spared tasks are no measure.
            yield self._weigh(touched, "touched tasks", baseline, margin)
            yield self._weigh(spared, "tasks of the step that no fault touched", baseline, margin)
        else:
            yield self._weigh(touched, "touched tasks", baseline + spared, margin)

    def _graded(self, tasks: Tasks) -> Tasks:
        return [task for task in tasks if self._record.grade(task).outcome != "ungraded"]

    def _is_bad(self, task: TaskRecord) -> bool:
        return self._record.grade(task).outcome in self._outcomes

    def _shares(self, tasks: Tasks, others: Tasks) -> tuple[Share, Share]:
        weights = _weights_to_match(tasks, others)
        total = sum(weights)
        bad = sum(weight for weight, task in zip(weights, others, strict=True) if self._is_bad(task))
        usual = Share(bad / total, total**2 / sum(w**2 for w in weights)) if total else Share(0.0, 0)
        return Share(sum(map(self._is_bad, tasks)) / len(tasks), len(tasks)), usual

    def _weigh(self, tasks: Tasks, noun: str, others: Tasks, margin: float) -> Finding:
        confidence, bad = self._settings.confidence, list(filter(self._is_bad, tasks))
        seen, usual = self._shares(tasks, others)
        low, high = excess(seen, usual, confidence)
        facts = (
            f"{len(bad)} of {len(tasks)} {noun} {self._words} ({seen.value:.0%}),"
            f" against {usual.value:.0%} of {usual.size:.0f} like tasks with no fault."
            f" With {confidence * 100:g}% confidence the rise is"
        )
        allowed = f"the margin of {margin * 100:.3g}"
        if low > margin:
            message = f"{facts} at least {low * 100:.1f} points, above {allowed}."
            return about_tasks(self._record, self._step, "fail", message, bad)
        if high <= margin:
            return Finding(
                "pass", self._step.name, f"{facts} at most {high * 100:.1f} points, within {allowed}."
            )
        needed = size_needed(seen, usual, margin, confidence)
        fix = (
            f"At these rates it takes about {needed:,} {noun} and as many in the baseline."
            if needed
            else "It is too near the margin for more tasks to tell; change the margin."
        )
        message = f"{facts} between {low * 100:.1f} and {high * 100:.1f} points, around {allowed}. {fix}"
        return about_tasks(self._record, self._step, "inconclusive", message, bad)


def _weights_to_match(tasks: Tasks, others: Tasks) -> list[float]:
    """Gives the others the same mix of cases, or else of kinds: a fault may touch only the hard ones."""
    for group_of in _FINEST_FIRST:
        wanted, present = Counter(map(group_of, tasks)), Counter(map(group_of, others))
        if wanted.keys() <= present.keys():
            return [wanted[group_of(task)] / present[group_of(task)] for task in others]
    return [1.0] * len(others)
