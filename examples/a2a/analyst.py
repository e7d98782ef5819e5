"""An A2A agent that hands questions on sales to another."""

import os

import httpx
from a2a.client import A2ACardResolver, A2AClientError, ClientConfig, ClientFactory
from a2a.helpers import get_stream_response_text, new_text_message
from a2a.types import Role, SendMessageRequest
from serving import ModelWithTool, serve

http = httpx.AsyncClient(timeout=5)


async def ask_specialist(question: str) -> str:
    """Ask the sales specialist. Pass on the whole question."""
    request = SendMessageRequest(message=new_text_message(question, role=Role.ROLE_USER))
    try:
        card = await A2ACardResolver(http, os.environ["SPECIALIST_URL"]).get_agent_card()
        specialist = ClientFactory(ClientConfig(httpx_client=http)).create(card)
        return "".join([get_stream_response_text(event) async for event in specialist.send_message(request)])
    except A2AClientError as error:
        return f"Error: {error}"


if __name__ == "__main__":
    serve("analyst", ModelWithTool(ask_specialist, ["question"]))
