"""A real Redis and a real Postgres on loopback, each in a temporary folder.

`running_redis` and `running_postgres` need no pytest. Every test can ask for the fixtures in
`tests/conftest.py`: `redis_url`, `postgres_url`, and `secure_redis` and `secure_postgres` with TLS.
"""

import contextlib
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from chaos_agents.control.certificates import proxy_identity
from chaos_agents.stages.local.ports import LOOPBACK, free_port

_PATIENCE = 60


def _postgres_folder() -> Path | None:
    """Debian keeps the server's programs off PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    found = debian[-1] if debian else shutil.which("initdb")
    return Path(found).resolve().parent if found else None


REDIS = shutil.which("redis-server")
POSTGRES = _postgres_folder()


@dataclass(frozen=True)
class Server:
    scheme: str
    port: int
    database: str
    user: str = ""
    password: str | None = None
    ca_file: Path | None = None
    """With TLS: the CA of the server's certificate, which is for 127.0.0.1 and localhost."""
    host: str = LOOPBACK

    @property
    def url(self) -> str:
        """With the login, and with no options."""
        login = self.user + (f":{quote(self.password, safe='')}" if self.password else "")
        return f"{self.scheme}://{login}{'@' if login else ''}{self.host}:{self.port}/{self.database}"

    @property
    def verified_url(self) -> str:
        """With the options that make redis-py, libpq or asyncpg verify the server's certificate."""
        if not self.ca_file:
            return self.url
        option = "ssl_ca_certs" if self.scheme == "rediss" else "sslmode=verify-full&sslrootcert"
        return f"{self.url}?{option}={self.ca_file}"


@contextlib.contextmanager
def running_redis(
    *, password: str | None = None, tls: bool = False, options: Sequence[str] = ()
) -> Iterator[Server]:
    """With `tls`, it speaks nothing else. `options` are more arguments of redis-server."""
    assert REDIS, "redis-server is not installed"
    with tempfile.TemporaryDirectory(prefix="redis-") as name:
        folder, port = Path(name), free_port()
        command = [REDIS, "--bind", LOOPBACK, "--save", "", "--port", "0" if tls else str(port)]
        command += ["--requirepass", password] if password else []
        ca_file = _write_certificates(folder) if tls else None
        if tls:
            command += ["--tls-port", str(port), "--tls-auth-clients", "no"]
            command += ["--tls-cert-file", "server.crt", "--tls-key-file", "server.key"]
        with _serving([*command, *options], folder, "Ready to accept connections", signal.SIGKILL):
            yield Server("rediss" if tls else "redis", port, "0", password=password, ca_file=ca_file)


@contextlib.contextmanager
def running_postgres(
    *, password: str | None = None, tls: bool = False, options: Sequence[str] = ()
) -> Iterator[Server]:
    """Its superuser is `postgres`, who logs in by SCRAM if there is a `password`.

    With `tls`, it refuses plain connections. `options` are more settings, such as `max_connections=5`.
    """
    assert POSTGRES, "Postgres is not installed"
    with tempfile.TemporaryDirectory(prefix="postgres-") as name:
        folder, port = Path(name), free_port()
        ca_file = _write_certificates(folder) if tls else None
        (folder / "password").write_text(password or "unused")
        rule = f"{'hostssl' if tls else 'host'} all all {LOOPBACK}/32"
        (folder / "hba.conf").write_text(f"{rule} {'scram-sha-256' if password else 'trust'}\n")
        account = _hand_to_unprivileged_user(folder)
        create = [POSTGRES / "initdb", "-D", "data", "-U", "postgres", "--pwfile=password", "--no-sync"]
        create += ["--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]
        created = subprocess.run(create, cwd=folder, capture_output=True, text=True, **account)
        assert created.returncode == 0, created.stderr
        settings = [f"listen_addresses={LOOPBACK}", f"port={port}", "unix_socket_directories="]
        settings += [f"hba_file={folder}/hba.conf", "fsync=off", "shared_buffers=16MB"]
        if tls:
            settings += ["ssl=on", f"ssl_cert_file={folder}/server.crt", f"ssl_key_file={folder}/server.key"]
        command = [str(POSTGRES / "postgres"), "-D", "data", *(f"--{each}" for each in (*settings, *options))]
        # SIGQUIT also ends its children, and frees its shared memory.
        with _serving(command, folder, "ready to accept connections", signal.SIGQUIT, **account):
            yield Server("postgresql", port, "postgres", "postgres", password, ca_file)


def new_database(server: Server) -> Server:
    """Creates an empty database on a Postgres server."""
    import psycopg

    name = f"test_{uuid.uuid4().hex[:12]}"
    with psycopg.connect(server.verified_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return replace(server, database=name)


def _write_certificates(folder: Path) -> Path:
    authority, identity = proxy_identity([LOOPBACK, "localhost"])
    (folder / "server.crt").write_text(identity.certificate)
    (folder / "server.key").touch(mode=0o600)
    (folder / "server.key").write_text(identity.key)
    (folder / "ca.crt").write_text(authority)
    return folder / "ca.crt"


def _hand_to_unprivileged_user(folder: Path) -> dict[str, Any]:
    """Postgres refuses to run as root. Returns the arguments of `Popen` that run it as the new owner."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    for path in (folder, *folder.iterdir()):
        os.chown(path, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


@contextlib.contextmanager
def _serving(command: list[str], folder: Path, ready: str, stop: int, **account: Any) -> Iterator[None]:
    log = folder / "log"
    with (
        log.open("wb") as output,
        subprocess.Popen(command, cwd=folder, stdout=output, stderr=output, **account) as process,
    ):
        try:
            gives_up = time.monotonic() + _PATIENCE
            while ready not in log.read_text():
                assert process.poll() is None and time.monotonic() < gives_up, log.read_text()
                time.sleep(0.01)
            yield
        finally:
            process.send_signal(stop)
