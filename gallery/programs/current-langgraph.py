from counter import pay, serve
from langchain.agents import create_agent

agent = create_agent("openai:gpt-4o-mini", [pay])


async def answer(question):
    return (await agent.ainvoke({"messages": [("user", question)]}))["messages"][-1].text


serve(answer)
