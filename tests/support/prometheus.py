"""A real Prometheus on loopback."""

import contextlib
import json
import shutil
import subprocess
import urllib.parse
import urllib.request

import pytest

from chaos_agents.stages.local.ports import LOOPBACK, free_port, url_of
from tests.support.campaigns import write
from tests.support.cluster import eventually

needs_prometheus = pytest.mark.skipif(not shutil.which("prometheus"), reason="needs prometheus on PATH")


class Prometheus:
    def __init__(self, url):
        self.url = url

    def api(self, what, **asked):
        with urllib.request.urlopen(f"{self.url}/api/v1/{what}?{urllib.parse.urlencode(asked)}") as reply:
            return json.load(reply)["data"]

    def values(self, query):
        return [float(series["value"][1]) for series in self.api("query", query=query)["result"]]

    def answers(self):
        with contextlib.suppress(OSError):
            return self.values("vector(1)")


@contextlib.contextmanager
def running_prometheus(folder, jobs=(), rules=()):
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": list(map(str, rules)),
        "scrape_configs": [{"job_name": str(number), **job} for number, job in enumerate(jobs)],
    }
    port = free_port()
    command = [
        "prometheus",
        f"--config.file={write(folder / 'prometheus.yaml', config)}",
        f"--storage.tsdb.path={folder / 'series'}",
        f"--web.listen-address={LOOPBACK}:{port}",
        "--log.level=error",
    ]
    with subprocess.Popen(command) as process:
        try:
            server = Prometheus(url_of(port))
            eventually(server.answers, "Prometheus answers")
            yield server
        finally:
            process.kill()
