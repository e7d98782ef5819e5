"""Takes the user's question, delegates it to the specialist, and checks what comes back."""

import json
import os
from typing import Any

from chaos_agents import kit
from chaos_agents.demo.calls import Json, post
from chaos_agents.demo.chat import converse
from chaos_agents.demo.hardened.guards import BUDGET, ask_model, check_figures, hardened, lifecycle, sourced
from chaos_agents.demo.prompts import ANALYST_PROMPT, ASK_SPECIALIST, question_for
from chaos_agents.demo.serving import serve


@kit.tool(effect="read", seconds=BUDGET * 2 / 3, check=check_figures)
async def delegate(query: Json, request_id: str) -> Any:
    task = {"question": question_for(query), "requestId": request_id}
    return (await post(os.environ["SPECIALIST_URL"] + "/ask", task)).get("figures")


async def analyst(task: Json) -> Json:
    found: list[Json] = []

    async def ask_specialist(query: Json) -> str:
        # Word by word, since the model may write Q4 2023 as 2023 Q4.
        words = " ".join(query.values()).casefold().split()
        if not all(word in task["question"].casefold() for word in words):
            raise kit.Untrusted("the model asked for something that is not in the question")
        found.append(await delegate(query, task["requestId"]))
        return json.dumps(found[-1])

    answer = await converse(ask_model, ANALYST_PROMPT, task["question"], [ASK_SPECIALIST], ask_specialist)
    return sourced(answer, found)


if __name__ == "__main__":
    # A chat client shows the reply either way, so `status` carries the failure.
    serve(hardened(analyst, failure_status=200), until=lifecycle.until_retired)
