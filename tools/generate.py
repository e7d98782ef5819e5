"""Writes the CRD, the plain manifests, the reference and the example's copies: `python -m tools.generate`."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from chaos_agents.spec.crd import custom_resource_definition
from chaos_agents.spec.yaml_text import write_document
from tools.kit_reference import kit_reference
from tools.reference import reference

ROOT = Path(__file__).parents[1]
NAMESPACE = "chaos-agents"

_CRD = "faultcampaigns.chaosagents.dev.yaml"
# A file here that nothing generates is left over, and `kubectl apply -f FOLDER` would apply it.
_WHOLLY_GENERATED = ("crds", "charts/chaos-agents/crds", "operator")


def from_models() -> dict[str, str]:
    crd = _header("the models in chaos_agents/") + write_document(custom_resource_definition())
    # Kustomize reads nothing outside its folder.
    settings = "chaos_agents/demo/config/settings.yaml"
    return {
        f"crds/{_CRD}": crd,
        f"charts/chaos-agents/crds/{_CRD}": crd,
        "docs/reference.md": reference(),
        "docs/kit-reference.md": kit_reference(),
        "docs/clients.md": _printed_by("tests.clients.table"),
        "examples/sales/base/settings.yaml": (ROOT / settings).read_text(encoding="utf-8"),
    }


def _printed_by(module: str) -> str:
    """Tests have no types, so they are run and not imported."""
    return subprocess.check_output([sys.executable, "-m", module], cwd=ROOT, encoding="utf-8")


def from_chart() -> dict[str, str]:
    if not shutil.which("helm"):
        sys.exit("operator/ is rendered by helm, which is not on PATH; install it, or pass --without-helm")
    command = ["helm", "template", "chaos-agents", "charts/chaos-agents", "--namespace", NAMESPACE]
    rendered = subprocess.run(
        [*command, "--kube-version=1.33.0", "--no-hooks"], cwd=ROOT, stdout=subprocess.PIPE, text=True
    )
    if rendered.returncode:
        sys.exit("helm could not render the chart")
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE, "labels": labels}}
    # Versions of helm differ in their blank lines.
    lines = "".join(f"{line}\n" for line in rendered.stdout.splitlines() if line.strip())
    return {"operator/install.yaml": _header("charts/chaos-agents") + write_document(namespace) + lines}


def stale(root: Path, files: dict[str, str]) -> list[str]:
    """The files that are missing, differ, or should not be there."""
    folders = {str(Path(name).parent) for name in files}.intersection(_WHOLLY_GENERATED)
    present = {str(path.relative_to(root)) for folder in folders for path in (root / folder).glob("*")}
    current = {
        name
        for name, content in files.items()
        if (root / name).is_file() and (root / name).read_text(encoding="utf-8") == content
    }
    return sorted((present | files.keys()) - current)


def _untracked(names: list[str]) -> list[str]:
    """None outside a git work tree."""
    if not (ROOT / ".git").exists():
        return []
    command = ["git", "ls-files", "--others", "--", *names]
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout.split()


def _header(source: str) -> str:
    return f"# Generated from {source} by `make generate`. Do not edit.\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail on drift")
    parser.add_argument("--without-helm", action="store_true", help="leave operator/ out")
    options = parser.parse_args()
    files = from_models() | ({} if options.without_helm else from_chart())
    if options.check:
        if drifted := sorted({*stale(ROOT, files), *_untracked(list(files))}):
            sys.exit(f"Out of date or untracked: {', '.join(drifted)}. Run `make generate`, and commit.")
        return
    for name in stale(ROOT, files):
        if name in files:
            (ROOT / name).parent.mkdir(parents=True, exist_ok=True)
            (ROOT / name).write_text(files[name], encoding="utf-8")
        else:
            (ROOT / name).unlink()
        print(name)


if __name__ == "__main__":
    main()
