"""The middleware in a graph that is built by hand, and a node that is a function."""

from typing import Literal

import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.runtime import Runtime
from langgraph.types import Command
from pydantic import BaseModel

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


DOUBLED = {"inject": {"corrupt": {"numbers": {"factor": 2}}}}


class Figure(BaseModel):
    units: int


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **settings):
        return self


def answering_with(strategy):
    call = {"name": "Figure", "args": {"units": 40}, "id": "1"}
    said = AIMessage("", tool_calls=[call]) if strategy is ToolStrategy else AIMessage('{"units": 40}')
    model = Scripted(messages=iter([said]))
    return create_agent(model, response_format=strategy(Figure), middleware=[ProbeMiddleware()])


@pytest.mark.parametrize("strategy", [ToolStrategy, ProviderStrategy])
async def test_a_fault_reaches_the_structured_response(monkeypatch, strategy):
    async with probed(monkeypatch) as shim:
        await shim.arm(DOUBLED | {"match": {"route": "model"}})
        state = await answering_with(strategy).ainvoke({"messages": [("user", "Sales?")]})
    assert state["structured_response"] == Figure(units=80)
    assert "40" not in str([each.content for each in state["messages"]])


@pytest.mark.parametrize("is_async", [False, True])
async def test_a_node_keeps_its_runtime_and_its_command(monkeypatch, is_async):
    def route(state, runtime: Runtime) -> Command[Literal["report"]]:
        return Command(goto="report", update={"messages": AIMessage(f"40 {runtime.context['unit']}")})

    async def route_later(state, runtime: Runtime) -> Command[Literal["report"]]:
        return route(state, runtime)

    def report(state):
        return {"messages": [AIMessage(f"Sold: {state['messages'][-1].content}")]}

    graph = StateGraph(MessagesState).add_node(wrap_node(route_later if is_async else route, "router"))
    team = graph.add_node(report).add_edge(START, "router").compile()
    assert ("router", "report") in [edge[:2] for edge in team.get_graph().edges]

    async def answer():
        state = await team.ainvoke({"messages": [("user", "Sales?")]}, context={"unit": "boxes"})
        return state["messages"][-1].content

    assert await answer() == "Sold: 40 boxes"
    async with probed(monkeypatch) as shim:
        await shim.arm(DOUBLED)
        assert await answer() == "Sold: 80 boxes"


async def test_a_fault_reaches_the_message_in_a_tools_command(monkeypatch):
    def sales(region: str) -> Command:
        """Look up the units sold."""
        return Command(goto="report", update={"messages": [ToolMessage("40 units", tool_call_id="1")]})

    graph = (
        StateGraph(MessagesState).add_node(analyst).add_edge(START, "analyst").add_edge("analyst", "tools")
    )
    graph.add_node("tools", ToolNode([sales], awrap_tool_call=ProbeMiddleware().awrap_tool_call))
    team = graph.add_node("report", lambda state: {"messages": [AIMessage("Done.")]}).compile()
    async with probed(monkeypatch) as shim:
        await shim.arm(DOUBLED)
        state = await team.ainvoke({"messages": [("user", "North")]})
    assert [each.content for each in state["messages"][-2:]] == ["80 units", "Done."]
