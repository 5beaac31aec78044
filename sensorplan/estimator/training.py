"""From a dataset to a trained network and its card."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sensorplan.common.checkpoints import Checkpoint
from sensorplan.common.errors import InputError
from sensorplan.common.progress import Progress
from sensorplan.estimator.backend import keras
from sensorplan.estimator.budget import Budget
from sensorplan.estimator.card import ModelCard, Recipe, Scale, Training
from sensorplan.estimator.crops import CropSampler
from sensorplan.estimator.feed import check_size
from sensorplan.estimator.fitting import fit
from sensorplan.estimator.networks import halo_of, in_wall_units
from sensorplan.estimator.scoring import Score
from sensorplan.estimator.split import split_in_time
from sensorplan.estimator.tiles import tiles
from sensorplan.fields.dataset import Dataset
from sensorplan.fields.grid import trim, wrap
from sensorplan.fields.names import OUTPUTS
from sensorplan.fields.statistics import Moments


@dataclass(frozen=True)
class Task:
    """What to learn: velocity at `height` from all the wall fields of `dataset`."""

    dataset: Dataset
    height: float


def train_network(
    network: keras.Model,
    task: Task,
    *,
    recipe: Recipe,
    budget: Budget,
    seed: int,
    checkpoint: Checkpoint,
    started_from: str | None = None,
    progress: Progress,
) -> tuple[keras.Model, ModelCard]:
    """Fit `network` and return it in wall units, with its card."""
    dataset, halo = task.dataset, halo_of(network)
    check_size(dataset.grid, halo, name=dataset.name)
    split = split_in_time(dataset.times)
    scales = _measure_scales(task, split.training, progress)
    # A fault in these must show now, not after the training.
    _measure_scales(task, split.validation, progress)

    def make_sampler(step: int) -> CropSampler:
        return CropSampler(
            dataset, split.training, height=task.height, scales=scales, halo=halo, crop=recipe.crop, seed=[seed, step]
        )

    spent = fit(network, make_sampler, recipe=recipe, budget=budget, checkpoint=checkpoint, progress=progress)
    model = in_wall_units(network, scales)
    card = ModelCard(
        architecture=network.name,
        parameters=sum(int(np.prod(weight.shape)) for weight in model.trainable_weights),
        inputs=dataset.inputs,
        halo=halo,
        dx_plus=dataset.grid.dx_plus,
        dz_plus=dataset.grid.dz_plus,
        height_plus=task.height,
        re_tau=dataset.re_tau,
        scales=scales,
        training=Training(
            data=dataset.identity(split.training),
            first_time_plus=dataset.times[split.training].min(),
            last_time_plus=dataset.times[split.training].max(),
            recipe=recipe,
            seed=seed,
            steps=spent.steps,
            core_minutes=round(spent.core_minutes, 2),
            started_from=started_from,
        ),
        validation=dataset.identity(split.validation),
        nmse=_validate(model, task, split.validation, scales, progress),
    )
    return model, card


def _measure_scales(task: Task, indices: Sequence[int], progress: Progress) -> dict[str, Scale]:
    dataset = task.dataset
    names = dataset.inputs + OUTPUTS
    moments = Moments(len(names))
    for done, snapshot in enumerate(dataset.read(indices, inputs=dataset.inputs, heights=[task.height]), 1):
        moments.add(np.concatenate(snapshot))
        progress("Reading snapshots", done, len(indices))
    if not moments.rms.all():
        raise InputError(f"{names[np.argmin(moments.rms)]} is constant in {dataset.name}. Give turbulent fields.")
    return {name: Scale(mean=mean, rms=rms) for name, mean, rms in zip(names, moments.mean, moments.rms, strict=True)}


def _validate(
    model: keras.Model, task: Task, indices: Sequence[int], scales: dict[str, Scale], progress: Progress
) -> dict[str, float]:
    dataset, grid, halo, score = task.dataset, task.dataset.grid, halo_of(model), Score(scales)
    for done, snapshot in enumerate(dataset.read(indices, inputs=dataset.inputs, heights=[task.height]), 1):
        wall = wrap(snapshot.wall, grid.wrap_width(halo)).transpose(1, 2, 0)
        truth = trim(snapshot.velocity, grid.border(halo))
        for tile in tiles(grid.interior(halo).shape, halo):
            estimate = keras.ops.convert_to_numpy(model(wall[None, *tile.input], training=False))
            score.add(estimate[0].transpose(2, 0, 1), truth[:, *tile.output])
        progress("Validating", done, len(indices))
    return score.nmse
