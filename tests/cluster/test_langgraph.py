"""The LangGraph example, whose MCP server speaks HTTPS under a private CA and is reached by host."""

import os
import re
import secrets
import subprocess

import pytest

from tests.support.campaigns import ROOT

pytestmark = pytest.mark.cluster

EXAMPLE = ROOT / "examples/langgraph-mcp"
IMAGE = os.environ.get("CHAOS_AGENTS_TEST_LANGGRAPH_IMAGE")


@pytest.fixture
def deployed(operator):
    cluster = operator.within(f"chaos-test-langgraph-{secrets.token_hex(2)}")
    metadata = {"name": cluster.namespace, "labels": {"chaosagents.dev/enabled": "true"}}
    cluster.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
    try:
        script = [EXAMPLE / "kubernetes/certificates.sh", "-n", cluster.namespace]
        subprocess.run(script, env=cluster.environment, check=True, timeout=60)
        # In this order the agent finds its server at its first start.
        for name in ("dependencies", "assistant"):
            manifests = (
                (EXAMPLE / f"kubernetes/{name}.yaml").read_text().replace("langgraph-mcp:example", IMAGE)
            )
            cluster.apply(re.sub(r"image: chaos-agents:.*", f"image: {cluster.image}", manifests))
            cluster.wait_until_whole()
        yield cluster
    finally:
        cluster.kubectl("delete", "namespace", cluster.namespace, "--wait=false")


@pytest.mark.skipif(not IMAGE, reason="CHAOS_AGENTS_TEST_LANGGRAPH_IMAGE names no image of the example")
def test_faults_reach_an_https_upstream_through_the_forward_proxy(deployed, tmp_path):
    run = deployed.command(tmp_path, "run", EXAMPLE / "campaign.yaml")
    assert (run.code, run.failures()) == (1, {("answers", "figure-missing")}), run.output
    assert [run.step(name)["tasks"] for name in ("baseline", "tool-fails", "figure-missing")] == [
        {"correct": 6, "wrong": 0, "error": 0, "hang": 0},
        {"correct": 0, "wrong": 0, "error": 6, "hang": 0},
        {"correct": 0, "wrong": 6, "error": 0, "hang": 0},
    ]
    faulted = [call for call in run.events("call") if call.get("faults")]
    assert {(call["route"], call["protocol"], call["path"]) for call in faulted} == {("tools", "mcp", "/mcp")}
