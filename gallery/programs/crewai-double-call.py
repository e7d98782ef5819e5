"""One agent with one tool, on a model that CrewAI drives by text and not by native tool calls."""

from counter import HAS_REMEDY, charge, current_order, serve
from crewai import LLM, Agent, Crew, Task
from crewai.tools import tool

model = LLM(model="o1-mini")


def answer(question):
    order = current_order.get()

    @tool
    def pay(amount: int) -> str:
        """Pay an amount of euros."""
        return charge(amount, order, keyed=HAS_REMEDY)

    clerk = Agent(role="clerk", goal="Pay what is asked.", backstory="", llm=model, tools=[pay])
    work = Task(description=question, expected_output="What was paid.", agent=clerk)
    return Crew(agents=[clerk], tasks=[work]).kickoff().raw


serve(answer)
