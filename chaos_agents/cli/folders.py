"""Where a run goes."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from chaos_agents.base.errors import BadInput
from chaos_agents.cli.output import complain
from chaos_agents.history.file import HISTORY
from chaos_agents.history.recording import RECORDING
from chaos_agents.search.findings import FINDING_FILES

LOGS = "logs"
RULINGS = "verify.json"
_PARTS_OF_A_RUN = (
    HISTORY,
    "campaign.yaml",
    "result.json",
    "junit.xml",
    "report.html",
    RECORDING,
    RULINGS,
    LOGS,
)


@contextlib.contextmanager
def own_folder(out: Path | None, name: str) -> Iterator[Path]:
    """Gives a run its folder, and keeps every other run out of it meanwhile.

    Nothing is overwritten: an earlier run in the folder moves into a subfolder.
    """
    folder = out or Path("runs", f"{name}-{time.strftime('%Y%m%d-%H%M%S')}")
    with contextlib.ExitStack() as held:
        try:
            if out:
                folder.mkdir(parents=True, exist_ok=True)
            else:
                folder = _new_folder(folder)
            held.callback(os.close, handle := os.open(folder, os.O_RDONLY))
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _make_room(folder)
        except BlockingIOError:
            raise BadInput(f"{folder}: another run is writing to it; give --out another folder") from None
        except OSError as error:
            raise BadInput(f"{folder}: {error.strerror}; give --out a folder that you can write to") from None
        yield folder


def _new_folder(wanted: Path) -> Path:
    wanted.parent.mkdir(parents=True, exist_ok=True)
    folder, serials = wanted, count(2)
    while True:
        try:
            folder.mkdir()
            return folder
        except FileExistsError:
            folder = wanted.with_name(f"{wanted.name}-{next(serials)}")


def _make_room(folder: Path) -> None:
    present = [folder / part for part in _PARTS_OF_A_RUN if (folder / part).exists()]
    present += sorted(folder.glob(FINDING_FILES))
    if present and present[0].name != HISTORY:
        raise BadInput(f"{present[0]}: the run would overwrite it; give --out another folder")
    if present:
        earlier = next(path for number in count(1) if not (path := folder / f"earlier-{number}").exists())
        earlier.mkdir()
        for part in present:
            part.rename(earlier / part.name)
        complain(f"The run that was in {folder} is now in {earlier}.")
    trial = folder / HISTORY
    trial.touch()
    trial.unlink()
