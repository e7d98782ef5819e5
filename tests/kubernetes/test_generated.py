import re
import tomllib

import pytest
import yaml

from chaos_agents.base.model import Model
from chaos_agents.checks.catalog import Checks
from chaos_agents.faults.catalog import Inject
from chaos_agents.operator.settings import Settings
from chaos_agents.spec.crd import custom_resource_definition, structural_schema
from chaos_agents.spec.files import load_all
from tests.support.campaigns import ROOT
from tools.generate import stale
from tools.reference import reference


def fields_of(schema, path=""):
    inner = schema.get("items") or schema.get("additionalProperties")
    if inner:
        yield from fields_of(inner, path)
    for name, field in schema.get("properties", {}).items():
        yield f"{path}.{name}", field
        yield from fields_of(field, f"{path}.{name}")


def test_every_field_of_the_resource_is_explained_and_left_as_written():
    (version,) = custom_resource_definition()["spec"]["versions"]
    fields = dict(fields_of(version["schema"]["openAPIV3Schema"]))
    assert ".spec.steps.faults.inject.corrupt" in fields
    assert [path for path, field in fields.items() if "description" not in field] == [
        ".metadata",
        ".metadata.name",
    ]
    assert [path for path, field in fields.items() if "default" in field] == []
    assert fields[".spec.load.deadline"]["description"].endswith('Default: "30s".')


def test_a_union_is_refused_with_the_fix():
    class Either(Model):
        value: int | str

    with pytest.raises(TypeError, match="one optional field for each type"):
        structural_schema(Either)


def test_the_reference_has_every_fault_and_check_and_no_broken_link():
    text = reference()
    assert all(f"| `{name}` |" in text for name in (*Inject.field_names(), *Checks.field_names()))
    headings = re.findall(r"(?m)^### (\w+)$", text.lower())
    assert len(headings) == len(set(headings)), "two models have one name"
    assert set(re.findall(r"\]\(#(\w+)\)", text)) <= set(headings)


def test_drift_is_a_file_that_is_changed_missing_or_left_over(tmp_path):
    (tmp_path / "crds").mkdir()
    for name in ("same", "changed", "left-over"):
        (tmp_path / "crds" / name).write_text("old")
    wanted = {"crds/same": "old", "crds/changed": "new", "crds/missing": "new"}
    assert stale(tmp_path, wanted) == ["crds/changed", "crds/left-over", "crds/missing"]


def test_the_manifests_name_this_version_and_give_settings_that_the_operator_takes():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    documents = yaml.safe_load_all((ROOT / "operator/install.yaml").read_text())
    (deployment,) = [each for each in documents if each["kind"] == "Deployment"]
    (container,) = deployment["spec"]["template"]["spec"]["containers"]
    settings = Settings.model_validate_json(container["env"][0]["value"])
    examples = "".join(path.read_text() for path in (ROOT / "examples/sales/base").glob("*.yaml"))
    assert {settings.shim.image, *re.findall(r"image: (.*)", examples)} == {f"chaos-agents:{version}"}


@pytest.mark.parametrize("agent", ["analyst", "specialist"])
def test_the_example_has_the_routes_of_the_local_demo(agent):
    (in_pod,) = load_all(ROOT / f"examples/sales/base/{agent}.yaml")
    (local,) = load_all(ROOT / "chaos_agents/demo/fragile.yaml")
    assert in_pod.routes == next(each.shim.routes for each in local.processes if each.name == agent)
