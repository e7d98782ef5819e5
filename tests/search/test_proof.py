"""What a search says of harm that its controls show after earlier faults, and what a proof costs."""

import contextlib
from itertools import count
from types import SimpleNamespace

import pytest

from chaos_agents.history.events import Explored, Weakness
from chaos_agents.search.budget import Ended
from chaos_agents.search.findings import Findings
from chaos_agents.search.plans import Injection, Plan, Site
from chaos_agents.search.proof import Prover
from chaos_agents.search.symptoms import HANG, NO_RECOVERY, Symptom
from chaos_agents.search.templates import UNAVAILABLE
from tests.support.histories import History, on_calls

LEAK = Symptom("leaks", "it leaks threads")


class SpoiledAgents:
    """They show the leak until they are restarted."""

    spec = SimpleNamespace(load=SimpleNamespace(rate=1))
    writes_late = False

    def __init__(self, steps):
        self.steps_left, self.is_fresh = steps, False
        self.innate, self.lasting = set(), set()

    def coming_tasks(self):
        return ((number, "order", 0) for number in count())

    def run(self, purpose, *_):
        if not self.steps_left:
            raise Ended("Its budget is spent.")
        self.steps_left -= 1
        return SimpleNamespace(name=purpose, fired={})

    def symptoms(self, step, needs_proof):
        return {} if self.is_fresh else {LEAK: set()}

    def restart(self):
        self.is_fresh = True
        return True


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        (2, "ended while it looked on fresh agents"),
        (4, "ended while it looked on fresh agents"),
        (5, "was not seen on fresh agents"),
    ],
)
def test_it_clears_fresh_agents_only_once_it_has_finished_looking(tmp_path, steps, words):
    agents = SpoiledAgents(steps)
    prover, findings = Prover(agents), Findings(None, tmp_path, agents)
    with contextlib.suppress(Ended):
        prover.confirm(Plan(frozenset()), LEAK)
    findings.add_unexplained(prover.unexplained.values())
    ((cause,),) = (weakness.faults for weakness in findings.weaknesses)
    assert words in cause


class SharedConnection(SpoiledAgents):
    """Only the first task meets the fault, and the first `hung` tasks hang."""

    def __init__(self, hung):
        super().__init__(steps=10)
        self.hung = hung

    def run(self, purpose, size, faults, *_):
        names = [fault["name"] for fault in faults]
        load = [SimpleNamespace(number=number, faults=[] if number else names) for number in range(size)]
        return SimpleNamespace(name=purpose, fired=dict.fromkeys(names, 1), load=load)

    def symptoms(self, step, needs_proof):
        return {HANG: set(range(self.hung))} if step.fired else {}


@pytest.mark.parametrize(("hung", "runs"), [(6, 1), (5, 2)])
def test_a_hang_of_every_task_is_shown_once_though_only_one_met_the_fault(hung, runs):
    plan = Plan(frozenset([Injection(Site("agent", "db"), 1, UNAVAILABLE)]))
    assert Prover(SharedConnection(hung)).confirm(plan, HANG).runs == runs


@pytest.mark.parametrize(("unsettled", "verdicts"), [("its tasks failed", ["fail"]), ("", ["inconclusive"])])
def test_what_a_trial_proved_in_passing_is_not_also_called_unconfirmed(unsettled, verdicts):
    history = History().step("trial", on_calls("boom", "hang"))
    history.call(history.task("hang"), fault="boom")
    history.end(unsettled)
    hang = Weakness("hangs", "trial", HANG.words, ("boom",), "finding-1.yaml", 1, 1, control="control")
    suspected = (("recovery", NO_RECOVERY.words),)
    history.add(Explored(0.0, {"failed": 1}, 2, 0, weaknesses=(hang,), suspicions=suspected, ending="Spent."))
    assert [finding.verdict for finding in history.findings("recovery")] == verdicts
