"""The init containers' own commands, run as processes. The reader's variables stand for an image's."""

import os
import subprocess
import sys

import pytest

from chaos_agents.control.setup import ShimSetup
from chaos_agents.shim.image_variables import install_reader, with_image_variables
from chaos_agents.shim.outside import Outside
from chaos_agents.shim.probe_client import ProbeClient
from chaos_agents.stages.kubernetes.containers import Workload
from chaos_agents.stages.kubernetes.injection import inject

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="pods run on Linux")


@pytest.fixture
def start_pod(tmp_path, monkeypatch):
    """Gives the shim's setup, and the agent's variables."""
    monkeypatch.setattr(os, "environ", {"PATH": os.environ["PATH"]})

    def here(text):
        return text.replace("/chaos-agents/", f"{tmp_path}/")

    def start_pod(wiring, **image):
        pod = {
            "metadata": {"annotations": {"chaosagents.dev/shim": wiring}},
            "spec": {"containers": [{"name": "agent"}]},
        }
        spec = inject(pod, Workload(image="ours"), "CA")["spec"]
        tools, reader, shim = spec["initContainers"]
        for folder in ("image", "probe"):
            (tmp_path / folder).mkdir()
        install_reader(tmp_path / tools["command"][-1].removeprefix("/chaos-agents/"))
        subprocess.run(map(here, reader["command"]), env=image | {"PATH": "/nothing"}, check=True)
        setup = with_image_variables(ShimSetup.model_validate_json(here(shim["env"][0]["value"])))
        return setup, image | {each["name"]: here(each["value"]) for each in spec["containers"][0]["env"]}

    return start_pod


def test_the_shim_takes_the_images_url_proxy_and_bundle(start_pod, tmp_path):
    certificate = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----"
    (tmp_path / "our ca.pem").write_text(certificate)
    setup, given = start_pod(
        "routes: {llm: OPENAI_BASE_URL, claude: ANTHROPIC_BASE_URL}",
        OPENAI_BASE_URL="https://llm.test/v1",
        HTTPS_PROXY="http://proxy.test:3128",
        SSL_CERT_FILE=str(tmp_path / "our ca.pem"),
        CURL_CA_BUNDLE="/absent",
    )
    assert given["OPENAI_BASE_URL"] == "https://llm.test/v1"
    assert setup.proxy.hosts == {"llm": "llm.test", "claude": "api.anthropic.com"}
    assert os.environ["CHAOS_AGENTS_ORIGINAL_HTTPS_PROXY"] == "http://proxy.test:3128"
    assert list(setup.trust) == ["SSL_CERT_FILE"]
    assert Outside(setup.trust).certificates("SSL_CERT_FILE") == [certificate]


def test_the_images_python_path_still_holds_under_the_probe(start_pod, tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "app" / "sitecustomize.py").write_text("print('customised')")
    (tmp_path / "app" / "theirs.py").write_text("import os; print(os.environ['PYTHONPATH'])")
    _, given = start_pod("{pythonProbe: true, runAsUser: 1}", PYTHONPATH="app")
    ProbeClient(tmp_path / "probe").install()
    printed = subprocess.check_output([sys.executable, "-m", "theirs"], env=given, cwd=tmp_path, text=True)
    assert printed.split() == ["customised", f"{tmp_path}/probe:app"]
