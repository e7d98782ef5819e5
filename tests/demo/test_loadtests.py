"""The ready campaigns in loadtests/, against the demo's agents."""

import pytest

from chaos_agents.spec.files import load_together
from tests.support.campaigns import ROOT, Run

LOADTESTS, DEMO = ROOT / "loadtests", ROOT / "chaos_agents/demo"
FAILURES = {
    "hang": {
        ("hangs", step) for step in ("tool-never-answers", "model-never-finishes", "peer-never-answers")
    },
    "ghost": {("ghosts", step) for step in ("half-written-file", "syntax-error", "tool-renamed")},
    "drift": {(check, step) for check in ("effects", "reconcile") for step in ("reply-lost", "store-down")},
    "leak": {("leaks", "tool-errors")},
}


def run(folder, kind, agents):
    return Run.of(folder, "run", LOADTESTS / f"{kind}.yaml", "--local", DEMO / f"{agents}.yaml")


def test_every_campaign_is_valid_has_its_cases_and_is_in_the_readme():
    assert {path.stem for path in LOADTESTS.glob("*.yaml")} == FAILURES.keys()
    for kind, failures in FAILURES.items():
        spec = load_together(LOADTESTS / f"{kind}.yaml", DEMO / "fragile.yaml")[0].spec
        assert len(spec.load.tasks[0].cases) == 8
        assert {step for _, step in failures} <= {step.name for step in spec.steps}
        assert f"[{kind}.yaml]" in (LOADTESTS / "README.md").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("kind", FAILURES)
def test_the_fragile_agents_fail_for_the_stated_reason(tmp_path, kind):
    done = run(tmp_path, kind, "fragile")
    checks = {check for check, _ in FAILURES[kind]}
    assert {each for each in done.failures() if each[0] in checks} == FAILURES[kind], done.output
    assert done.code == 1


@pytest.mark.slow
@pytest.mark.parametrize("kind", FAILURES)
def test_the_hardened_agents_pass(tmp_path, kind):
    done = run(tmp_path, kind, "hardened")
    assert (done.code, done.result["verdict"]) == (0, "pass"), done.output
