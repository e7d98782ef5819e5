"""An A2A agent that looks up sales figures."""

import os

import httpx
from serving import ModelWithTool, serve

http = httpx.AsyncClient(timeout=5)


async def query_sales(**query: str) -> str:
    """Look up units sold and quarter-on-quarter growth, in percent. Write the quarter like 2023 Q2."""
    try:
        return (await http.post(os.environ["SALES_DB_URL"] + "/query", json=query)).text
    except httpx.HTTPError as error:
        return f"Error: {error!r}"


if __name__ == "__main__":
    serve("specialist", ModelWithTool(query_sales, ["product", "region", "quarter"]))
