"""The compact recipe after 6 core-minutes against the paper's network after 60 of Adam, on a separate stretch of DNS.

python benchmarks/training.py runs

It takes both trainings from `models/rebuild.py`, which runs whatever the folder lacks.
"""

import subprocess
import sys
from pathlib import Path

from measure import judge

import sensorplan

if __name__ == "__main__":
    work, rebuild = Path(sys.argv[1]), Path(__file__).parents[1] / "models" / "rebuild.py"
    subprocess.run([sys.executable, rebuild, work, "train", "test", "paper-first", "compact-short"], check=True)
    paper, compact = (
        sensorplan.evaluate(work / "test", model=work / name, snapshots=10) for name in ("paper-first", "compact-short")
    )
    for result, limit in ((paper, None), (compact, paper.mean_nmse)):
        card = result.model.card
        name = f"{card.architecture}, {card.training.recipe.optimiser}, {card.training.core_minutes:.0f} core-minutes"
        judge(name, result.mean_nmse, "mean NMSE", at_most=limit)
