"""Streams the model's reply, and makes the tool call that the chunks add up to."""

from counter import HAS_REMEDY, pay, serve
from langchain_openai import ChatOpenAI

model = ChatOpenAI(model="gpt-4o-mini", timeout=1).bind_tools([pay])


def answer(question):
    first, *rest = model.stream(question)
    reply = sum(rest, first)
    if HAS_REMEDY and not reply.response_metadata.get("finish_reason"):
        raise RuntimeError("the model's reply ended early")
    return pay(**reply.tool_calls[0]["args"])


serve(answer)
