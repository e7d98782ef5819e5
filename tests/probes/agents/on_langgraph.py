"""An analyst hands the question to a specialist, in one graph. ASYNC chooses how it is run."""

import asyncio
import os

from common import sales, serve
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph

from chaos_agents.probes.langchain import ProbeMiddleware, wrap_node

model = ChatOpenAI(model="gpt-4o-mini", default_headers={"Connection": "close"})
specialist = create_agent(model, [sales], middleware=[ProbeMiddleware()])
graph = StateGraph(MessagesState)
graph.add_sequence([("analyst", create_agent(model)), ("specialist", wrap_node(specialist, "specialist"))])
team = graph.add_edge(START, "analyst").compile()


def answer(task):
    state = {"messages": [("user", task["question"])]}
    done = asyncio.run(team.ainvoke(state)) if os.environ.get("ASYNC") else team.invoke(state)
    return {"answer": done["messages"][-1].text}


serve(answer)
