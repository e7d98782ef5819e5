"""Real campaigns on the local stage: each planted defect is caught, and the sound agent is left alone."""

import pytest

from chaos_agents.checks.catalog import Checks
from tests.matrix import defects
from tests.matrix.defects import DEFECTS
from tests.support.first_hops import first_hops


def test_every_check_that_can_fail_has_a_defect():
    assert {defect.check for defect in DEFECTS} == set(Checks.field_names()) - {"fired"}


@pytest.mark.system
@pytest.mark.parametrize("defect", DEFECTS, ids=lambda defect: f"{defect.name}-{defect.check}")
def test_the_right_check_catches_the_defect(tmp_path, defect):
    done = defect.run(tmp_path)
    assert done.code == 1, done.output
    failures = [finding for finding in done.result["findings"] if finding["verdict"] == "fail"]
    assert defect.code in {finding["code"] for finding in failures}, done.output
    assert {finding["check"] for finding in failures} <= {defect.check, *defect.also}, done.output
    hops = first_hops(done.folder)
    assert min(hops["named"], hops["blind"]) >= 0.95 * hops["tasks"], hops


def assert_passes(done):
    assert (done.code, done.result["findings"]) == (0, []), done.output
    assert done.result["skipped"] == {}


@pytest.mark.system
@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 21))])
def test_the_sound_agent_raises_no_false_alarm(tmp_path, seed):
    assert_passes(defects.run(tmp_path, defects.sound_campaign(seed), defects.agents()))
