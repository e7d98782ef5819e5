import base64
import html
import json
import random
import re
import string
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chaos_agents.base.credentials import is_credential, secrets_in_path, shortened
from chaos_agents.base.scrubber import Scrubber
from tests.support.placeholders import MASK, plain

TAIL = "Zx81Qw72Er63Ty54Ui45Op36As27Df18Gh09Jk"


def knowing(*secrets):
    scrubber = Scrubber()
    for secret in secrets:
        scrubber.add(secret)
    return scrubber


@pytest.mark.parametrize(
    "name",
    [
        "Authorization",
        "X-Api-Key",
        "x-goog-api-key",
        "apiKey",
        "OPENAI_API_KEY_2",
        "PGPASSWORD",
        "MYSQL_PWD",
        "PGPASS",
        "dbpwd",
        "ADMIN_PW",
        "GITHUB_PAT",
        "NPMTOKEN",
        "DB_PASS",
        "client_secret",
        "Set-Cookie",
        "refresh_token",
        "HF_TOKEN",
        "X-Amz-Signature",
        "SECRET_KEY_BASE",
        "Ocp-Apim-Subscription-Key",
    ],
)
def test_names_of_credentials(name):
    assert is_credential(name)


@pytest.mark.parametrize(
    "name",
    [
        "PWD",
        "OLDPWD",
        "PGPASSFILE",
        "GIT_ASKPASS",
        "PROXY_BYPASS",
        "compass",
        "secretary",
        "secretName",
        "max_tokens",
        "token_type",
        "nextPageToken",
        "PASSWORD_FILE",
        "SSH_AUTH_SOCK",
        "author",
        "Idempotency-Key",
        "passenger",
        "keyword",
        "TOKENIZERS_PARALLELISM",
        "Access-Control-Allow-Credentials",
    ],
)
def test_other_names(name):
    assert not is_credential(name)


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("Incorrect key provided: ", f"sk-proj-{TAIL}", "."),
        ("x\\n", f"sk-ant-api03-{TAIL}", ""),
        ("", "AKIA" + "ABCDEFGH23456789", " is unknown"),
        ("got ", "AIza" + TAIL[:35], ""),
        ("", "ghp_" + TAIL, ""),
        ("", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0." + TAIL, " expired"),
        ("-----BEGIN PRIVATE KEY-----", f"\n{TAIL}\n{TAIL}\n", "-----END PRIVATE KEY-----"),
        ("sent Bearer ", TAIL, " to it"),
        ("postgres://app:", "p@s%21", "@db/x"),
        ("redis://:", "pw", "@cache"),
        ("https://", TAIL, "@example.test/repo"),
        ("GET /x?page=2&api_key=", "abc", "&y=1"),
        ("Server=db;Pwd=", "pw1", ";Uid=me"),
        ('{"password": "', 'two \\"words', '", "n": 1}'),
        ('{"error": "{\\"client_secret\\": \\"', "hunter2", '\\"}"}'),
        ("headers={'Authorization': 'Bearer ", "abc", "', 'Host': 'x'}"),
        ("[(b'x-api-key', b'", "abc", "')]"),
        ("Cookie: theme=dark; sid=", "abc", "; customer=acme"),
        ("X-Api-Key: ", "k-123", "\nAccept: */*"),
    ],
)
def test_free_text_gives_credentials_away(before, secret, after):
    assert plain(Scrubber().scrub(before + secret + after)) == before + MASK + after


@pytest.mark.parametrize(
    "text",
    [
        "Wrong password: try again. The token: expired.",
        'client = Client(api_key=self.api_key, password=os.environ["X"], token=read())',
        'data: {"token": "Paris"}\n\ndata: {"token": "1,250"}\n\n',
        '{"usage": {"prompt_tokens": 12345678}, "key": "user-12345678", "password": null}',
        '{"password": "$(password)", "api_key": "***", "secret": {"name": "a"}}',
        f"a task-{TAIL} and a risk-{TAIL}",
        "Cookie: customer=1",
        "usage: login <password> then <b>go</b>, <password/>x1</a>, <token>Paris</token>",
        '--b\r\nContent-Disposition: form-data; name="f"; filename="password"\r\n\r\nnotes1\r\n--b--',
        "mail me@example.test, or see http://example.test:80/a@b",
    ],
)
def test_other_text_stays(text):
    assert Scrubber().scrub(text) == text


def test_one_secret_has_one_placeholder_which_another_scrubber_does_not_share():
    secret, other = "first-secret-1", "other-secret-2"
    scrubber = knowing(secret, other)
    one, again, two = scrubber.scrub(f"{secret} {secret} {other}").split()
    assert one == again != two
    assert not re.search(r"\d", one)
    assert knowing(secret).scrub(secret) != one


def test_a_short_secret_is_masked_as_a_whole_word_and_never_breaks_json():
    scrubber = knowing("pw12", "tiger", "123456")
    assert plain(scrubber.scrub("pw12 pw123 tiger, tigers 123456")) == (f"{MASK} pw123 {MASK}, tigers {MASK}")
    document = '{"tiger": 123456, "mean": 0.123456, "password": 4711}'
    assert json.loads(plain(scrubber.scrub(document))) == json.loads(document) | {"password": MASK}


def test_an_allowed_word_is_masked_only_under_its_name():
    scrubber = knowing("test")
    scrubber.allow_words(["test"])
    assert plain(scrubber.scrub("/test?password=test")) == f"/test?password={MASK}"


def test_an_allowed_pattern_survives_inside_a_credential():
    scrubber = Scrubber()
    scrubber.allow_pattern(re.compile(r"task-\d+"))
    assert plain(scrubber.scrub(f"api_key={TAIL}task-7")) == f"api_key={MASK}task-7"


def test_the_password_inside_basic_authorization_is_learned():
    scrubber = Scrubber()
    scrubber.learn([("Authorization", "Basic " + base64.b64encode(b"app:hunter2").decode())])
    assert plain(scrubber.scrub("app sent hunter2")) == f"app sent {MASK}"


def test_settings_give_away_plain_words():
    scrubber = Scrubber()
    scrubber.learn_text("db:\n  password: swordfish  # old\n  user: sales\n", is_settings=True)
    assert plain(scrubber.scrub("sales, swordfish")) == f"sales, {MASK}"


@pytest.mark.parametrize("event", ['data: {{"text": "{}"}}\n\n', "data: {}\n\n", '{{"text": "{}"}}\n'])
def test_a_secret_that_a_stream_splits_is_masked(event):
    stream = "".join(map(event.format, ["It", "=ab", "cd-12", "34."]))
    expected = "".join(map(event.format, ["It", f"={MASK}", "", "."]))
    assert knowing("abcd-1234").may_change(json.dumps(stream))
    assert plain(knowing("abcd-1234").scrub(stream)) == expected


ENCODINGS = [
    str,
    quote,
    quote_plus,
    lambda text: quote(quote(text, safe="@:"), safe=""),
    lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
    lambda text: json.dumps(json.dumps(text, ensure_ascii=False)[1:-1])[1:-1],
    lambda text: repr(text)[1:-1],
    lambda text: repr(text.encode())[2:-1],
    lambda text: ascii(text)[1:-1],
    html.escape,
    lambda text: base64.b64encode(text.encode()).decode(),
]
SECRETS = st.text(string.ascii_letters + string.digits + " +/=@:&\"'<\\é€😀", min_size=2, max_size=30).map(
    lambda text: f"k{text}7"
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(SECRETS, st.sampled_from(ENCODINGS), st.integers(0, 30))
def test_every_encoding_gets_the_secrets_own_placeholder(secret, encode, others):
    scrubber = knowing(secret, *(f"{TAIL[: 4 + each]}-{each}" for each in range(others)))
    text = f"it was {encode(secret)} then"
    assert scrubber.may_change(json.dumps(text, ensure_ascii=False))
    scrubbed = scrubber.scrub(text)
    assert scrubbed == f"it was {scrubber.placeholder(secret)} then"
    assert scrubber.scrub(scrubbed) == scrubbed


@pytest.mark.parametrize("before", ["a:", "ab:", "abc:"])
@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode])
def test_a_secret_inside_longer_base64_is_masked(before, encode):
    scrubbed = knowing("hunter2???>>>").scrub(encode(f"{before}hunter2???>>>@db".encode()).decode())
    assert len(plain(scrubbed).replace(MASK, "")) <= 14


@pytest.mark.parametrize("wrap", ["\n", "\r\n", "\\n", "\\r\\n", "\n    "])
@pytest.mark.parametrize("encode", [base64.b64encode, base64.b16encode, lambda data: data.hex().encode()])
def test_a_secret_is_masked_wherever_its_encoding_is_wrapped(encode, wrap):
    scrubber = knowing(TAIL * 2)
    for shift in range(30, 90):
        whole = encode(bytes(shift) + TAIL.encode() * 2 + bytes(9)).decode()
        text = wrap.join(re.findall(".{1,76}", whole))
        assert scrubber.may_change(json.dumps(text))
        assert scrubber.scrub(text).replace(wrap, "") == scrubber.scrub(whole) != whole


PART = '--b\r\nContent-Disposition: form-data; name="{}"\r\n{}\r\n'


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (PART.format("password", ""), "\r\n--b--\r\n"),
        (PART.format("api_key", "Content-Type: text/plain\r\n"), "\r\n--b--\r\n"),
        ("<l><password>", "</password></l>"),
        ('<wsse:Password Type="text">\n  ', "\n</wsse:Password>"),
        ("<apiKey><![CDATA[", "]]></apiKey>"),
        ('<add key="ApiKey" value="', '"/>'),
        ('{"name":"X-Api-Key","value":"', '"}'),
        ("{'Key': 'db.password', 'Value': '", "'}"),
        ("- name: PGPASS\n  value: ", "\n"),
    ],
)
def test_a_value_that_stands_apart_from_its_name_is_masked_and_learned(before, after):
    for written in (str, json.dumps, lambda text: repr(text.encode())):
        scrubber = Scrubber()
        assert Scrubber().may_change(json.dumps(written(f"{before}hunter2{after}")))
        assert plain(scrubber.scrub(written(f"{before}hunter2{after}"))) == written(before + MASK + after)
        assert scrubber.holds_secret("hunter2")


def test_thousands_of_secrets_are_all_found_and_the_first_outlast_the_limit():
    draw = random.Random(1)
    secrets = [f"tok_{draw.getrandbits(draw.choice([20, 128])):05x}9" for _ in range(3000)]
    assert set(plain(knowing(*secrets).scrub(" ".join(secrets))).split()) == {MASK}
    bounded = Scrubber(most=100)
    for secret in secrets:
        bounded.add(secret)
    assert [bounded.holds_secret(secrets[at]) for at in (0, 1500, -1)] == [True, False, True]


def test_tokens_in_a_base_url():
    assert secrets_in_path(f"/openai/deployments/gpt-4o-2024-08-06/{TAIL}/v1") == [TAIL]
    assert secrets_in_path("/api/t0k/v1beta", is_confidential=True) == ["t0k"]


def test_the_start_of_a_secret_is_masked_where_a_text_was_cut():
    assert plain(knowing(TAIL).scrub(f"x{TAIL[:20]}… and {TAIL[:9]}... but Zx...")) == (
        f"x{MASK}… and {MASK}... but Zx..."
    )


def test_a_cut_falls_between_words():
    assert shortened(f"the key {TAIL} is wrong", 20) == "the key …"
    assert shortened("the key is wrong", 7) == "the key…"
    assert shortened("the key", 7) == "the key"


@pytest.mark.parametrize("change", [str.lower, str.upper])
def test_a_secret_in_another_case_is_masked_and_a_plain_word_is_not(change):
    scrubber = knowing("Zq81mXw-Tt04kP", "Summer")
    masked = scrubber.placeholder("Zq81mXw-Tt04kP")
    assert scrubber.scrub(change("Zq81mXw-Tt04kP summer")) == f"{masked} {change('summer')}"
