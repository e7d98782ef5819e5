"""The small wheel holds all that the kit needs, and needs only pydantic."""

import ast
import subprocess
import sys
import tomllib

import pytest

from tests.support.campaigns import ROOT

HOME = ROOT / "wheels/kit"
FRAMEWORKS = ("langchain.py", "autogen.py", "crewai.py")


def test_its_files_import_only_each_other_the_standard_library_and_pydantic():
    own, main = (tomllib.loads((folder / "pyproject.toml").read_text()) for folder in (HOME, ROOT))
    assert own["project"]["version"] == main["project"]["version"]
    assert set(own["project"]["dependencies"]) <= set(main["project"]["dependencies"])
    paths = [
        ROOT / each for each in own["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"].values()
    ]
    files = {file for path in paths for file in (path, *path.glob("*.py")) if file.suffix == ".py"}
    modules = {".".join(f.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__") for f in files}
    for file in (file for file in files if file.name not in FRAMEWORKS):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                name = getattr(node, "module", None) or node.names[0].name
                outside = name.partition(".")[0] in (*sys.stdlib_module_names, "pydantic", "pydantic_core")
                assert outside or name in modules, f"{file} imports {name}"


@pytest.mark.slow
def test_it_works_alone(tmp_path):
    def run(*command):
        return subprocess.run(
            command, check=True, capture_output=True, text=True, cwd=tmp_path, timeout=600
        ).stdout

    run(sys.executable, "-m", "venv", "venv")
    run("venv/bin/pip", "install", HOME)
    installed = {line.partition("==")[0].split()[0] for line in run("venv/bin/pip", "freeze").splitlines()}
    assert "chaos-agents-kit" in installed and len(installed) <= 6, installed
    run("venv/bin/python", "-c", "from chaos_agents import probes")
    run("venv/bin/python", ROOT / "tests/kit/worker.py", tmp_path, "finish")
    assert len((tmp_path / "mails").read_text().split()) == 1
