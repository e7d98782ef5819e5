"""Where a run goes."""

import time
from itertools import count
from pathlib import Path

from chaos_agents.base.errors import BadInput
from chaos_agents.cli.output import complain
from chaos_agents.history.file import HISTORY
from chaos_agents.history.recording import RECORDING
from chaos_agents.search.casebook import FINDING_FILES

LOGS = "logs"
_PARTS_OF_A_RUN = (HISTORY, "campaign.yaml", "result.json", "junit.xml", "report.html", RECORDING, LOGS)


def prepare_folder(out: Path | None, name: str) -> Path:
    """Nothing is overwritten: an earlier run in the folder moves into a subfolder."""
    folder = out or Path("runs", f"{name}-{time.strftime('%Y%m%d-%H%M%S')}")
    try:
        folder.mkdir(parents=True, exist_ok=True)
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
    except OSError as error:
        raise BadInput(f"{folder}: {error.strerror}; give --out a folder that you can write to") from None
    return folder
