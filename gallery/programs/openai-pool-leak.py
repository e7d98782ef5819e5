"""Streams the model's reply over a pool of four connections."""

import json

import httpx
from counter import pay, serve
from openai import OpenAI

client = OpenAI(timeout=0.5, http_client=httpx.Client(limits=httpx.Limits(max_connections=4)))


def answer(question):
    messages = [{"role": "user", "content": question}]
    stream = client.chat.completions.create(model="gpt-4o-mini", messages=messages, stream=True)
    return pay(**json.loads("".join(chunk.choices[0].delta.content or "" for chunk in stream)))


serve(answer)
