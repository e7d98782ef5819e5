"""The manual's FastAPI service passes the campaign that its naive twin fails."""

import os

import pytest

from tests.support.campaigns import ROOT, Run

EXAMPLE = ROOT / "examples/fastapi"


def run(folder, service):
    variables = os.environ | {"SERVICE": service, "TASK_TABLE": str(folder / "tasks.db")}
    return Run.of(
        folder / "run", "run", EXAMPLE / "campaign.yaml", "--local", EXAMPLE / "local.yaml", env=variables
    )


def test_the_manual_shows_the_whole_service():
    assert f"```python\n{(EXAMPLE / 'service.py').read_text()}```" in (ROOT / "docs/kit.md").read_text()


@pytest.mark.system
def test_the_service_passes(tmp_path):
    done = run(tmp_path, "service")
    assert (done.code, done.failures()) == (0, set()), done.output


@pytest.mark.slow
def test_its_naive_twin_fails_each_step(tmp_path):
    done = run(tmp_path, "naive")
    assert done.code == 1, done.output
    assert done.failures() >= {
        ("answers", "unavailable"),
        ("hangs", "hang"),
        ("effects", "reply-lost"),
        ("answers", "bad-config"),
        ("reconcile", "killed-while-draining"),
    }, done.output
