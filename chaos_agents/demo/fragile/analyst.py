"""Takes the user's question and delegates it to the specialist."""

import os

from aiohttp import web

from chaos_agents.demo.calls import Json, agent, post
from chaos_agents.demo.chat import complete, converse
from chaos_agents.demo.fragile.shutdown import die_on_sigterm
from chaos_agents.demo.prompts import ANALYST_PROMPT, ASK_SPECIALIST, question_for
from chaos_agents.demo.serving import serve


async def ask(request: web.Request) -> web.Response:
    task = await request.json()

    async def ask_specialist(query: Json) -> str:
        try:
            # Mistake: no timeout, on this or any other call.
            reply = await post(
                os.environ["SPECIALIST_URL"] + "/ask",
                {"question": question_for(query), "requestId": task["requestId"]},
            )
        except Exception:
            return ""  # Mistake: the model is not told of the error, so it fills the gap.
        return str(reply["answer"])  # Mistake: trusts that the peer answered the question it was asked.

    answer = await converse(complete, ANALYST_PROMPT, task["question"], [ASK_SPECIALIST], ask_specialist)
    return web.json_response({"status": "ok", "answer": answer})


if __name__ == "__main__":
    serve(agent(ask), until=die_on_sigterm)
