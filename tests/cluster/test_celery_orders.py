"""The example with a stock Celery worker: a pod with no port, and a database URL in a Secret."""

import os
import secrets

import pytest

from tests.support.celery_orders import EXAMPLE, FAILURES, check

pytestmark = pytest.mark.cluster

IMAGE = os.environ.get("CHAOS_AGENTS_TEST_CELERY_IMAGE")


@pytest.mark.skipif(not IMAGE, reason="CHAOS_AGENTS_TEST_CELERY_IMAGE names no image of the example")
@pytest.mark.parametrize("version", FAILURES)
def test_fragile_fails_and_hardened_passes(operator, tmp_path, version):
    cluster = operator.within(f"chaos-test-orders-{secrets.token_hex(2)}")
    metadata = {"name": cluster.namespace, "labels": {"chaosagents.dev/enabled": "true"}}
    cluster.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
    try:
        for name in ("servers", "orders"):
            manifests = (EXAMPLE / f"kubernetes/{name}.yaml").read_text()
            cluster.apply(manifests.replace("celery-orders:example", IMAGE).replace("fragile", version))
            cluster.wait_until_whole()
        check(cluster.command(tmp_path, "run", EXAMPLE / "campaign.yaml"), version)
    finally:
        cluster.kubectl("delete", "namespace", cluster.namespace, "--wait=false")
