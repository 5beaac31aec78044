"""Train variants of the compact network for the same processor time, and print their validation errors.

python benchmarks/network_search.py runs/train --core-minutes 2
"""

import argparse
import tempfile
from pathlib import Path

from sensorplan.common.checkpoints import Checkpoint
from sensorplan.common.progress import silent
from sensorplan.estimator.backend import keras
from sensorplan.estimator.budget import Budget
from sensorplan.estimator.networks import RECIPES, compact_network
from sensorplan.estimator.training import Task, train_network
from sensorplan.fields.dataset import Dataset

VARIANTS = [
    {"width": 32, "hidden": 32, "blocks": 8, "stem": (5, 5)},
    {"width": 32, "hidden": 32, "blocks": 12, "stem": (5, 5)},
    {"width": 32, "hidden": 48, "blocks": 8, "stem": (5, 5)},
    {"width": 32, "hidden": 32, "blocks": 8, "stem": (3, 13)},
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+")
    parser.add_argument("--core-minutes", type=float, default=2)
    arguments = parser.parse_args()
    dataset = Dataset(arguments.data)
    for variant in VARIANTS:
        keras.utils.set_random_seed(0)
        with tempfile.TemporaryDirectory() as folder:
            _, card = train_network(
                compact_network(dataset.inputs, **variant),
                Task(dataset, dataset.heights[0]),
                recipe=RECIPES["compact"],
                budget=Budget(arguments.core_minutes, "core_minutes"),
                seed=0,
                checkpoint=Checkpoint(Path(folder) / "checkpoint.npz", {}),
                progress=silent,
            )
        mean = sum(card.nmse.values()) / len(card.nmse)
        print(f"{variant}: {card.parameters:,} weights, {card.training.steps} steps, mean NMSE {mean:.4f}", flush=True)


if __name__ == "__main__":
    main()
