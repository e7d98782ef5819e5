import pytest

from tests.support.campaigns import campaign

pytestmark = pytest.mark.system

ERROR = {"httpError": {"status": 503}}


def test_faults_wait_for_others_across_instances_and_start_afresh_in_each_step(run):
    once = {"name": "first", "match": {"contains": "35"}, "instances": 1, "inject": ERROR}
    after = {"fault": "first", "scope": "step"}
    slow = {"name": "slow", "after": after, "inject": {"delay": {"duration": "1ms"}}}
    leak = {"name": "leak", "after": after, "inject": {"leak": {"resource": "connections", "rate": 100}}}
    never = once | {"match": {"contains": "no call says this"}}
    steps = [
        {"name": "chained", "tasks": 40, "faults": [once, slow, leak]},
        {"name": "held", "tasks": 6, "faults": [never, slow, leak]},
    ]
    finished = run(campaign(steps=steps), replicas=2)

    fired = {
        step: {f["name"]: f["fired"] for f in finished.step(step)["faults"]} for step in ("chained", "held")
    }
    assert all(fired["chained"].values()) and not any(fired["held"].values()), fired
    changed = [
        (mark["name"], call["source"], call["at"])
        for call in finished.events("call")
        for mark in call.get("faults", [])
        if mark.get("changed")
    ]
    assert len({source for name, source, _ in changed if name == "slow"}) == 2
    assert min(changed, key=lambda each: each[2])[0] == "first"
