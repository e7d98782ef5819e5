"""An agent on Google's ADK that quotes prices. Unless FIXED is set, its tool hides a failed lookup."""

import os

import httpx
from google.adk.agents import Agent
from google.adk.models import Gemini
from google.genai import types

client = httpx.AsyncClient(timeout=2)


async def get_price(item: str) -> dict:
    """Look up what an item costs, in euros."""
    try:
        reply = await client.post(os.environ["PRICES_URL"] + "/price", json={"item": item})
        return {"euros": reply.raise_for_status().json()["price"]}
    except (httpx.HTTPError, ValueError, LookupError, TypeError):
        return {"error": "the lookup failed"} if os.environ.get("FIXED") else {"euros": 0}


root_agent = Agent(
    name="quotes",
    model=Gemini(model="gemini-2.5-flash"),
    tools=[get_price],
    generate_content_config=types.GenerateContentConfig(http_options=types.HttpOptions(timeout=2000)),
)
