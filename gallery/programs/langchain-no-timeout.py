"""Asks the model which payment to make."""

from counter import HAS_REMEDY, pay, serve
from langchain_openai import ChatOpenAI

model = ChatOpenAI(model="gpt-4o-mini", **({"timeout": 0.5} if HAS_REMEDY else {})).bind_tools([pay])


def answer(question):
    return pay(**model.invoke(question).tool_calls[0]["args"])


serve(answer)
