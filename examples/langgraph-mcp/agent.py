"""An ordinary LangGraph agent whose tools are those of one MCP server."""

import argparse
import asyncio
import os

import mcp
import uvicorn
from langchain_core.messages import AnyMessage, ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.graph.state import CompiledStateGraph
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

PROMPT = "Answer with the units sold and the quarter-on-quarter growth as a signed percentage."


async def build_graph(server: mcp.Client) -> CompiledStateGraph:
    tools = [
        {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}
        for tool in (await server.list_tools()).tools
    ]
    model = ChatOpenAI(model=os.environ.get("OPENAI_MODEL", "gpt-4o-mini")).bind_tools(tools)

    async def think(state: MessagesState) -> dict[str, list[AnyMessage]]:
        return {"messages": [await model.ainvoke([("system", PROMPT), *state["messages"]])]}

    async def act(state: MessagesState) -> dict[str, list[AnyMessage]]:
        results = []
        for call in state["messages"][-1].tool_calls:
            try:
                result = await server.call_tool(call["name"], call["args"], read_timeout_seconds=5)
                text = "\n".join(part.text for part in result.content if part.type == "text")
            except mcp.MCPError as error:
                text = f"Error: {error}"
            results.append(ToolMessage(text, tool_call_id=call["id"]))
        return {"messages": results}

    graph = StateGraph(MessagesState).add_node(think).add_node(act)
    graph.add_edge(START, "think").add_edge("act", "think")
    graph.add_conditional_edges("think", lambda state: "act" if state["messages"][-1].tool_calls else END)
    return graph.compile()


async def serve(host: str, port: int, tools: list[str]) -> None:
    is_url = tools[0].startswith(("http://", "https://"))
    where = (
        tools[0] if is_url else mcp.stdio_client(mcp.StdioServerParameters(command=tools[0], args=tools[1:]))
    )
    async with mcp.Client(where) as server:
        graph = await build_graph(server)

        async def ask(request: Request) -> JSONResponse:
            state = await graph.ainvoke({"messages": [("user", (await request.json())["question"])]})
            return JSONResponse({"answer": state["messages"][-1].text})

        routes = [Route("/ask", ask, methods=["POST"]), Route("/healthz", JSONResponse({"status": "ok"}))]
        await uvicorn.Server(
            uvicorn.Config(Starlette(routes=routes), host, port, log_level="warning")
        ).serve()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("tools", nargs=argparse.REMAINDER, help="the MCP server's URL, or its command")
    args = parser.parse_args()
    asyncio.run(serve(args.host, args.port, args.tools))
