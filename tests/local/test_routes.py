"""Routes by host and TCP routes, with the shim in a process of its own."""

import asyncio

import pytest
from aiohttp import web

from chaos_agents.base.errors import CannotRun
from chaos_agents.control.certificates import new_authority, operator_tls
from chaos_agents.spec.local_agents import Process
from chaos_agents.stages.local.launch import Surroundings, plan_launch
from chaos_agents.stages.local.ports import free_port
from tests.local.conftest import DOUBLER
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


@pytest.mark.system
async def test_a_url_that_the_agent_loads_from_a_dotenv_file_still_gets_its_faults(run, tmp_path):
    async def double(request):
        return web.json_response({"answer": 2 * (await request.json())["number"]})

    loader = (
        "import dotenv, os, runpy; dotenv.load_dotenv('.env'); "
        "os.environ['FIXED_URL'] = os.environ['OPENAI_BASE_URL']; "
        f"runpy.run_path({DOUBLER[1]!r}, run_name='__main__')"
    )
    async with serving(double) as model:
        (tmp_path / ".env").write_text(f"OPENAI_BASE_URL={model.url.replace('127.0.0.1', 'localhost')}")
        done = await asyncio.to_thread(
            run,
            with_fault({"corrupt": {"numbers": {}}}),
            command=["$(python)", "-c", loader],
            shim={"routes": {"llm": "OPENAI_BASE_URL"}},
        )
    assert (done.step("baseline")["tasks"]["correct"], done.step("faulted")["tasks"]["wrong"]) == (4, 4)


def launch_of(folder, shim, dotenv="", **given):
    (folder / ".env").write_text(dotenv)
    process = Process.model_validate({"name": "agent", "command": ["agent"], "shim": shim})
    return plan_launch(process, folder, Surroundings(folder, given, {}, "secret", free_port))


@pytest.mark.parametrize(
    ("route", "dotenv", "host"),
    [
        ("OPENAI_BASE_URL", "", "api.openai.com"),
        ("OPENAI_BASE_URL", "export OPENAI_BASE_URL='https://llm.test:8443/v1' # ours", "llm.test:8443"),
        ({"env": "LLM", "default": "https://other.test"}, "LLM=https://llm.test", "llm.test"),
    ],
)
def test_a_variable_that_is_not_given_is_never_set_in_the_agents_place(tmp_path, route, dotenv, host):
    launch = launch_of(tmp_path, {"routes": {"llm": route}}, dotenv)
    assert not {"OPENAI_BASE_URL", "LLM"} & launch.environment.keys()
    assert launch.shim.proxy.hosts == {"llm": host}


def test_a_value_in_a_dotenv_file_that_no_route_by_host_can_reach_is_refused(tmp_path):
    with pytest.raises(CannotRun, match=r"would replace the OPENAI_BASE_URL of \.env"):
        launch_of(tmp_path, {"routes": {"llm": "OPENAI_BASE_URL"}}, "OPENAI_BASE_URL=http://127.0.0.1:8080")


def test_the_proxy_and_python_path_of_a_dotenv_file_are_passed_on(tmp_path):
    shim = {"routes": {"a": {"host": "a.test"}}, "pythonProbe": True}
    launch = launch_of(tmp_path, shim, "HTTPS_PROXY=http://proxy.test\nPYTHONPATH=src")
    assert launch.shim_environment["CHAOS_AGENTS_ORIGINAL_HTTPS_PROXY"] == "http://proxy.test"
    assert launch.environment["PYTHONPATH"] == f"{launch.shim.proxy.folder}:{launch.shim.probe_folder}:src"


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
