"""The time for the paper's dataset (1000 fields over 5000 viscous times), from a short stretch of it.

python benchmarks/simulation.py runs/train
"""

import sys
from pathlib import Path

from measure import judge, run

if __name__ == "__main__":
    options = ("--start-from", Path(sys.argv[1]), "--settle", "0+", "--interval", "5+", "--device", "cpu")
    (start_up, _), (seconds, gigabytes) = (run("simulate", *options, "--snapshots", count) for count in (1, 16))
    judge("one snapshot, 15 steps, with its checkpoint and file", (seconds - start_up) / 15, "s")
    judge(
        "the paper's dataset (extrapolated)", (start_up + 999 * (seconds - start_up) / 15) / 60, "minutes", at_most=60
    )
    judge("peak memory", gigabytes, "GB", at_most=2)
