"""The client of the API server: its credentials, pages and watches."""

import asyncio
import json
import sys
from pathlib import Path

import pytest
import yaml

from chaos_agents.stages.kubernetes import api as module
from chaos_agents.stages.kubernetes.api import Api, ApiError, path_of
from tests.support.campaigns import write
from tests.support.cluster import eventually

pytestmark = pytest.mark.cluster

_PLUGIN = "import sys; print(open(sys.argv[1]).read())"


@pytest.fixture
async def connect(monkeypatch):
    opened = []

    async def connected(kubeconfig):
        monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
        opened.append(await Api.from_kubeconfig())
        return opened[-1]

    yield connected
    for api in opened:
        await api.close()


def config_map(name):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": {"ours": "true"}}}


async def test_a_list_comes_in_pages_and_a_watch_gives_what_changes(empty, connect, monkeypatch):
    monkeypatch.setattr(module, "_PAGE_SIZE", 2)
    monkeypatch.setattr(module, "_WATCH_SECONDS", 1)
    api, path, ours = (
        await connect(empty.kubeconfig),
        path_of("configmaps", empty.namespace),
        "ours in (true)",
    )
    for name in "abcde":
        await api.create(path, config_map(name))
    assert [each["metadata"]["name"] async for each in api.items(path, labelSelector=ours)] == list("abcde")

    changes = api.changes(path, labelSelector=ours)
    assert list(await anext(changes)) == list("abcde")
    await api.delete(f"{path}/b", {})
    assert await anext(changes) == {"b": None}
    following = asyncio.create_task(anext(changes))
    # The API server ends each watch after a second, which is no change.
    assert not (await asyncio.wait([following], timeout=1.5))[0]
    await api.merge(f"{path}/c", {"data": {"key": "value"}})
    assert {name: each["data"] for name, each in (await following).items()} == {"c": {"key": "value"}}
    await changes.aclose()

    with pytest.raises(ApiError, match='configmaps "a" already exists') as refusal:
        await api.create(path, config_map("a"))
    assert refusal.value.status == 409


async def test_an_exec_token_that_has_ended_is_renewed_for_the_same_context(empty, connect, tmp_path):
    """A token ends with the Secret that it is bound to. One that expires would take ten minutes."""
    credential, version = tmp_path / "credential.json", "client.authentication.k8s.io/v1"

    def issue(secret):
        empty.kubectl("create", "secret", "generic", secret)
        bound = ("--bound-object-kind=Secret", f"--bound-object-name={secret}")
        status = {"token": empty.kubectl("create", "token", "user", *bound).strip()}
        credential.write_text(json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status}))
        return status["token"]

    user = empty.account("user", tmp_path, role="view")
    config = yaml.safe_load(Path(user.kubeconfig).read_text())
    plugin = {"apiVersion": version, "command": sys.executable, "args": ["-c", _PLUGIN, str(credential)]}
    config["users"][0]["user"] = {"exec": plugin}
    first = issue("first")
    api = await connect(write(tmp_path / "exec.kubeconfig", config))
    changes = api.changes(path_of("configmaps", empty.namespace), labelSelector="ours")
    assert await anext(changes) == {}

    empty.kubectl("delete", "secret", "first")
    asked = ("kubectl", "get", "configmaps", f"--token={first}")
    eventually(lambda: user.call(*asked, check=False).returncode, "the first token is refused")
    with pytest.raises(ApiError, match="refused the credentials; log in again"):
        await api.get(path_of("configmaps", empty.namespace))

    issue("second")
    write(tmp_path / "exec.kubeconfig", config | {"current-context": "another"})
    empty.apply(config_map("later"))
    assert list(await anext(changes)) == ["later"]
    await changes.aclose()
