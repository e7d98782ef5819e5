"""What becomes of stored runs when the chart is upgraded, removed, or installed with no storage class."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest

from tests.support import doublers
from tests.support.campaigns import ROOT
from tests.support.cluster import eventually
from tests.support.doublers import doubling, errors

pytestmark = [pytest.mark.cluster, pytest.mark.slow]

EARLIER_COMMIT = "9858764"
EARLIER_IMAGE = os.environ.get("CHAOS_AGENTS_TEST_EARLIER_IMAGE")
IS_DEFAULT = "storageclass.kubernetes.io/is-default-class"
HASH_THE_RUNS = """
import hashlib, pathlib, sys
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    print(path.name, hashlib.sha256(path.read_bytes()).hexdigest())
"""


def uninstall(operator):
    operator.call("helm", "uninstall", "chaos-agents", "--wait")
    eventually(lambda: not operator.get("pods")["items"], "the operator is gone")


@pytest.mark.skipif(not EARLIER_IMAGE, reason="needs CHAOS_AGENTS_TEST_EARLIER_IMAGE")
def test_runs_on_an_existing_claim_are_fetched_whole_after_an_upgrade(operator, empty, tmp_path):
    archive = subprocess.check_output(["git", "archive", EARLIER_COMMIT, "charts", "crds"], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive, check=True)
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    operator.apply(
        {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "own"}, "spec": claim}
    )
    # As the earlier version knew it.
    campaign = doubling("earlier", errors())
    del campaign["spec"]["recovery"]["watch"]

    def finished(number):
        return eventually(
            lambda: (status := empty.status("earlier")).get("number") == number and status.get("verdict"),
            f"run {number} has ended",
        )

    with operator.authority_kept():
        uninstall(operator)
        operator.kubectl("apply", "--server-side", "--force-conflicts", "-f", tmp_path / "crds")
        replace(operator, image=EARLIER_IMAGE).helm_install(
            "--skip-crds", "--set=runs.existingClaim=own", chart=tmp_path / "charts/chaos-agents"
        )
        doublers.deploy(empty, replicas=1)
        empty.apply(campaign)
        assert finished(1) == "pass"
        empty.steer("again", "earlier")
        assert finished(2) == "pass"
        uid = empty.get("faultcampaign/earlier")["metadata"]["uid"]
        stored = [
            operator.python("deploy/chaos-agents", HASH_THE_RUNS, f"/runs/{uid}{end}") for end in ("", "_2")
        ]

        operator.helm_install(values_from="--reset-then-reuse-values")
        for number, hashes in enumerate(stored, start=1):
            run = empty.command(tmp_path / str(number), "fetch", "earlier", "--run", number)
            fetched = subprocess.check_output([sys.executable, "-c", HASH_THE_RUNS, run.folder], text=True)
            assert (run.code, fetched, "report.html" in hashes) == (0, hashes, True), run.output
        empty.kubectl("rollout", "restart", "deployment/agent")
        empty.wait_until_whole()
        eventually(lambda: len(empty.get("pods")["items"]) == 2, "the earlier pod is gone")
        empty.steer("again", "earlier")
        assert finished(3) == "pass", empty.status("earlier")
        assert not [run for run in empty.status("earlier")["history"] if "removed" in run["run"]]


def test_runs_outlast_an_uninstall_and_with_no_storage_class_the_value_to_set_is_named(
    operator, doubler, tmp_path
):
    def doctor(code):
        arguments = ("doctor", "--operator-namespace", operator.namespace)
        return " ".join(doubler.steer(*arguments, code=code).split())

    doubler.apply(doubling("kept"))
    earlier = doubler.finished("kept")["run"]
    classes = operator.get("storageclasses")["items"]
    (name,) = (each["metadata"]["name"] for each in classes if IS_DEFAULT in each["metadata"]["annotations"])
    with operator.authority_kept():
        uninstall(operator)
        operator.helm_install("--skip-crds")
        eventually(
            lambda: doubler.status("kept")["run"] != earlier, "the run has a token of this installation"
        )
        assert doubler.command(tmp_path, "fetch", "kept").code == 0

        uninstall(operator)
        operator.kubectl("delete", "pvc/chaos-agents-runs")
        operator.kubectl("annotate", "--overwrite", "storageclass", name, f"{IS_DEFAULT}=false")
        try:
            operator.helm_install("--skip-crds")
            advice = f"Set the chart's runs.storageClass to {name}"
            assert advice in operator.call("helm", "get", "notes", "chaos-agents").stdout
            assert advice in doctor(code=3)
            assert "It was lost" in eventually(
                lambda: doubler.status("kept")["run"].get("removed"), "it is marked"
            )

            # The plain manifests cannot look for a class, so their claim waits for one.
            operator.helm_install("--skip-crds", "--no-hooks", "--set=runs.storageClass=none", "--wait=false")
            eventually(lambda: "No storage class serves" in doctor(code=3), "the claim is named")
        finally:
            operator.kubectl("annotate", "--overwrite", "storageclass", name, f"{IS_DEFAULT}=true")
            uninstall(operator)
            operator.kubectl("delete", "pvc/chaos-agents-runs", "--ignore-not-found")
