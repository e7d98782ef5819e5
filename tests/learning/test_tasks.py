"""From requests to tasks, with no agent."""

import pytest

from chaos_agents.learning import endpoints, ids
from chaos_agents.learning.curl import read_curl
from chaos_agents.learning.tasks import task_of
from chaos_agents.spec.load import Task

EXPECT = {"expect": [{"number": 1}]}


def curl(path, body):
    return read_curl(f"curl localhost{path} --json '{body}'", {})


def test_ids_of_sessions_and_requests_become_fresh_and_those_of_records_stay():
    asked = curl("/ask", '{"message": "Hi", "thread_id": "t1", "requestId": "r1", "order_id": "A17"}')
    (fresh,) = ids.with_marker(ids.with_fresh_ids([asked], "session", "request"))
    assert list(fresh.json.values()) == ["Hi Reference $(task.marker).", "$(task.uuid)", "$(task.id)", "A17"]
    assert ids.with_marker([asked]) == [asked], "tasks that share a session get no marker"


def test_a_second_turn_takes_the_id_that_the_first_reply_gives():
    first, second = curl("/chat", '{"message": "Hi"}'), curl("/chat", '{"message": "And?", "threadId": "t9"}')
    assert ids.carry([first], [{"thread_id": "t1"}], second)
    assert (first.save, second.json["threadId"]) == ({"threadid": {"at": "$.thread_id"}}, "$(threadid)")


def test_two_questions_with_ids_of_their_own_are_no_session():
    first, second = (curl("/chat", f'{{"message": "Hi", "thread_id": "{each}"}}') for each in ("t1", "t2"))
    assert not ids.shares_session([first], second) and not ids.open_slots([first], second)


@pytest.mark.parametrize(
    ("documents", "form", "question"),
    [
        (
            {"/v1/models": {"data": [{"id": "helper"}]}},
            {"model": "helper", "path": "/v1/chat/completions"},
            "",
        ),
        (
            {"/.well-known/agent.json": {"url": "http://a/rpc", "skills": [{"examples": ["Sum 1 and 2"]}]}},
            {"version": "0.3", "path": "/rpc"},
            "Sum 1 and 2",
        ),
        (
            {
                "/.well-known/agent-card.json": {
                    "supportedInterfaces": [{"url": "http://a", "protocolBinding": "JSONRPC"}],
                    "skills": [],
                }
            },
            {"path": "/"},
            "",
        ),
    ],
)
async def test_an_endpoint_of_a_known_protocol_is_asked_in_its_short_form(documents, form, question):
    async def get(path):
        return documents.get(path)

    (request,) = await endpoints.described(get)
    task = Task.model_validate(task_of([request], [EXPECT]))
    assert ((task.openai or task.a2a).written(), task.say) == (form, question or endpoints.QUESTION)


async def test_only_operations_that_take_a_question_are_tried():
    def post(*fields):
        schema = {"required": list(fields), "properties": {name: {"type": "string"} for name in fields}}
        return {"post": {"requestBody": {"content": {"application/json": {"schema": schema}}}}}

    async def get(path):
        paths = {"/refunds": post("order"), "/feedback": post("text"), "/ask": post("query", "session_id")}
        return {"paths": paths} if path == "/openapi.json" else None

    found = [request.written() for request in await endpoints.described(get)]
    assert found == [{"path": "/ask", "json": {"query": endpoints.QUESTION, "session_id": "session_id-1"}}]
