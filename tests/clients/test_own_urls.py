"""Clients that are bound to their URL, in a process that has the variables which a local stage gives it."""

import asyncio
import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qs

import pytest
from aiohttp import web
from starlette.responses import JSONResponse

from chaos_agents.control.certificates import new_authority, operator_tls
from chaos_agents.control.setup import ORIGINAL_PREFIX
from chaos_agents.spec.local_agents import Process
from chaos_agents.stages.local.launch import Surroundings, plan_launch
from chaos_agents.stages.local.ports import free_port
from tests.clients.peers import hosting, mcp_server
from tests.clients.server import provider
from tests.support.shims import running_shim, serving

pytestmark = pytest.mark.system

AGENT = str(Path(__file__).with_name("own_url_agent.py"))
AUTHORITY = new_authority()
AWS_KEY = {"AWS_ACCESS_KEY_ID": "made-up-id", "AWS_SECRET_ACCESS_KEY": "made-up-secret"}
AWS = AWS_KEY | {"AWS_EC2_METADATA_DISABLED": "true", "AWS_MAX_ATTEMPTS": "1"}
SOUTH = {"corrupt": {"replace": {"from": "North", "to": "South"}}}


@pytest.fixture
def agent(tmp_path, monkeypatch):
    """Gives an idle shim, and a function that runs the agent through it, or else directly."""
    (tmp_path / "ca.pem").write_text(AUTHORITY.certificate)

    @contextlib.asynccontextmanager
    async def start(client, variable, given, **wiring):
        command = [sys.executable, AGENT, client, variable]
        process = {"name": "agent", "command": command, "shim": {"routes": {"up": variable}} | wiring}
        given = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), **given}
        around = Surroundings(tmp_path, given, {}, "secret", free_port)
        launch = plan_launch(Process.model_validate(process), tmp_path, around)
        for name, value in launch.shim_environment.items():
            if name.startswith(ORIGINAL_PREFIX):
                monkeypatch.setenv(name, value)

        async def run(is_direct=False):
            options = {"env": given if is_direct else launch.environment, "cwd": tmp_path, "timeout": 60}
            done = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True, **options)
            assert done.returncode == 0, done.stderr
            return json.loads(done.stdout)

        setup = launch.shim
        async with running_shim(join=False, wired=setup.routes, proxy=setup.proxy, trust=setup.trust) as shim:
            yield shim, run

    return start


def tls(authority=AUTHORITY):
    return operator_tls(authority, ["localhost"])


async def verifying(request):
    """Checks the signature with botocore's own signer, against the request as it arrived."""
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    _, names, signature = (part.partition("=")[2] for part in request.headers["Authorization"].split(", "))
    headers = {name: request.headers[name] for name in names.split(";")}
    arrived = AWSRequest(
        request.method, f"http://{request.host}{request.raw_path}", headers, await request.read()
    )
    arrived.context["timestamp"] = request.headers["X-Amz-Date"]
    signer = SigV4Auth(Credentials(*AWS_KEY.values()), "bedrock", "us-east-1")
    if (
        signer.signature(signer.string_to_sign(arrived, signer.canonical_request(arrived)), arrived)
        != signature
    ):
        return web.json_response({"message": "The signature does not match."}, status=403)
    return await provider(request)


@pytest.mark.parametrize(
    ("variable", "is_tls", "may_sign"), [("AWS_ENDPOINT_URL", True, True), ("MODEL_URL", False, False)]
)
async def test_boto3_with_signatures(agent, variable, is_tls, may_sign):
    async with serving(verifying, tls() if is_tls else None) as aws:
        given = AWS | {variable: aws.url, "AWS_CA_BUNDLE": "ca.pem"}
        async with agent("boto", variable, given, signAws=may_sign) as (shim, run):
            assert await run(is_direct=True) == await run() == "tool_use"
            await shim.join()
            await shim.arm({"match": {"phase": "request"}, "inject": SOUTH})
            assert await run() == "tool_use"
            (mark,) = (await shim.calls())[0].faults
    assert mark.changed == (b"South" in aws.received[-1].body) == may_sign
    assert may_sign or "signAws" in mark.note
    assert not is_tls or {f"https://{each.headers['Host']}" for each in aws.received} == {aws.url}


async def test_azure_core_with_a_bearer_token(agent):
    async with serving(tls=tls()) as search:
        given = {"AZURE_SEARCH_ENDPOINT": search.url, "REQUESTS_CA_BUNDLE": "ca.pem"}
        async with agent("azure", "AZURE_SEARCH_ENDPOINT", given) as (shim, run):
            assert await run(is_direct=True) == await run() == {"region": "North"}
            await shim.join()
            await shim.arm({"inject": SOUTH})
            assert await run() == {"region": "South"}
    assert {each.headers["Authorization"] for each in search.received} == {"Bearer made-up-token"}


def protected(url, issuer):
    """It takes only a token that was issued for its own URL."""
    tools, described = mcp_server([]), "/.well-known/oauth-protected-resource/mcp"

    async def application(scope, receive, send):
        if scope.get("path") == described:
            reply = JSONResponse({"resource": f"{url}/mcp", "authorization_servers": [issuer]})
        elif (
            scope["type"] == "http"
            and (b"authorization", f"Bearer {url}/mcp".encode()) not in scope["headers"]
        ):
            reply = JSONResponse(
                {}, 401, {"WWW-Authenticate": f'Bearer resource_metadata="{url}{described}"'}
            )
        else:
            reply = tools
        await reply(scope, receive, send)

    return application


async def issuing(request):
    if request.method == "POST":
        resource = parse_qs(await request.text())["resource"][0]
        return web.json_response({"access_token": resource, "token_type": "Bearer"})
    own = f"http://{request.host}"
    endpoints = {"authorization_endpoint": f"{own}/authorize", "token_endpoint": f"{own}/token"}
    return web.json_response({"issuer": own, "response_types_supported": ["code"], **endpoints})


async def test_mcp_with_oauth(agent):
    async with (
        serving(issuing) as issuer,
        hosting(lambda url: protected(url, issuer.url)) as url,
        agent("oauth", "TOOLS_URL", {"TOOLS_URL": f"{url}/mcp", "ISSUER": issuer.url}) as (shim, run),
    ):
        assert await run(is_direct=True) == await run() == "North"
        await shim.join()
        await shim.arm({"match": {"tool": "lookup"}, "inject": SOUTH})
        assert await run() == "South"
        sample = await shim.inside._agent.sample("quiet", shim.orders.checks)
    assert sample.bypasses == (issuer.url.removeprefix("http://"),)


async def test_a_sessions_own_verify_still_holds_for_a_host_with_no_route(agent, tmp_path):
    (tmp_path / "other.pem").write_text((private := new_authority()).certificate)
    (tmp_path / "src").mkdir()
    (tmp_path / "src/on_the_agents_path.py").touch()
    async with serving(tls=tls()) as search, serving(tls=tls(private)) as other:
        given = {"URL": search.url, "OTHER": other.url, "OWN_CA": "other.pem", "SSL_CERT_FILE": "ca.pem"}
        wiring = {"routes": {"up": {"env": "URL", "keepUrl": True}}, "pythonProbe": True}
        async with agent("own_verify", "URL", given | {"PYTHONPATH": "src"}, **wiring) as (shim, run):
            await shim.join()
            await shim.arm({"inject": SOUTH})
            assert await run() == ["South", "North", "on_the_agents_path"]
