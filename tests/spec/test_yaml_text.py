import contextlib
import json
import os
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chaos_agents.base.errors import BadInput
from chaos_agents.spec.yaml_text import read_documents, write_document

SCALARS = {
    "NO": False,
    "y": True,
    "off": False,
    "nO": "nO",
    "12:30": "12:30",
    "2024-01-31": "2024-01-31",
    "2024-01-31T10:00:00Z": "2024-01-31T10:00:00Z",
    "017": 15,
    "0o17": 15,
    "08": 8,
    "0x1F": 31,
    "0b11": 3,
    "1_000": 1000,
    "1e3": 1000,
    "1.50": 1.5,
    "2.0": 2,
    ".5": 0.5,
    "+7": 7,
    "1,250": "1,250",
    "1.2.3": "1.2.3",
    "_1": "_1",
    "=": "=",
    "'true'": "true",
    "!!str 5": "5",
}


def read(text):
    (document,) = read_documents("file", text)
    return document


@pytest.mark.parametrize(("text", "value"), SCALARS.items())
def test_scalars(text, value):
    assert repr(read(f"key: {text}").data["key"]) == repr(value)


@pytest.mark.cluster
@pytest.mark.skipif(not shutil.which("kubectl"), reason="needs kubectl")
def test_kubectl_reads_the_same_values():
    items = "".join(f"    - {text}\n" for text in SCALARS)
    text = (
        "apiVersion: example.test/v1\nkind: Sample\nmetadata: {name: sample}\nspec:\n"
        f"  values:\n{items}  a: &a {{k: 1, m: 1}}\n  b: &b {{k: 2, p: 2}}\n  c: {{<<: [*a, *b], m: 3}}\n"
    )
    command = ["kubectl", "label", "--local", "-f", "-", "-o", "json", "a=b"]
    environment = {**os.environ, "KUBECONFIG": os.devnull}
    output = subprocess.run(command, input=text, capture_output=True, text=True, env=environment, check=True)
    ours, theirs = read(text).data["spec"], json.loads(output.stdout)["spec"]
    assert json.dumps(ours, sort_keys=True) == json.dumps(theirs, sort_keys=True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: 1\na: 2", "also on line 1"),
        ("on: 1", "reads this key as true"),
        ("a: .inf", "no such number"),
        ("{sales: 1,250}", '1,250 is read as 1; write 1250 for the number, or "1,250" for the text'),
        ("{sales: 1,000,000.5, year: 2023}", "write 1000000.5 for the number"),
        ("{growth: 13,6}", "write 13.6 for the number"),
        ("{say: It sold 1,250 units}", 'write "It sold 1,250 units" for the text'),
        ("a: !!binary AAAA", "tag"),
        ("a: {{ .Values.rate }}", "a key must be text"),
        ("b: &b {k: 1}\na: {k: 2, <<: *b}", "put it first"),
    ],
)
def test_what_kubectl_would_read_otherwise_is_a_mistake(text, cause):
    (mistake,) = read(text).mistakes
    assert cause in mistake.fix


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(encoding):
    assert read("a: café\r\nb: |\r\n  x\r\n".encode(encoding)).data == {"a": "café", "b": "x\n"}


BILLION_LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(9))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a: caf\xe9", "UTF-8"),
        ("a:\n\tb: 1", "not tabs"),
        ("```yaml\na: 1\n```", "Markdown fence"),
        ("a: 1\nb:\xa02\nc: 3", "no-break"),
        ("[" * 100_000, "nests over 40|nesting depth"),
        ("a: &a [*a]", "nests over 40"),
        ("a: &a {<<: *a}", "nests over 40"),
        (BILLION_LAUGHS, "200,000 values"),
        ("#" * 2**21, "1 MiB"),
    ],
    ids=range(9),
)
def test_unreadable_files_are_refused_with_the_cause(content, cause):
    with pytest.raises(BadInput, match=cause):
        read_documents("file", content)


texts = st.sampled_from([*SCALARS, "", "~", "null", "<<", ".inf"]) | st.text("ab1 :#\n-é'\"")
values = st.recursive(
    texts | st.booleans() | st.integers(-(2**53), 2**53),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=8,
)


@given(values)
@settings(derandomize=True, deadline=None)
def test_what_we_write_reads_back_the_same(value):
    document = read(write_document({"key": value}))
    assert (json.dumps(document.data), document.mistakes) == (json.dumps({"key": value}), [])


@given(st.text("a0 :-[]{},&*!<|>'\"\n\t?.#%_+ex", max_size=30))
@settings(derandomize=True, deadline=None, max_examples=500)
def test_any_text_is_read_as_json_data_or_refused(text):
    with contextlib.suppress(BadInput):
        for document in read_documents("file", text):
            assert json.loads(json.dumps(document.data, allow_nan=False)) == document.data
