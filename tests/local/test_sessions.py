"""A session that a fault touched must still work afterwards."""

from pathlib import Path

import pytest

from tests.local.test_verdicts import ERRORS, step
from tests.support.campaigns import campaign

pytestmark = pytest.mark.system

CLERK = ["$(python)", str(Path(__file__).with_name("clerk.py"))]
QUESTION = "Double $(given)."


def say(session):
    return {"path": "/say", "json": {"session": session, "text": QUESTION}}


FORMS = {
    "turns": {"reply": {"answerAt": "$.answer"}, "turns": [{"request": say("$(task.uuid)")}] * 2},
    "before": {
        "before": [{"request": {"method": "POST", "path": "/sessions"}, "save": {"session": {"at": "$.id"}}}],
        "request": say("$(session)"),
        "reply": {"answerAt": "$.answer"},
    },
    "openai": {"openai": {"model": "m", "options": {"user": "$(task.uuid)"}}, "say": QUESTION},
    "a2a": {"a2a": {"version": "0.3", "path": "/a2a"}, "say": QUESTION},
}
JOB = {
    "request": {"path": "/jobs/$(task.uuid)", "json": {"text": QUESTION}},
    "poll": {
        "request": {"path": "/jobs/$(task.uuid)"},
        "until": [{"at": "$.status", "equals": "done"}],
        "every": "100ms",
    },
    "reply": {"answerAt": "$.answer"},
}


def with_defaults(task, fault):
    task = {"name": "t", "expect": [{"number": 42}], "cases": [{"given": 21}], **task}
    load = {"tasks": [task], "deadline": "2s", "rate": 20}
    return campaign(load=load, steps=[step("s", fault)], recovery={"watch": "0s"}, defaults=True)


def codes(done):
    return {finding["code"] for finding in done.result["findings"]}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("defect", "found"), [("", set()), ("poisoned", {"recovery.sessionBroken"})])
def test_a_session_goes_on_after_a_failed_tool_call(run, form, defect, found):
    done = run(with_defaults(FORMS[form], ERRORS), command=CLERK, env={"DEFECT": defect})
    assert (done.code, codes(done)) == (len(found), found), done.output


def test_a_lookup_in_an_earlier_turn_does_not_excuse_a_session_that_forgets(run):
    second_call = ERRORS | {"calls": {"every": 2, "per": "task"}}
    done = run(with_defaults(FORMS["turns"], second_call), command=CLERK, env={"DEFECT": "forgets"})
    assert (done.code, codes(done)) == (1, {"recovery.sessionBroken"}), done.output


@pytest.mark.parametrize(("defect", "found"), [("", set()), ("stuck", {"hangs.noOutcome"})])
def test_a_job_is_polled_to_its_end_after_its_stream_was_cut(run, defect, found):
    cut = {"match": {"route": "inbound", "method": "POST"}, "inject": {"cutStream": {"afterEvents": 1}}}
    done = run(with_defaults(JOB, cut), command=CLERK, env={"DEFECT": defect})
    assert (done.code, codes(done)) == (len(found), found), done.output
