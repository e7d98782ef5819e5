"""`python -m benchmarks` runs, in turn, all that need no cluster and no download of data."""

import subprocess
import sys

NAMES = (
    "proxy",
    "streams",
    "stores",
    "prompts",
    "load",
    "runs",
    "fleet",
    "judging",
    "verdicts",
    "search",
    "ladder",
)

if __name__ == "__main__":
    codes = []
    for name in NAMES:
        print(f"\n{name}", flush=True)
        codes.append(subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode)
    sys.exit(max(codes))
