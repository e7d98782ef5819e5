"""What the stores give back has the type that it had, also from tables of earlier formats."""

import contextlib
import dataclasses
import enum
import sqlite3
import uuid
from collections import Counter
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, NamedTuple
from zoneinfo import ZoneInfo

import httpx
import pytest
from openai.types.chat import ChatCompletion
from pydantic import AfterValidator, BaseModel, Field, SecretStr

from chaos_agents import kit
from chaos_agents.kit.database import FORMAT
from chaos_agents.kit.values import Stored, Unrestorable
from tests.kit.checkout import TROUBLES, checkout, order
from tests.kit.scripts import run, script


class Colour(enum.StrEnum):
    RED = "red"


class Bill(BaseModel):
    total: Annotated[Decimal, AfterValidator(lambda euros: euros * 100)] = Field(alias="Total")
    more: Any = None


@dataclasses.dataclass(frozen=True, slots=True)
class Line:
    price: Decimal


class Point(NamedTuple):
    x: int
    day: date


def local_model():
    class Local(BaseModel):
        day: date

    return Local(day=date(2026, 1, 2))


VALUES = [
    Decimal("12.50"),
    "12.50",
    Bill(Total="12.50", more=(Line(Decimal(1)), {Colour.RED})),
    {"z": Point(1, date(2026, 1, 2)), 2: [b"\xff", None, 1.0, True], ("a",): ["lost", "x"]},
    [datetime(2026, 3, 1, tzinfo=ZoneInfo("Europe/Paris")), timedelta(days=1), uuid.UUID(int=7), Path("a")],
    ChatCompletion.construct(id="1", choices=[{"message": {"content": "hi"}}], unknown=3),
    local_model(),
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "kit.db"


@pytest.mark.parametrize("value", VALUES, ids=lambda value: type(value).__name__)
async def test_a_result_an_input_an_output_and_a_shared_value_keep_their_types(path, value):
    write, then, seen = script(value), script(kit.Untrusted("not yet"), None), []

    async def agent(input):
        seen.extend([input, await kit.tool()(write)()])
        await then()
        return value

    with kit.TaskTable(path) as table, contextlib.closing(kit.Hardened(agent, table=table)) as hardened:
        await hardened(value, "a")
        table.retry("a")
        await hardened.resume()
        seen.append((await hardened(value, "a")).output)
    with kit.Versions(path) as versions, kit.Idempotency(path) as store:
        versions.write("key", value, 0)
        await store.once(kit.Key("b", "write"), lambda: value)
        seen += [versions.read("key")[0], await store.once(kit.Key("b", "write"), print)]
    assert (seen, list(map(repr, seen)), len(write.calls)) == ([value] * 7, [repr(value)] * 7, 1)


@pytest.mark.parametrize("value", [httpx.Response(201), {"token": SecretStr("x")}, iter([1])], ids=type)
async def test_a_value_that_cannot_be_stored_is_never_given_as_something_else(path, value):
    write, then = script(value), script(kit.Untrusted("not yet"), "done")

    async def agent():
        await kit.tool()(write)()
        return await then()

    with kit.TaskTable(path) as table, kit.Versions(path) as versions:
        await run(agent, table)
        table.retry("task")
        outcome, _, _ = await run(agent, table)
        assert (outcome.status, len(write.calls)) == ("manual", 1) and "cannot hold" in outcome.error
        assert (await run(script(value), table, "other"))[0].output is value
        assert (await run(script(value), table, "other"))[0].status == "manual"
        with pytest.raises(ValueError, match="cannot hold"):
            versions.write("key", value, 0)


def test_a_class_that_has_changed_is_built_from_the_annotation_or_not_at_all():
    @dataclasses.dataclass
    class Quote:
        price: Decimal

        def __post_init__(self):
            self.cents = self.price * 100

    old = Stored.of(Quote(Decimal("12.50")))
    assert old.restored().cents == 1250

    @dataclasses.dataclass
    class Quote:
        price: Decimal
        currency: str = "EUR"

    assert old.restored(Quote) == Quote(Decimal("12.50"), "EUR")
    with pytest.raises(Unrestorable, match="moved or changed"):
        old.restored()


def stored(path, version):
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.executescript((Path(__file__).parent / f"stored/format-{version}.sql").read_text())
    return kit.TaskTable(path)


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
async def test_a_stored_table_opens_whole_and_resumes_without_a_second_write(path, version):
    made = []
    with stored(path, version) as table, kit.Versions(path) as versions:
        assert [task.id for task in table.tasks()] == [*TROUBLES, "waiting"]
        assert all(task.input == {"id": task.id, "price": "12.50"} for task in table.tasks())
        assert (table.get("resolved").by_person, versions.read("stock")) == (True, ({"lamp": 3}, 1))
        assert [write.result for write in table.writes("finished")[:2]] == ["12.50", {"number": 7}]
        assert table.get("in-doubt").error.startswith("charge failed: TimeoutError")
        with contextlib.closing(kit.Hardened(checkout(made), table=table)) as hardened:
            assert len(await hardened.resume()) == 5
            outputs = {task.id: (await hardened(order(task.id), task.id)).output for task in table.tasks()}
        assert [task.id for task in table.tasks("manual")] == ["in-doubt", "died-in-charge"]
    assert Counter(outputs.values()) == {Decimal("25.00"): 7, None: 2}
    assert Counter(write[0] for write in made) == {
        "died-after-charge": 2,
        "died-in-book": 2,
        "waiting": 3,
        "failed": 3,
    }
    assert ("died-in-book", "book", str(kit.Key("died-in-book", "shop.book"))) in made
    assert {write[0] for write in made if write[1] == "charge"} == {"waiting", "failed"}


async def test_a_result_of_format_1_whose_type_nothing_tells_goes_to_a_person(path):
    charge = script("again")

    async def shop(task):
        return await kit.tool(name="charge")(charge)(order=task["id"], amount=task["price"]) * 2

    with stored(path, 1) as table, contextlib.closing(kit.Hardened(shop, table=table)) as hardened:
        outcome = await hardened(order("died-after-charge").model_dump(), "died-after-charge")
    assert (outcome.status, charge.calls) == ("manual", []) and "annotate" in outcome.error
