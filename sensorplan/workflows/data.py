"""The data and model that a command works on."""

from collections.abc import Sequence
from dataclasses import dataclass

from sensorplan.common import bundled
from sensorplan.common.devices import Device
from sensorplan.common.files import PathLike
from sensorplan.conditions.quantities import Typed, height_plus
from sensorplan.estimator.feed import Feed
from sensorplan.estimator.model import Model
from sensorplan.fields.dataset import DataPaths, Dataset

SAMPLE_NOTE = "No data was given, so the bundled sample of held-out DNS was used."


@dataclass(frozen=True)
class Job:
    model: Model
    feed: Feed
    indices: list[int]
    notes: list[str]


def open_dataset(data: DataPaths | None) -> tuple[Dataset, list[str]]:
    if data is None or (isinstance(data, Sequence) and not isinstance(data, str) and not data):
        return Dataset(bundled.SAMPLE), [SAMPLE_NOTE]
    return Dataset(data), []


def open_job(
    data: DataPaths | None,
    *,
    model: PathLike,
    height: Typed | None,
    snapshots: int | None,
    device: Device,
    scored: bool,
) -> Job:
    dataset, notes = open_dataset(data)
    estimator = Model(model, height=height_plus(height), device=device)
    feed = Feed(dataset, estimator.card, scored=scored)
    indices = dataset.spread(snapshots)
    return Job(estimator, feed, indices, notes + feed.notes(indices))
