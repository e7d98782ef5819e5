"""Adds the CA of the shim's forward proxy to whatever CAs a Python agent chooses to trust.

REQUESTS_CA_BUNDLE would do that too, but it overrides a session's own `verify` for every host. So it is only
for programs that do not run this file, and is taken back here. This runs in the agent's interpreter, and
needs only the standard library.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from types import ModuleType

FOLDER = os.path.dirname(os.path.realpath(__file__))  # noqa: PTH120


def read(name: str) -> str:
    try:
        with open(f"{FOLDER}/{name}") as file:  # noqa: PTH123
            return file.read()
    except OSError:
        return ""


def extend_trust(ssl: ModuleType) -> None:
    load, authority = ssl.SSLContext.load_verify_locations, read("ca.pem")

    def load_verify_locations(self: object, *values: object, **named: object) -> None:
        load(self, *values, **named)
        if authority and getattr(self, "protocol", None) != ssl.PROTOCOL_TLS_SERVER:
            load(self, cadata=authority)

    ssl.SSLContext.load_verify_locations = load_verify_locations


class OnImportOfSsl:
    """Importing ssl here would slow every start, and come before gevent's patches."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name) if name == "ssl" else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                execute(module)
                extend_trust(module)

            spec.loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec


def install() -> None:
    for name in read("added-variables").split():
        if os.path.realpath(os.environ.get(name, "")).startswith(f"{FOLDER}/"):
            del os.environ[name]
    if "ssl" in sys.modules:
        extend_trust(sys.modules["ssl"])
    else:
        sys.meta_path.insert(0, OnImportOfSsl())
    # In a pod, our PYTHONPATH takes the place of the image's.
    present = os.environ.get("PYTHONPATH", "").split(":")
    hidden = [entry for entry in read("pythonpath").split(":") if entry and entry not in present]
    if hidden:
        os.environ["PYTHONPATH"] = ":".join([*present, *hidden])
        after = [os.path.realpath(entry) for entry in sys.path].index(FOLDER) + 1
        sys.path[after:after] = map(os.path.abspath, hidden)


def main() -> None:
    # Shared with the probe, so that each folder's sitecustomize gets one turn.
    visited = vars(sys).setdefault("_chaos_agents_sitecustomize", set())
    if FOLDER not in visited:
        visited.add(FOLDER)
        install()
    for folder in map(os.path.realpath, sys.path):
        # The one that runs next may chain back to this one.
        is_new = folder not in visited and (FOLDER, folder) not in visited
        following = PathFinder.find_spec("sitecustomize", [folder]) if is_new else None
        if not following or not following.loader:
            continue
        visited.add((FOLDER, folder))
        sys.modules["sitecustomize"] = module_from_spec(following)
        following.loader.exec_module(sys.modules["sitecustomize"])
        return


if __name__ == "sitecustomize":
    main()
