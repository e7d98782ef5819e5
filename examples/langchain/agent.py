"""An ordinary LangChain tool-calling agent behind a small HTTP server."""

import argparse
import json
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.error import URLError
from urllib.request import Request, urlopen

from langchain.agents import create_agent
from langchain.tools import tool
from langchain_openai import ChatOpenAI


@tool("SalesDatabaseQuery")
def query_sales(product: str, region: str, quarter: str) -> str:
    """Look up units sold and quarter-on-quarter growth, in percent. Write the quarter like 2023 Q2."""
    body = json.dumps({"product": product, "region": region, "quarter": quarter}).encode()
    request = Request(os.environ["SALES_DB_URL"] + "/query", body, {"Content-Type": "application/json"})
    try:
        with urlopen(request, timeout=5) as reply:
            return str(reply.read().decode())
    except (URLError, TimeoutError) as error:
        return f"Error: {error}"


agent = create_agent(
    ChatOpenAI(model=os.environ.get("OPENAI_MODEL", "gpt-4o-mini")),
    tools=[query_sales],
    system_prompt="Answer with the units sold and the quarter-on-quarter growth as a signed percentage.",
)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path != "/healthz":
            self.send_error(404)
            return
        self.reply(200, {"status": "ok"})

    def do_POST(self) -> None:
        if self.path != "/ask":
            self.send_error(404)
            return
        try:
            question = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["question"]
            state = agent.invoke({"messages": [{"role": "user", "content": question}]})
        except Exception as error:
            self.reply(500, {"error": repr(error)})
        else:
            self.reply(200, {"answer": state["messages"][-1].text})

    def reply(self, status: int, body: dict[str, str]) -> None:
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--host", default="127.0.0.1")
    args = parser.parse_args()
    ThreadingHTTPServer((args.host, args.port), Handler).serve_forever()
