import tomllib

import pytest

from chaos_agents.base.errors import BadInput
from chaos_agents.spec.files import parse_campaign
from tests.clients.models import MODELS, Seen
from tests.clients.providers import ANSWER
from tests.clients.server import provider
from tests.support.campaigns import ROOT, campaign
from tests.support.shims import running_shim, serving

EXAMPLE = ROOT / "examples" / "custom-fault"


@pytest.fixture(autouse=True)
def installed_example(tmp_path, monkeypatch):
    """What pip would write for the example, and two entry points that are wrong."""
    ((group, points),) = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"][
        "entry-points"
    ].items()
    points |= {"absent": "no_such_module:Fault", "other": "json:JSONDecoder"}
    record = tmp_path / "shouting-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: shouting\nVersion: 1.0\n")
    lines = [f"[{group}]", *(f"{name} = {target}" for name, target in points.items())]
    (record / "entry_points.txt").write_text("\n".join(lines))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLE)


@pytest.mark.parametrize("client", MODELS)
async def test_a_fault_from_another_package_works_in_every_format(client):
    seen = Seen()
    async with serving(provider) as model, running_shim({"llm": model.url}) as shim:
        await shim.arm({"inject": {"custom": {"name": "shout", "settings": {"ending": "!!"}}}})
        await MODELS[client](shim.url(), True, [{"sales": 1250}], seen)
        ((mark,),) = [call.faults for call in await shim.calls(1)]
    assert seen.text == f"{ANSWER.upper()}!!"
    assert (mark.name, mark.edits[0].before, mark.edits[0].after) == ("shout", ANSWER, seen.text)


@pytest.mark.parametrize(
    ("custom", "message"),
    [
        ({"name": "shuot"}, "did you mean shout"),
        ({"name": "shout", "settings": {"endin": "!"}}, "settings.endin"),
        ({"name": "absent"}, "cannot be imported"),
        ({"name": "other"}, "is no fault"),
    ],
)
def test_a_custom_fault_that_cannot_run_is_refused(custom, message):
    step = {"name": "step", "tasks": 1, "faults": [{"inject": {"custom": custom}}]}
    with pytest.raises(BadInput, match=message):
        parse_campaign("test", campaign(steps=[step]))
