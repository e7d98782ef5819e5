from agents import Agent, Runner, function_tool, set_default_openai_api, set_tracing_disabled
from counter import pay, serve

# The scripted model speaks only chat completions, and traces must not leave the machine.
set_default_openai_api("chat_completions")
set_tracing_disabled(True)
agent = Agent("clerk", model="gpt-4o-mini", tools=[function_tool(pay)])


async def answer(question):
    return (await Runner.run(agent, question)).final_output


serve(answer)
