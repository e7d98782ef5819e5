"""An analyst delegates the question to a specialist, in one crew."""

from common import sales, serve
from crewai import LLM, Agent, Crew, Task
from crewai.tools import tool

from chaos_agents.probes.crewai import install

install()
model = LLM(model="gpt-4o-mini")


def answer(task):
    analyst = Agent(role="analyst", goal="Answer.", backstory="", llm=model, allow_delegation=True)
    specialist = Agent(role="specialist", goal="Look up.", backstory="", llm=model, tools=[tool(sales)])
    work = Task(description=task["question"], expected_output="The units.", agent=analyst)
    return {"answer": Crew(agents=[analyst, specialist], tasks=[work], cache=False).kickoff().raw}


serve(answer)
