import os
from pathlib import Path

import pytest

from tests.support import doublers
from tests.support.cluster import Cluster


@pytest.fixture(scope="session")
def operator():
    """The operator's namespace, with the chart installed. The default kubeconfig is never used."""
    kubeconfig, image = (os.environ.get(f"CHAOS_AGENTS_TEST_{name}") for name in ("KUBECONFIG", "IMAGE"))
    if not kubeconfig:
        pytest.skip("CHAOS_AGENTS_TEST_KUBECONFIG names no cluster")
    assert Path(kubeconfig).is_file(), f"CHAOS_AGENTS_TEST_KUBECONFIG: {kubeconfig} is no file"
    assert image and ":" in image, "set CHAOS_AGENTS_TEST_IMAGE to NAME:TAG of an image that the cluster has"
    with Cluster(kubeconfig, image).installed() as cluster:
        yield cluster


@pytest.fixture
def fragile(operator):
    with operator.scratch("fragile") as cluster:
        cluster.deploy_sales("fragile")
        yield cluster


@pytest.fixture(scope="session")
def _hardened(operator):
    with operator.scratch("hardened") as cluster:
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
    with operator.scratch("empty") as cluster:
        doublers.opt_in(cluster)
        yield cluster


@pytest.fixture(scope="session")
def _doubler(operator):
    with operator.scratch("doubler") as cluster:
        doublers.opt_in(cluster)
        doublers.deploy(cluster)
        yield cluster


@pytest.fixture
def doubler(_doubler):
    """Two replicas of the smallest agent, shared as `hardened` is."""
    _doubler.wait_until_whole()
    yield _doubler
    _doubler.kubectl("delete", "faultcampaigns", "--all")
