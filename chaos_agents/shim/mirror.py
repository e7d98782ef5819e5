"""A copy of the agent's config folder, laid out and swapped as the kubelet does it.

Faults edit this copy only: the ConfigMap is never written, and one instance can differ from the rest.
"""

import asyncio
import contextlib
import os
import secrets
import shutil
from pathlib import Path

from chaos_agents.base.errors import CannotRun, suggest
from chaos_agents.control.setup import MirrorSetup
from chaos_agents.faults.interfaces import Config, Refused
from chaos_agents.shim.read_witness import ReadWitness

_DATA = "..data"
_MOST_FILES = 1000
_MOST_BYTES = 16 * 1024 * 1024
_POLL_SECONDS = 0.5

Stamps = dict[str, tuple[int, int, int]]


class Mirror(Config):
    def __init__(self, setup: MirrorSetup) -> None:
        self._source = Path(setup.source)
        self._mirror = Path(setup.mirror)
        self._signs = Path(setup.signs) if setup.signs else None
        self._stamps: Stamps = {}
        self._originals: dict[str, bytes] = {}
        self._overrides: dict[str, bytes | None] = {}
        self._witnesses: dict[str, ReadWitness] = {}
        self._read: set[str] = set()

    def start(self) -> None:
        """Also undoes whatever an earlier start of the shim left in the mirror."""
        if not self._source.is_dir():
            raise CannotRun(
                f"the config folder {self._source} does not exist; correct `config` in the wiring"
            )
        self._mirror.mkdir(parents=True, exist_ok=True)
        self._load(self._look())

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            # The source may be in the middle of its own swap; the next look will be whole.
            with contextlib.suppress(OSError, CannotRun):
                if (stamps := self._look()) != self._stamps:
                    self._load(stamps)

    @property
    def files(self) -> dict[str, bytes]:
        return self._originals

    def original(self, file: str) -> bytes:
        if file not in self._originals:
            raise Refused(f"its config has no file {file}; {suggest(file, self._originals)}")
        self._read.discard(file)
        return self._originals[file]

    def override(self, file: str, content: bytes | None) -> None:
        self._overrides[file] = content
        self._publish()

    def restore(self, file: str) -> None:
        if file in self._overrides:
            del self._overrides[file]
            self._publish()

    def was_read(self, file: str) -> bool:
        return file in self._read or (file in self._witnesses and self._witnesses[file].saw_read())

    def _look(self) -> Stamps:
        stamps: Stamps = {}
        size = 0
        for folder, subfolders, files in os.walk(self._source, followlinks=True):
            subfolders[:] = [name for name in subfolders if not name.startswith("..")]
            for path in (Path(folder, name) for name in files if not name.startswith("..")):
                if path.is_file():
                    stat = path.stat()
                    stamps[str(path.relative_to(self._source))] = (
                        stat.st_ino,
                        stat.st_mtime_ns,
                        stat.st_size,
                    )
                    size += stat.st_size
            if len(stamps) > _MOST_FILES or size > _MOST_BYTES:
                raise CannotRun(
                    f"{self._source} holds over {_MOST_FILES} files or 16 MiB; mirror a smaller one"
                )
        return stamps

    def _load(self, stamps: Stamps) -> None:
        self._originals = {file: (self._source / file).read_bytes() for file in stamps}
        self._stamps = stamps
        self._publish()

    def _publish(self) -> None:
        version = self._mirror / f"..{secrets.token_hex(6)}"
        version.mkdir()
        files = {**self._originals, **self._overrides}
        watched = {file: version / file for file in self._overrides}
        for file, content in files.items():
            (version / file).parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                watched[file] = self._link_to_nothing(version / file)
            else:
                (version / file).write_bytes(content)
        witnesses = {file: ReadWitness(path) for file, path in watched.items()}
        link = self._mirror / f"{_DATA}_tmp"
        link.unlink(missing_ok=True)
        link.symlink_to(version.name)
        link.replace(self._mirror / _DATA)
        for file, witness in self._witnesses.items():
            if witness.saw_read():
                self._read.add(file)
            witness.close()
        self._witnesses = witnesses
        self._expose({file.split("/")[0] for file in files}, version.name)
        for sign in set(self._signs.iterdir()) - set(watched.values()) if self._signs else ():
            with contextlib.suppress(OSError):
                sign.unlink()

    def _link_to_nothing(self, path: Path) -> Path:
        """Makes a missing file, and gives the link whose access time shows that it was looked for.

        A read-only mount keeps no access times, so there the link leads on through a writable one.
        """
        sign = self._signs / secrets.token_hex(6) if self._signs else path
        sign.symlink_to("..deleted")
        if sign != path:
            path.symlink_to(sign)
        return sign

    def _expose(self, visible: set[str], version: str) -> None:
        for name in visible:
            with contextlib.suppress(FileExistsError):
                (self._mirror / name).symlink_to(f"{_DATA}/{name}")
            # Under an fsGroup the kubelet touches each visible file, and watchers rely on that.
            os.utime(self._mirror / name, follow_symlinks=False)
        for entry in self._mirror.iterdir():
            if entry.name not in {*visible, _DATA, version}:
                if entry.is_symlink():
                    entry.unlink()
                elif entry.name.startswith(".."):
                    shutil.rmtree(entry, ignore_errors=True)
