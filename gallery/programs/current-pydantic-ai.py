from counter import pay, serve
from pydantic_ai import Agent

agent = Agent("openai-chat:gpt-4o-mini", tools=[pay])


async def answer(question):
    return (await agent.run(question)).output


serve(answer)
