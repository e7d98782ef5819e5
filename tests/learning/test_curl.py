import pytest

from chaos_agents.base.errors import BadInput
from chaos_agents.learning.command import read_command
from chaos_agents.learning.credentials import take_credentials
from chaos_agents.learning.curl import read_curl

TOKEN = "tok-planted-0123456789"
ASKED = {"path": "/ask", "json": {"question": "What's in Zürich?"}}
PASTED = {
    "a manual": """$ curl -sS -X POST http://localhost:8000/ask \\\n"""
    """  -H 'Content-Type: application/json' \\\n"""
    """  -d '{"question": "What'"'"'s in Zürich?"}' | jq .answer""",
    "a manual, saved on Windows": "\ufeffcurl localhost:8000/ask \\\r\n"
    ' --json "{\\"question\\": \\"What\'s in Zürich?\\"}"\r\n',
    "lines that were joined": """curl -XPOST localhost:8000/ask \\ """
    """--json '{"question": "What'\\''s in Zürich?"}' # ask""",
    "Chrome": """curl 'http://localhost:8000/ask' -H 'accept: */*' -H 'content-type: application/json' """
    """-H 'sec-ch-ua: "Chromium";v="130"' -H 'origin: http://localhost:3000' -H 'user-agent: Mozilla' """
    """--data-raw $'{"question":"What\\'s in Z\\u00fcrich?"}' --compressed""",
    "Chrome on Windows": 'curl ^"http://localhost:8000/ask^" ^\n  -H ^"content-type: application/json^" ^\n'
    '  --data-raw ^"^{^\\^"question^\\^":^\\^"What\'s in Zürich?^\\^"^}^"',
    "Postman": """curl --location --request POST --url "$BASE_URL/ask" """
    """--data "{\\"question\\": \\"What's in $CITY?\\"}\"""",
    "a here-document": """curl localhost:8000/ask -d @- <<'EOF'\n{"question": "What's in Zürich?"}\nEOF""",
}


@pytest.mark.parametrize("source", PASTED)
def test_a_request_reads_the_same_wherever_it_was_copied_from(source):
    assert read_curl(PASTED[source], {"CITY": "Zürich"}).written() == ASKED


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_body_comes_from_a_file(tmp_path, encoding):
    (file := tmp_path / "body.json").write_text('{"question": "What\'s in Zürich?"}\r\n', encoding)
    assert read_curl(f"curl localhost/ask --json @{file}", {}).written() == ASKED


@pytest.mark.parametrize(
    ("curl", "written"),
    [
        ("curl -G localhost/ask?a=1 --data-urlencode 'q=a b&c'", {"path": "/ask?a=1&q=a+b%26c"}),
        ("curl -X DELETE localhost/jobs/1", {"method": "DELETE", "path": "/jobs/1"}),
        ("""curl localhost --json '{"a": "$(task.id)"}'""", {"path": "/", "json": {"a": "$$(task.id)"}}),
        (
            "curl localhost/ask -d q=hi -d n=2",
            {
                "path": "/ask",
                "headers": {"Content-Type": "application/x-www-form-urlencoded"},
                "body": "q=hi&n=2",
            },
        ),
    ],
)
def test_other_kinds_of_request(curl, written):
    assert read_curl(curl, {}).written() == written


@pytest.mark.parametrize(
    ("curl", "cause"),
    [
        ("", "does not start with curl"),
        ("http POST :8000/ask", "does not start with curl"),
        ("curl -s", "has no URL"),
        ("curl localhost -d '{", "' is never closed"),
        ("curl localhost -d {question:hi}", "not valid JSON"),
        ("curl localhost -H Authorization: Bearer " + TOKEN, "3 words that are no option"),
        ("curl localhost -H", "-H has no value"),
        ("curl localhost --aws-sigv4 x", "--aws-sigv4 is not supported"),
        ("curl ws://localhost/ask", "not one of HTTP"),
        ("curl localhost:99999", "not one of HTTP"),
        ("curl localhost -d @missing.json", "missing.json: No such file"),
        ("curl localhost -F file=@a.pdf", "uploads a file"),
        ('curl localhost -H "X-Key: $(cat key)"', "which is not run"),
        (f"curl localhost/ask?api_key={TOKEN}", "api_key is a credential"),
    ],
)
def test_a_command_that_will_not_do_gets_its_cause_and_is_not_repeated(curl, cause):
    with pytest.raises(BadInput, match=cause) as raised:
        read_curl(curl, {})
    assert TOKEN not in str(raised.value)


@pytest.mark.parametrize(
    ("option", "exported", "source"),
    [
        (
            '-H "Authorization: Bearer $MINE"',
            True,
            {"name": "Authorization", "prefix": "Bearer ", "env": "MINE"},
        ),
        (f"-H 'x-api-key: {TOKEN}'", True, {"name": "X-Api-Key", "env": "MINE"}),
        (f"-H 'x-api-key: {TOKEN}'", False, {"name": "X-Api-Key", "env": "BOT_API_KEY"}),
        (f"-u me:{TOKEN}", False, {"name": "Authorization", "prefix": "Basic ", "env": "BOT_TOKEN"}),
        (f"-b 'sid={TOKEN}'", False, {"name": "Cookie", "env": "BOT_COOKIE"}),
    ],
)
def test_a_credential_becomes_the_name_of_a_variable(option, exported, source):
    environment = {"MINE": TOKEN} if exported else {}
    request = read_curl(f"curl localhost/ask -H 'Idempotency-Key: a1' {option}", environment)
    taken = take_credentials([request], "bot", environment)
    assert (taken.headers_from, bool(taken.unexported)) == ([source], not exported)
    assert request.headers == {"Idempotency-Key": "a1"}


def test_a_command_keeps_no_credential():
    words = ["env", "MODE=x", f"DB=redis://:{TOKEN}@db", "python", "a.py", "--api-key", TOKEN, "--port", "80"]
    command = read_command(words)
    assert command.words == ["python", "a.py", "--api-key", "$(env.API_KEY)", "--port", "$(PORT)"]
    assert (command.env, list(command.unexported)) == ({"MODE": "x", "DB": "$(env.DB)"}, ["DB", "API_KEY"])
