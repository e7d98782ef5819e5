"""Opens the ports of the agent's outbound routes, of every kind."""

import contextlib
import os
from collections.abc import AsyncIterator, Callable
from importlib.resources import files
from pathlib import Path

from yarl import URL

from chaos_agents.base.errors import CannotRun
from chaos_agents.base.store_tls import tls_of
from chaos_agents.control.setup import ORIGINAL_PREFIX, STDIO_WRAPPER, ProxySetup, RouteSetup
from chaos_agents.protocols.stores.catalog import is_store
from chaos_agents.shim.agent import Agent
from chaos_agents.shim.in_process import ProbeRoute
from chaos_agents.shim.interception import prepare_interception, publish
from chaos_agents.shim.listener import Listener, Serve
from chaos_agents.shim.outside import Outside
from chaos_agents.shim.proxy import ForwardProxy, ProxiedRoute
from chaos_agents.shim.relocation import relocating_listener
from chaos_agents.shim.stdio import StdioRoute
from chaos_agents.shim.store_route import StoreRoute
from chaos_agents.shim.traffic import Traffic
from chaos_agents.shim.upstream import Destination
from chaos_agents.spec.addresses import HOW_TO_WRITE, tcp_address
from chaos_agents.spec.wiring import host_and_port, is_http_url


@contextlib.asynccontextmanager
async def open_routes(
    agent: Agent, serve: Serve, traffic: Callable[[], Traffic | None]
) -> AsyncIterator[None]:
    setup = agent.setup
    outside = Outside(setup.trust)
    ports: dict[int, Listener | StoreRoute | StdioRoute | ProbeRoute | ForwardProxy] = {}
    for route in agent.aliases.claim(setup.routes):
        if is_store(route.protocol):
            address, url = _address(route), _original(route.upstream_variable) or route.fallback or ""
            tls = tls_of(url, route.files)
            ports[route.port] = StoreRoute(route.name, route.protocol, address, tls, outside, traffic)
            agent.upstreams.append(address[0])
        elif route.protocol == "probe":
            ports[route.port] = ProbeRoute(route.name, serve)
        elif route.protocol == "stdio":
            ports[route.port] = StdioRoute(route.name, serve)
        else:
            ports[route.port] = relocating_listener(route.name, where := _destination(route, outside), serve)
            agent.upstreams.append(where.url.raw_host or "")
    if setup.wrapper_folder:
        wrapper = files("chaos_agents.shim").joinpath("stdio_wrapper.py").read_text()
        publish(Path(setup.wrapper_folder, STDIO_WRAPPER), f"#!/usr/bin/env python3\n{wrapper}", 0o755)
    if proxy := setup.proxy:
        outside.check_proxies()
        Path(proxy.folder).mkdir(exist_ok=True)
        routes = _proxied(proxy)
        names = [route.host for route in routes]
        agent.upstreams += names
        hidden = _original(f"{ORIGINAL_PREFIX}PYTHONPATH") if proxy.hides_python_path else ""
        context = prepare_interception(Path(proxy.folder), names, outside, hidden)
        ports[proxy.port] = ForwardProxy(routes, context, outside, serve, agent.bypasses.note)
    agent.route_ports += ports.values()
    async with contextlib.AsyncExitStack() as stack:
        await stack.enter_async_context(agent.aliases.serving(ports))
        for number, port in ports.items():
            await stack.enter_async_context(port.listening(number))
        yield


def _original(variable: str | None) -> str:
    value = os.environ.get(variable or "", "")
    # The kubelet leaves a reference to an unset variable as it is written.
    return "" if value.startswith("$(") else value


def _destination(route: RouteSetup, outside: Outside) -> Destination:
    url = _original(route.upstream_variable) or route.fallback or ""
    if not is_http_url(url):
        raise CannotRun(
            f"the route {route.name} has no http(s) URL; set its variable, or give it a `default`"
        )
    return Destination(url, outside, adds_path=route.adds_path)


def _proxied(proxy: ProxySetup) -> list[ProxiedRoute]:
    routes = [ProxiedRoute(name, *host_and_port(host)) for name, host in proxy.hosts.items()]
    for name, variable in proxy.urls.items():
        if not is_http_url(text := _original(variable)):
            raise CannotRun(f"the route {name} has no http(s) URL; set its variable")
        url = URL(text)
        routes.append(ProxiedRoute(name, url.raw_host or "", url.port, url.raw_path.rstrip("/")))
    return routes


def _address(route: RouteSetup) -> tuple[str, int]:
    text, port = _original(route.upstream_variable), _original(route.port_variable)
    if route.port_variable and (usual := tcp_address(route.fallback or "")):
        text, port = text or usual[0], port or str(usual[1])
    if address := tcp_address(text or route.fallback or "", port):
        return address
    fix = "set both its variables" if route.port_variable else f"in its variable, {HOW_TO_WRITE}"
    raise CannotRun(f"the route {route.name} has no host and port; {fix}, or give it a `default`")
