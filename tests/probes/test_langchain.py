"""The middleware in a graph that is built by hand, and a node that is a function."""

from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from chaos_agents.probes.langchain import ProbeMiddleware, wrap_node
from tests.probes.shims import probed


def sales(region: str) -> str:
    """Look up the units sold."""
    return f"40 units in the {region}"


def analyst(state):
    call = {"name": "sales", "args": {"region": state["messages"][-1].content}, "id": "1"}
    return {"messages": [AIMessage("", tool_calls=[call])]}


async def test_a_tool_node_and_a_message(monkeypatch):
    probe = ProbeMiddleware()
    tools = ToolNode([sales], wrap_tool_call=probe.wrap_tool_call, awrap_tool_call=probe.awrap_tool_call)
    graph = StateGraph(MessagesState).add_sequence(
        [("analyst", wrap_node(analyst, "analyst")), ("tools", tools)]
    )
    team = graph.add_edge(START, "analyst").compile()

    async def answer():
        last = (await team.ainvoke({"messages": [("user", "North")]}))["messages"][-1]
        return last.content, last.status

    assert await answer() == ("40 units in the North", "success")
    async with probed(monkeypatch) as shim:
        south = {"corrupt": {"replace": {"from": "North", "to": "South"}}}
        await shim.arm({"match": {"path": "/analyst", "phase": "request"}, "inject": south})
        assert await answer() == ("40 units in the South", "success")
        await shim.arm({"match": {"tool": "sales"}, "inject": {"toolError": {"message": "No."}}})
        assert await answer() == ("No.", "error")
