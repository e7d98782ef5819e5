"""The kit's repair ladder on a regression set, beside the same agent with no ladder.

    python -m benchmarks.ladder

Model and tool are scripted, and fail by seeded draws. Exits 1 where the ladder brings a wrong answer,
or raises an alert on a task that met no trouble.
"""

import asyncio
import json
import random
import sys
from collections import Counter
from dataclasses import dataclass

from json_repair import repair_json

from chaos_agents import kit
from chaos_agents.kit.figures import Figures, figures

LADDER = (kit.Mend(repair_json), *kit.LADDER[1:])
PRICES = {f"item-{number}": 10 + 7 * number for number in range(20)}
KINDS = ("normal", "exploring", "defective", "failed before")
FAULT_RATE = 0.2
REPEATS = 3


class Upstream(Exception):
    def __init__(self, status: int, text: str = "") -> None:
        super().__init__(f"{status} {text}")
        self.status = status


@dataclass(frozen=True)
class Case:
    kind: str
    item: str
    quantity: int
    twist: str = ""

    @property
    def total(self) -> int | None:
        return None if self.twist == "unknown" else PRICES[self.item] * self.quantity


def cases() -> list[Case]:
    twists = {"defective": ("text", "unknown"), "failed before": ("long", "garbled")}
    return [
        Case(kind, item, 2 + number % 5, twists.get(kind, ("", ""))[number % 4 == 3])
        for kind in KINDS
        for number, item in enumerate(PRICES)
    ]


async def attempt(case: Case, seed: int, policy: kit.Policy) -> tuple[kit.Outcome, bool]:
    """Also says whether any fault struck."""
    draws, struck = random.Random(f"{case} {seed}"), []

    def fault(*kinds: str) -> str:
        if draws.random() >= FAULT_RATE:
            return ""
        struck.append(draws.choice(kinds))
        return struck[-1]

    def completion(messages: list[dict[str, str]], garbles: bool) -> dict[str, object]:
        if (kind := fault("503", "fenced", "cut")) == "503":
            raise Upstream(503)
        if len(messages) > 12:
            raise Upstream(400, "maximum context length exceeded")
        text = json.dumps(
            {"item": case.item, "quantity": str(case.quantity) if case.twist == "text" else case.quantity}
        )
        text = (
            "Let me think."
            if garbles
            else {"fenced": f"```json\n{text}\n```", "cut": text[:-2]}.get(kind, text)
        )
        usage = {"prompt_tokens": len(json.dumps(messages)) // 4, "completion_tokens": len(text) // 4}
        return {"choices": [{"message": {"role": "assistant", "content": text}}], "usage": usage}

    async def second_model(messages):
        return completion(messages, garbles=False)

    @kit.model(wants_json=True, alternatives=[second_model])
    async def model(messages):
        return completion(messages, garbles=case.twist == "garbled")

    @kit.tool(effect="read")
    async def search(shelf: int) -> bool:
        return shelf == 4

    @kit.tool(effect="read", check=lambda quote, asked: quote["item"] == asked["item"])
    async def quote(item: str, quantity: int) -> dict[str, object]:
        if (kind := fault("503", "other item")) == "503" or case.twist == "unknown":
            raise Upstream(503 if kind == "503" else 404)
        item = next(other for other in PRICES if other != item) if kind else item
        return {"item": item, "total": PRICES[item] * quantity}

    async def agent(question: str) -> object:
        chatter = [{"role": "assistant", "content": "Noted."}] * (14 if case.twist == "long" else 0)
        for shelf in range(5 if case.kind == "exploring" else 0):
            await search(shelf)
        reply = await model([{"role": "user", "content": question}, *chatter])
        return (await quote(**json.loads(reply["choices"][0]["message"]["content"])))["total"]

    run = kit.Hardened(agent, policy, hand_over=lambda _: None)
    return await run(f"What do {case.quantity} of {case.item} cost?"), bool(struck)


async def measure(ladder) -> tuple[Figures, Counter]:
    async def one(case: Case, seed: int) -> kit.Outcome:
        events = []
        outcome, was_struck = await attempt(case, seed, kit.Policy(ladder=ladder, sinks=[events.append]))
        counts["wrong"] += outcome.status == "success" and outcome.output != case.total
        if case.kind in ("normal", "exploring") and not was_struck:
            counts["healthy"] += 1
            counts["flagged"] += any(event.type in ("alert", "repair") for event in events)
        return outcome

    counts = Counter()
    outcomes = [await one(case, seed) for case in cases() for seed in range(REPEATS)]
    return figures(outcomes), counts


def rows(found: Figures, counts: Counter) -> dict[str, str]:
    return {
        "Final success": f"{found.success:.0%}",
        "First pass": f"{found.first_pass:.0%}",
        "Success after a repair": "-" if found.after_repair is None else f"{found.after_repair:.0%}",
        "Repairs for each task": f"{found.repairs_per_task:.2f}",
        "Handed to a person": f"{found.hand_over:.0%}",
        "Token overhead": f"{found.token_overhead:.0%}",
        "Wrong answers": str(counts["wrong"]),
        "Healthy or exploring tasks flagged": f"{counts['flagged']} of {counts['healthy']}",
        "p50 and p95, ms": f"{found.p50_seconds * 1000:.0f}, {found.p95_seconds * 1000:.0f}",
    }


def main() -> int:
    without, with_ladder = (asyncio.run(measure(ladder)) for ladder in ((), LADDER))
    for name, cell in rows(*without).items():
        print(f"| {name} | {cell} | {rows(*with_ladder)[name]} |")
    return int(bool(with_ladder[1]["wrong"] or with_ladder[1]["flagged"]))


if __name__ == "__main__":
    sys.exit(main())
