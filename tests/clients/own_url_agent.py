"""Makes one call with a client that is bound to its URL, as an agent would, and prints the outcome."""

import asyncio
import json
import os
import sys


def boto(variable):
    import boto3

    client = boto3.client("bedrock-runtime", region_name="us-east-1", endpoint_url=os.environ[variable])
    asked = [{"role": "user", "content": [{"text": "North America?"}]}]
    return client.converse(modelId="vendor.model-v1:0", messages=asked)["stopReason"]


def azure(variable):
    from azure.core import PipelineClient
    from azure.core.credentials import AccessToken
    from azure.core.pipeline.policies import BearerTokenCredentialPolicy
    from azure.core.rest import HttpRequest

    class Credential:
        def get_token(self, *scopes, **options):
            return AccessToken("made-up-token", 2**32)

    client = PipelineClient(
        os.environ[variable], policies=[BearerTokenCredentialPolicy(Credential(), "scope")]
    )
    return client.send_request(HttpRequest("POST", os.environ[variable], json={"region": "North"})).json()


def oauth(variable):
    import httpx2
    import mcp
    from mcp.client.auth.extensions.client_credentials import ClientCredentialsOAuthProvider
    from mcp.client.streamable_http import streamable_http_client

    class Forgetful:
        async def nothing(self, *_):
            return None

        get_tokens = set_tokens = get_client_info = set_client_info = nothing

    async def call():
        url = os.environ[variable]
        login = ClientCredentialsOAuthProvider(
            url, Forgetful(), "agent", "made-up", issuer=os.environ["ISSUER"]
        )
        async with (
            httpx2.AsyncClient(auth=login) as http,
            mcp.Client(streamable_http_client(url, http_client=http)) as client,
        ):
            return (await client.call_tool("lookup", {"region": "North", "limit": 1})).structured_content[
                "region"
            ]

    return asyncio.run(call())


def own_verify(variable):
    """The first host is on a route, and the second is not."""
    import requests

    session = requests.Session()
    session.verify = os.environ["OWN_CA"]
    replies = [
        requests.post(os.environ[variable], json="North"),
        session.post(os.environ["OTHER"], json="North"),
    ]
    return [*(reply.json() for reply in replies), __import__("on_the_agents_path").__name__]


print(json.dumps(globals()[sys.argv[1]](sys.argv[2])))
