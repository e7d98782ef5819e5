"""Routes by host and TCP routes, with the shim in a process of its own."""

import asyncio

import pytest
from aiohttp import web

from chaos_agents.control.certificates import new_authority, operator_tls
from tests.support.campaigns import campaign
from tests.support.shims import serving


def with_fault(inject):
    return campaign(steps=[{"name": "faulted", "tasks": 4, "faults": [{"inject": inject}]}])


async def test_an_https_url_that_no_route_variable_holds_is_reached_by_host(run, tmp_path):
    async def double(request):
        return web.json_response({"answer": 2 * (await request.json())["number"]})

    authority = new_authority()
    (tmp_path / "ca.pem").write_text(authority.certificate)
    async with serving(double, operator_tls(authority, ["localhost"])) as tool:
        done = await asyncio.to_thread(
            run,
            with_fault({"corrupt": {"numbers": {}}}),
            env={"FIXED_URL": tool.url, "SSL_CERT_FILE": "ca.pem", "NO_PROXY": "localhost"},
            shim={"routes": {"tool": {"host": "localhost"}}},
        )
    assert (done.step("baseline")["tasks"]["correct"], done.step("faulted")["tasks"]["wrong"]) == (4, 4)


@pytest.mark.slow
def test_resets_on_a_tcp_route_give_open_errors_and_end_with_the_step(run):
    done = run(with_fault({"drop": {}}), shim={"routes": {"tool": {"env": "TOOL_URL", "protocol": "tcp"}}})
    assert (done.code, done.step("faulted")["tasks"]["error"]) == (0, 4), done.output


@pytest.mark.slow
def test_a_fault_that_needs_http_is_inconclusive_on_a_tcp_route(run):
    done = run(
        with_fault({"httpError": {}}), shim={"routes": {"tool": {"env": "TOOL_URL", "protocol": "tcp"}}}
    )
    assert done.code == 3
    assert "tool is a TCP route of agent" in " ".join(done.output.split())
