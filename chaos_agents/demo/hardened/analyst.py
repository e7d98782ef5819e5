"""Takes the user's question, delegates it to the specialist, and checks what comes back."""

import json
import os

from chaos_agents.demo.calls import Json, agent, post
from chaos_agents.demo.chat import converse
from chaos_agents.demo.hardened.guards import (
    BUDGET,
    Untrusted,
    check_figures,
    post_with_retries,
    retry,
    source_of,
    within_budget,
)
from chaos_agents.demo.hardened.shutdown import serve_and_drain
from chaos_agents.demo.prompts import ANALYST_PROMPT, ASK_SPECIALIST, question_for


async def delegate(query: Json, request_id: str) -> Json:
    task = {"question": question_for(query), "requestId": request_id}
    reply = await post(os.environ["SPECIALIST_URL"] + "/ask", task)
    return check_figures(reply.get("figures"), query)


async def analyse(question: str, request_id: str) -> Json:
    found: list[Json] = []

    async def ask_specialist(query: Json) -> str:
        # Word by word, since the model may write Q4 2023 as 2023 Q4.
        if not all(
            word in question.casefold() for value in query.values() for word in value.casefold().split()
        ):
            raise Untrusted("the model asked for something that is not in the question")
        found.append(await retry(lambda: delegate(query, request_id), BUDGET * 2 / 3))
        return json.dumps(found[-1])

    answer = await converse(post_with_retries, ANALYST_PROMPT, question, [ASK_SPECIALIST], ask_specialist)
    return {"answer": answer, "figures": source_of(answer, found)}


if __name__ == "__main__":
    # A chat client shows the reply either way, so `status` carries the failure.
    serve_and_drain(agent(within_budget(analyse, failure_status=200)))
