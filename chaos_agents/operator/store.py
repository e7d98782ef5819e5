"""The folders of runs on the operator's volume, with a quota for each namespace.

No folder lasts longer than its campaign.
"""

import asyncio
import contextlib
import hmac
import re
import shutil
import time
from collections import defaultdict
from collections.abc import AsyncIterable, Callable, Collection, Iterable, Iterator
from pathlib import Path

from chaos_agents.base.errors import BadInput, CannotRun
from chaos_agents.base.model import NAME_PATTERN
from chaos_agents.history.file import HISTORY
from chaos_agents.operator.retention import RunUsage, surplus
from chaos_agents.stages.kubernetes.manifests import Owner

_MOST_FILES = 64
_LONGEST_NAME = 128
# Stays free on a small volume, so that the runs that are stopped can still write their results.
_RESERVE_BYTES = 128 * 2**20
_INCOMING = ".incoming"
_VOLUME_FULL = "The run was stopped: no space is left on the operator's volume; raise the chart's runs.size."
_MADE_ROOM = "It had to make room for a newer run of its namespace; see the chart's runs.quota and runs.size."
_EXPIRED = "It was older than the chart's runs.keepDays."
_LOST = "It was lost with the operator's volume; `chaos-agents doctor` says whether runs are kept on a claim."


class NoRoom(CannotRun):
    """A write was refused, since the namespace holds twice its quota or the disk is full."""


def run_key(uid: str, number: int) -> str:
    return f"{uid}_{number}" if number > 1 else uid


def uid_of(key: str) -> str:
    return key.partition("_")[0]


class StoredRun:
    """Writes the files of one run that is under way."""

    def __init__(self, folder: Path, reserve: Callable[[int], None]) -> None:
        self.stop_cause = ""
        """Is set once the run fills its namespace's quota. It can still write, so that it can close."""
        self._folder = folder
        self._reserve = reserve
        self._replacing = asyncio.Lock()

    def append(self, name: str, offset: int, data: bytes) -> int:
        """Gives the file's new size. Bytes that it has are skipped, and those after a gap are dropped."""
        path = self._path(name)
        size = _size_of(path)
        new = data[size - offset :] if offset <= size else b""
        self._reserve(len(new))
        with self._writing(), path.open("ab") as file:
            return size + file.write(new)

    async def replace(self, name: str, chunks: AsyncIterable[bytes]) -> None:
        """Writes a whole file. One that does not arrive whole leaves the earlier one as it was."""
        async with self._replacing:
            path, incoming = self._path(name), self._folder / _INCOMING
            try:
                with self._writing():
                    incoming.write_bytes(b"")
                async for chunk in chunks:
                    # The file that it replaces must not make other runs go.
                    self._reserve(len(chunk) - min(_size_of(path), _size_of(incoming) + len(chunk)))
                    with self._writing(), incoming.open("ab") as file:
                        file.write(chunk)
                incoming.replace(self._path(name))
            finally:
                incoming.unlink(missing_ok=True)

    def _path(self, name: str) -> Path:
        if len(name) > _LONGEST_NAME or not re.fullmatch(NAME_PATTERN, name):
            raise BadInput(f"{name[:_LONGEST_NAME]!r} is no plain file name")
        if not (self._folder / name).exists() and len(_files_in(self._folder)) >= _MOST_FILES:
            raise BadInput(f"A run has at most {_MOST_FILES} files")
        return self._folder / name

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            self._folder.mkdir(exist_ok=True)
            yield
        except OSError as error:
            raise NoRoom(f"The operator cannot store the run: {error.strerror}.") from None


class RunStore:
    def __init__(self, root: Path, secret: str, quota: int) -> None:
        self.open_runs: dict[str, StoredRun] = {}
        self._root = root
        self._secret = secret.encode()
        self._quota = quota
        self._namespaces: dict[str, str] = {}
        """Of each campaign, by its uid."""
        self._usage: defaultdict[str, dict[str, RunUsage]] = defaultdict(dict)
        """By namespace and key."""
        self._removed: dict[str, str] = {}

    def folder(self, key: str) -> Path:
        return self._root / key

    def token(self, key: str) -> str:
        """A uid alone would not do: it shows on the run's Job, and in events."""
        return f"{key}.{hmac.new(self._secret, key.encode(), 'sha256').hexdigest()}"

    def files(self, token: str) -> dict[str, Path]:
        """Those of the token's run. There are none for a wrong token."""
        key = token.partition(".")[0]
        if token.isascii() and hmac.compare_digest(token, self.token(key)):
            return {path.name: path for path in _files_in(self.folder(key)) if path.name != _INCOMING}
        return {}

    def stored(self) -> set[str]:
        return {history.parent.name for history in self._root.glob(f"*/{HISTORY}")}

    def bytes_by_namespace(self) -> dict[str, int]:
        return {name: sum(run.size for run in runs.values()) for name, runs in self._usage.items() if runs}

    def free_bytes(self) -> int:
        return shutil.disk_usage(self._root).free

    def why_gone(self, key: str) -> str | None:
        """For a run whose campaign was adopted. None while the run is there."""
        is_there = key in self._usage[self._namespaces[uid_of(key)]]
        return None if is_there else self._removed.get(key, _LOST)

    def adopt(self, owners: Iterable[Owner]) -> None:
        """Counts the runs that these campaigns already have on the volume towards their namespaces."""
        if new := {owner.uid: owner.namespace for owner in owners if owner.uid not in self._namespaces}:
            folders = list(self._root.iterdir())
            self._namespaces |= new
            for folder in folders:
                if uid_of(folder.name) in new:
                    self._count(folder.name)

    @contextlib.contextmanager
    def open_run(self, owner: Owner, key: str) -> Iterator[StoredRun]:
        """While it is open, a run is never removed to make room."""
        self.adopt([owner])
        run = self.open_runs[key] = StoredRun(self.folder(key), lambda more: self._reserve(key, more))
        try:
            yield run
        finally:
            del self.open_runs[key]
            if self.folder(key).exists():
                self._count(key)
            else:
                self._usage[owner.namespace].pop(key, None)

    def expire(self, oldest: float) -> None:
        for run in [run for runs in self._usage.values() for run in runs.values()]:
            if run.changed < oldest and run.key not in self.open_runs:
                self._remove(run.key, _EXPIRED)

    def remove_runs_of(self, uid: str, but: Collection[str] = ()) -> None:
        for folder in self._root.glob(f"{uid}*"):
            if uid_of(folder.name) == uid and folder.name not in but:
                self._remove(folder.name, _LOST)
        self._removed = {key: why for key, why in self._removed.items() if uid_of(key) != uid or key in but}
        if not but and uid not in map(uid_of, self.open_runs):
            self._namespaces.pop(uid, None)

    def _count(self, key: str, more: int = 0) -> dict[str, RunUsage]:
        """Measures one run, and gives all those of its namespace."""
        runs, folder = self._usage[self._namespaces[uid_of(key)]], self.folder(key)
        changed = folder.stat().st_mtime if folder.exists() else time.time()
        runs[key] = RunUsage(key, sum(map(_size_of, _files_in(folder))) + more, changed)
        return runs

    def _reserve(self, key: str, more: int) -> None:
        """Makes room for a write among the runs of the same namespace, and no others."""
        if key not in self.open_runs:
            raise NoRoom("The run is closed.")
        runs, disk = self._count(key, more), shutil.disk_usage(self._root)
        spare = disk.free - min(_RESERVE_BYTES, disk.total // 4) - more
        room = min(self._quota, sum(run.size for run in runs.values()) + spare)
        quota_full = (
            f"The run was stopped: the runs of its namespace fill their quota of {self._quota // 2**20} MiB; "
            "record fewer bodies, or raise the chart's runs.quota."
        )
        for chosen in surplus(runs.values(), self.open_runs, room):
            if run := self.open_runs.get(chosen):
                run.stop_cause = run.stop_cause or (quota_full if room == self._quota else _VOLUME_FULL)
            else:
                self._remove(chosen, _MADE_ROOM)
        if sum(run.size for run in runs.values()) > 2 * self._quota:
            self._count(key)
            raise NoRoom(quota_full)

    def _remove(self, key: str, cause: str) -> None:
        shutil.rmtree(self.folder(key), ignore_errors=True)
        self._removed[key] = cause
        if namespace := self._namespaces.get(uid_of(key)):
            self._usage[namespace].pop(key, None)


def _files_in(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.glob("*")) if path.is_file()]


def _size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
