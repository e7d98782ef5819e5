"""`python -m chaos_agents.report FOLDER` closes a run, away from the operator's own process."""

import sys
from pathlib import Path

from chaos_agents.base.errors import BadInput
from chaos_agents.report.folder import close_run

if __name__ == "__main__":
    try:
        close_run(Path(sys.argv[1]))
    except BadInput as error:
        sys.exit(str(error))
