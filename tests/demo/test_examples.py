"""The examples on other people's frameworks, through the real command."""

import pytest

from tests.support.campaigns import ROOT, Run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "protocol", "outcomes"),
    [
        ("langgraph-mcp", "mcp", {"tool-fails": "error", "figure-missing": "wrong"}),
        ("a2a", "a2a", {"peer-down": "error", "garbled-handoff": "wrong", "stream-ends-early": "wrong"}),
    ],
)
def test_the_campaign_finds_what_the_readme_says(tmp_path, name, protocol, outcomes):
    example = ROOT / "examples" / name
    assert not any("chaos_agents" in file.read_text() for file in example.glob("*.py"))
    done = Run.of(tmp_path, "run", example / "campaign.yaml", "--local", example / "local.yaml")
    failures = {("answers", step) for step, outcome in outcomes.items() if outcome == "wrong"}
    assert (done.code, done.failures()) == (1, failures), done.output
    for step, outcome in {"baseline": "correct", **outcomes}.items():
        assert done.step(step)["tasks"][outcome] == 6, done.output
    assert {call["protocol"] for call in done.events("call") if call.get("faults")} == {protocol}
