import pytest
import yaml

from chaos_agents.base.errors import BadInput
from chaos_agents.cli import library
from chaos_agents.faults.catalog import Inject
from chaos_agents.spec.campaign import FaultSpec


def test_every_fault_is_listed_with_an_example_that_a_campaign_takes():
    lines = "\n".join(library.listing()).splitlines()
    examples = [yaml.safe_load(line) for line in lines if line.startswith("    inject:")]
    assert {FaultSpec.model_validate(each).kind for each in examples} == set(Inject.field_names()) - {
        "custom"
    }


@pytest.mark.parametrize(("name", "kind"), library.built_in().items())
def test_a_faults_description_names_each_setting(name, kind):
    text = "\n".join(library.description(name))
    assert all(f"\n  {setting}: " in text for setting in kind.field_names())


def test_a_typo_gets_a_suggestion():
    with pytest.raises(BadInput, match="did you mean dropReply"):
        list(library.description("dropreplay"))
