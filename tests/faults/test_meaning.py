"""`corrupt` beyond `replace`, and what is recorded of an edit."""

import json
from types import SimpleNamespace

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from chaos_agents.faults.differences import ABSENT, differences
from chaos_agents.faults.editors import NumberChanger, Replacer
from chaos_agents.history.events import Edit
from tests.support.shims import NAMES, as_task, running_shim, serving


def unrecorded_call():
    undone = SimpleNamespace(is_set=lambda: False)
    return SimpleNamespace(
        phase="response", undone=undone, changed=lambda edit: None, names=NAMES, store=None
    )


@pytest.mark.parametrize(
    ("text", "changed"),
    [
        ("sold 1250, down -4.4%.", "sold 1375, down -4.8%."),
        ("1,250,000 and 0 and 1 and 0.00", "1,375,000 and 1 and 2 and 0.01"),
        ("Q4 on 2023-10-01 at 12:30, v1.2.3, 3/4, id-17", None),
    ],
)
def test_quantities_change_and_keep_their_form(text, changed):
    assert NumberChanger(unrecorded_call(), 1.1).edit(text) == (changed or text)


@seed(1)
@settings(max_examples=500, deadline=None)
@given(st.lists(st.text("ab", min_size=1, max_size=4), min_size=2, max_size=2, unique=True), st.data())
def test_a_swap_gives_the_same_text_wherever_a_stream_is_split(texts, data):
    editor = Replacer(unrecorded_call(), dict(zip(texts, reversed(texts), strict=True)))
    fragments = data.draw(st.lists(st.text("ab ", max_size=4), max_size=8))
    passed = held = ""
    for fragment in fragments:
        held += fragment
        cut = len(held) - editor.undecided(held)
        passed, held = passed + editor.edit(held[:cut]), held[cut:]
    assert passed + editor.edit(held) == editor.edit("".join(fragments))


def test_each_difference_has_its_place():
    before = {"rows": [{"sales": 1, "final": True}], "note": "word " * 100 + "north " + "word " * 100}
    after = {"rows": [{"sales": True}], "note": before["note"].replace("north", "south")}
    sales, final, note = differences(before, after)
    assert (sales, final) == (Edit("1", "true", "$.rows[0].sales"), Edit("true", ABSENT, "$.rows[0].final"))
    assert note.before.replace("north", "south") == note.after != note.before
    assert len(note.before) < 150


async def test_with_no_settings_a_value_from_the_baseline_takes_anothers_place():
    def order(number, region):
        return {
            "region": region,
            "orderId": f"order {region}",
            "apiKey": f"key-{region}",
            "ref": NAMES.marker(number),
        }

    async with serving() as tools, running_shim({"tools": tools.url}) as shim:
        await shim.arm(step="baseline", learns_values=True)
        for number, region in enumerate(["Europe", "Asia"]):
            await shim.http.post(shim.url(), json=order(number, region))
        await shim.calls(2)
        await shim.arm({"match": {"phase": "request"}, "inject": {"corrupt": {}}})
        asked = {"question": f"The top 3 in Asia? {NAMES.marker(0)}"}
        await shim.http.post(shim.url(), json={"question": asked["question"]}, headers=as_task(0))
        await shim.http.post(shim.url(), json={"question": "The top 3 in Asiatic lands?"})
        (edit,) = (await shim.calls(4))[2].faults[0].edits
    assert [json.loads(each.body)["question"] for each in tools.received[2:]] == [
        f"The top 3 in Europe? {NAMES.marker(0)}",
        "The top 4 in Asiatic lands?",
    ]
    assert edit.before == asked["question"]


@pytest.mark.parametrize(
    ("corrupt", "rows"),
    [
        ({"remove": {"at": "$.rows[?@.sales > 1]"}}, [{"sales": 1}]),
        ({"set": {"at": "$..sales"}}, [{"sales": None}] * 3),
        ({"set": {"at": "$.absent", "value": 1}}, [{"sales": 2}, {"sales": 1}, {"sales": 3}]),
    ],
)
async def test_fields_are_set_and_removed_by_path(corrupt, rows):
    async with serving() as tools, running_shim({"tools": tools.url}) as shim:
        await shim.arm({"inject": {"corrupt": corrupt}})
        reply = await shim.http.post(shim.url(), json={"rows": [{"sales": 2}, {"sales": 1}, {"sales": 3}]})
        assert await reply.json() == {"rows": rows}
