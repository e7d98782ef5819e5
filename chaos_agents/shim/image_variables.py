"""Reads the variables and CA bundles that an agent's image sets, which no manifest shows.

`python -m chaos_agents.shim.image_variables FOLDER` puts a shell into a folder that the pod shares, with the
libraries that it needs, since the agent's image may have none. An init container of that image runs it, and
it writes down what it finds. The shim starts after that.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from chaos_agents.control.proxying import TRUST_VARIABLES
from chaos_agents.control.setup import ORIGINAL_PREFIX, ShimSetup
from chaos_agents.spec.own_urls import AWS_KEY_VARIABLES
from chaos_agents.spec.wiring import host_of

_PROGRAMS = ("/bin/sh", "/bin/cat")
# Whatever fails, it ends well, so that it never holds up the pod.
_SCRIPT = f"""
folder=$1 probe=$2
umask 022
show() {{ "$folder/ld.so" --library-path "$folder" "$folder/cat" "$@"; }}
show /proc/$$/environ > "$folder/environ"
for name in {" ".join(TRUST_VARIABLES)}; do
    eval "path=\\$$name"
    if [ -d "$path" ]; then show "$path"/* > "$folder/$name"
    elif [ -f "$path" ]; then show "$path" > "$folder/$name"
    fi
done
if [ -n "$probe" ]; then printf %s "$PYTHONPATH" > "$probe/pythonpath"; fi
exit 0
"""


def install_reader(folder: Path) -> None:
    needed = subprocess.run(["ldd", *_PROGRAMS], capture_output=True, text=True, check=True).stdout
    for file in map(Path, {*_PROGRAMS, *re.findall(r"(/\S+) \(0x", needed)}):
        shutil.copy(file, folder / ("ld.so" if file.name.startswith("ld-") else file.name))
    (folder / "read.sh").write_text(_SCRIPT)


def with_image_variables(setup: ShimSetup) -> ShimSetup:
    """Takes them as the agent's originals, where the manifest gave none."""
    if setup.image_folder is None:
        return setup
    folder = Path(setup.image_folder)
    entries = (os.fsdecode(each).partition("=") for each in (folder / "environ").read_bytes().split(b"\0"))
    found = {name: value for name, _, value in entries if name}
    for name, value in found.items():
        if name not in AWS_KEY_VARIABLES:  # The shim may sign only under `signAws`.
            os.environ.setdefault(ORIGINAL_PREFIX + name, value)
    trust = {name: str(folder / name) for name in TRUST_VARIABLES if (folder / name).exists()}
    if proxy := setup.proxy:
        urls = {route: found.get(variable, "") for route, variable in proxy.host_variables.items()}
        hosts = {route: host for route, url in urls.items() if (host := host_of(url))}
        proxy = proxy.model_copy(update={"hosts": proxy.hosts | hosts})
    return setup.model_copy(update={"trust": setup.trust | trust, "proxy": proxy})


if __name__ == "__main__":
    install_reader(Path(sys.argv[1]))
