import contextlib
import os
import secrets
from pathlib import Path

import pytest

from tests.support import doublers
from tests.support.campaigns import ROOT
from tests.support.cluster import Cluster


@pytest.fixture(scope="session")
def operator():
    """The operator's namespace, with the chart installed. The default kubeconfig is never used."""
    kubeconfig, image = (os.environ.get(f"CHAOS_AGENTS_TEST_{name}") for name in ("KUBECONFIG", "IMAGE"))
    if not kubeconfig:
        pytest.skip("CHAOS_AGENTS_TEST_KUBECONFIG names no cluster")
    assert Path(kubeconfig).is_file(), f"CHAOS_AGENTS_TEST_KUBECONFIG: {kubeconfig} is no file"
    assert image and ":" in image, "set CHAOS_AGENTS_TEST_IMAGE to NAME:TAG of an image that the cluster has"
    cluster = Cluster(kubeconfig, image)
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    metadata = {"name": cluster.namespace, "labels": labels}
    cluster.kubectl(
        "wait",
        "--for=delete",
        "namespaces",
        "--field-selector",
        f"metadata.name={cluster.namespace},status.phase=Terminating",
        "--timeout=120s",
    )
    cluster.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
    try:
        if cluster.kubectl("get", "-f", ROOT / "crds", "--ignore-not-found"):
            # Helm would keep the resource of an earlier installation, or refuse to change it.
            cluster.kubectl("apply", "--server-side", "--force-conflicts", "-f", ROOT / "crds")
            cluster.helm_install("--skip-crds")
        else:
            cluster.helm_install()
        yield cluster
    finally:
        cluster.call("helm", "uninstall", "chaos-agents", "--ignore-not-found")
        cluster.kubectl("delete", "namespace", cluster.namespace, "--wait=false")


@contextlib.contextmanager
def _namespace(operator, version):
    cluster = operator.within(f"chaos-test-{version}-{secrets.token_hex(2)}")
    try:
        yield cluster
    finally:
        cluster.kubectl("delete", "namespace", cluster.namespace, "--wait=false", "--ignore-not-found")


@pytest.fixture
def fragile(operator):
    with _namespace(operator, "fragile") as cluster:
        cluster.deploy_sales("fragile")
        yield cluster


@pytest.fixture(scope="session")
def _hardened(operator):
    with _namespace(operator, "hardened") as cluster:
        cluster.deploy_sales("hardened")
        yield cluster


@pytest.fixture
def hardened(_hardened):
    """One deployment serves many tests, each of which finds it whole and with no campaign."""
    _hardened.wait_until_whole()
    yield _hardened
    _hardened.kubectl("delete", "faultcampaigns", "--all")


@pytest.fixture
def empty(operator):
    """A new namespace that has opted in."""
    with _namespace(operator, "empty") as cluster:
        doublers.opt_in(cluster)
        yield cluster


@pytest.fixture(scope="session")
def _doubler(operator):
    with _namespace(operator, "doubler") as cluster:
        doublers.opt_in(cluster)
        doublers.deploy(cluster)
        yield cluster


@pytest.fixture
def doubler(_doubler):
    """Two replicas of the smallest agent, shared as `hardened` is."""
    _doubler.wait_until_whole()
    yield _doubler
    _doubler.kubectl("delete", "faultcampaigns", "--all")
