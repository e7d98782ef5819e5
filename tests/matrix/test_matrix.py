"""Real campaigns on the local stage: each planted defect is caught, and the sound agent is left alone."""

import pytest

from chaos_agents.checks.catalog import Checks
from tests.matrix import defects
from tests.matrix.defects import DEFECTS
from tests.support.first_hops import first_hops

SAMPLE = ("no-key", "loads-broken-settings", "leaks-subscriptions")


def test_every_check_that_can_fail_has_a_defect():
    assert {defect.check for defect in DEFECTS} == set(Checks.field_names()) - {"fired"}


@pytest.mark.parametrize(
    "defect",
    [pytest.param(d, id=d.name, marks=() if d.name in SAMPLE else pytest.mark.slow) for d in DEFECTS],
)
def test_the_right_check_catches_the_defect(tmp_path, defect):
    done = defect.run(tmp_path)
    assert done.code == 1, done.output
    failures = [finding for finding in done.result["findings"] if finding["verdict"] == "fail"]
    assert any(f["check"] == defect.check and defect.says in f["message"] for f in failures), done.output
    assert {finding["check"] for finding in failures} <= {defect.check, *defect.also}, done.output
    hops = first_hops(done.folder)
    assert min(hops["named"], hops["blind"]) >= 0.95 * hops["tasks"], hops


def assert_passes(done):
    assert (done.code, done.result["findings"]) == (0, []), done.output
    assert done.result["skipped"] == {}


def test_the_sound_agent_passes_the_steps_of_the_sample(tmp_path):
    steps = [defect.step for defect in DEFECTS if defect.name in SAMPLE]
    assert_passes(defects.run(tmp_path, defects.sound_campaign(1, steps), defects.agents(replicas=1)))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 21))
def test_the_sound_agent_raises_no_false_alarm(tmp_path, seed):
    assert_passes(defects.run(tmp_path, defects.sound_campaign(seed), defects.agents()))
