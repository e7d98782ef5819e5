"""What the package imports, against what it declares. `make test-lowest` runs these too."""

import ast
import re
import ssl
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import aiohttp
import pytest

from chaos_agents.control.certificates import new_authority
from chaos_agents.shim.metrics import showing_metrics
from chaos_agents.stages.local.ports import LOOPBACK, free_port
from tests.support.campaigns import ROOT
from tests.support.shims import running_shim

# Each is imported only by a program that already has the framework that it is for.
ADAPTERS = {"pytest_plugin.py", "langchain.py", "autogen.py", "crewai.py"}
FILES = [file for file in (ROOT / "chaos_agents").rglob("*.py") if file.name not in ADAPTERS]
# Python has the first from 3.14, and the second stands in for it until then.
BY_VERSION = {"compression", "backports"}


def normal(name):
    return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", name)[0]).lower()


@pytest.mark.system
def test_every_package_that_is_imported_is_declared_with_its_lowest_version():
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert [each for each in requirements if ">=" not in each] == []
    imported = {
        (getattr(node, "module", None) or node.names[0].name).partition(".")[0]
        for file in FILES
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Import | ast.ImportFrom)
    }
    providers, declared = packages_distributions(), set(map(normal, requirements))
    outside = imported - {"chaos_agents", *sys.stdlib_module_names, *BY_VERSION}
    assert {name for name in outside if declared.isdisjoint(map(normal, providers[name]))} == set()


@pytest.mark.system
@pytest.mark.parametrize("is_load", [True, False], ids=["load", "the rest"])
def test_every_module_can_be_imported(is_load):
    """The load patches its process, so it gets one of its own."""
    paths = [file.relative_to(ROOT).with_suffix("").parts for file in FILES if file.stem != "__main__"]
    modules = [".".join(parts) for parts in paths if (parts[1] == "load") == is_load]
    program = "; ".join(f"import {name}" for name in ["locust"] * is_load + modules)
    finished = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr


async def test_a_shim_serves_its_metrics_to_the_scraper_alone(tmp_path):
    def tls_of(identity):
        tls = ssl.create_default_context()
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        (tmp_path / "client.pem").write_text(identity.certificate + identity.key)
        tls.load_cert_chain(tmp_path / "client.pem")
        return tls

    port, scraper = free_port(), new_authority()
    url = f"https://{LOOPBACK}:{port}/metrics"
    async with (
        running_shim(join=False) as shim,
        showing_metrics(shim.inside, LOOPBACK, port, scraper.certificate),
        aiohttp.ClientSession() as http,
        http.get(url, ssl=tls_of(scraper)) as reply,
    ):
        for other in (False, tls_of(new_authority())):
            with pytest.raises(aiohttp.ClientError):
                await http.get(url, ssl=other)
        assert "# TYPE chaos_agents_" in await reply.text()
