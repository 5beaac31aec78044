"""Recorded readings of an array, from a table or a NetCDF file, matched to an exported estimator."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sensorplan.common.errors import InputError
from sensorplan.common.tables import read_table
from sensorplan.fields.header import open_file
from sensorplan.fields.names import Planes
from sensorplan.sensing.array_card import ArrayCard

_TIME_COLUMNS = ("time", "t", "time_s", "time_plus", "time [s]", "time (s)")
_ENOUGH_FOR_A_MEAN = 2000


@dataclass(frozen=True)
class Recording:
    path: Path
    count: int
    times: np.ndarray | None
    rows: Callable[[slice], np.ndarray]
    """(time, channel), in the card's order of channels."""


@contextmanager
def open_recording(path: Path, card: ArrayCard) -> Iterator[Recording]:
    ids = [channel.id.lower() for channel in card.channels]
    if not path.is_file():
        raise InputError(f"{path} is no file. Give a CSV or NetCDF file of readings.")
    if path.suffix.lower() != ".nc":
        table = read_table(
            path, is_header=lambda names: bool(set(ids) & set(names)), expected=f"the channels' ids, such as {ids[0]}"
        )
        _check_channels(path, ids, table.header)
        values = np.stack([table.numbers(name) for name in ids], axis=1)
        column = next((name for name in _TIME_COLUMNS if name in table.header), None)
        yield Recording(path, len(values), None if column is None else table.numbers(column), values.__getitem__)
        return
    with open_file(path) as file:
        if (
            "readings" not in file
            or set(file["readings"].dims) != {"time", "channel"}
            or "channel" not in file.variables
        ):
            raise InputError(f"{path} needs a variable readings(time, channel), and a coordinate channel with the ids.")
        names = [name.strip().lower() for name in file["channel"].to_numpy().astype(str)]
        _check_channels(path, ids, names)
        order, readings = [names.index(name) for name in ids], file["readings"].variable
        times = file["time"].to_numpy().astype(float) if "time" in file.variables else None
        yield Recording(
            path,
            file.sizes["time"],
            times,
            lambda rows: readings.isel(time=rows).load().transpose("time", "channel").to_numpy()[:, order],
        )


def sample_rows(recording: Recording, card: ArrayCard) -> np.ndarray:
    """The row of each sample that an estimate uses, counted from the estimate's own."""
    offsets = np.array(card.sample_offsets)
    if offsets.size == 1:
        return np.zeros(1, int)
    interval = float(np.diff(offsets).min())
    needed = f"This estimator uses samples {interval:.4g} apart ({card.units.system})"
    if recording.times is None or recording.count < 2:
        raise InputError(f"{needed}, so {recording.path} needs a column named time, and several rows.")
    steps = np.diff(recording.times)
    step = float(steps.mean())
    if not step > 0 or np.abs(steps - step).max() > 0.25 * step:
        raise InputError(
            f"The times in {recording.path} do not rise in equal steps. Split it at its gaps, or save more digits."
        )
    rows = np.rint(offsets / step).astype(int)
    if np.abs(rows * step - offsets).max() > 0.05 * interval:
        raise InputError(
            f"{needed}, but {recording.path} has a step of {step:.4g}. Resample it to a step that divides that."
        )
    if recording.count <= np.ptp(rows):
        raise InputError(
            f"{recording.path} has {recording.count} rows, and one estimate needs {np.ptp(rows) + 1}. Give a longer "
            "record."
        )
    return rows


def batches(recording: Recording, rows: np.ndarray, card: ArrayCard, size: int) -> Iterator[tuple[np.ndarray, Planes]]:
    """The times of successive estimates, and their readings as (batch, sample, channel)."""
    _check_levels(recording, card)
    for start in range(-rows[0], recording.count - rows[-1], size):
        centres = np.arange(start, min(start + size, recording.count - rows[-1]))
        block = recording.rows(slice(start + rows[0], centres[-1] + rows[-1] + 1))
        if not np.isfinite(block).all():
            row, channel = np.argwhere(~np.isfinite(block))[0]
            raise InputError(
                f"Channel {card.channels[channel].id} in {recording.path} is NaN or infinite at sample "
                f"{start + rows[0] + row}. For a failed channel, export the estimator again with --dead."
            )
        times = centres if recording.times is None else recording.times[centres]
        yield times, block[centres[:, None] - start + rows - rows[0]].astype(np.float32)


def _check_channels(path: Path, ids: list[str], names: list[str]) -> None:
    if missing := [name for name in ids if name not in names]:
        raise InputError(
            f"{path} lacks {len(missing)} of the {len(ids)} channels, such as {missing[0]}. "
            "Add them, or export the estimator again with --dead."
        )


def _check_levels(recording: Recording, card: ArrayCard) -> None:
    """Other units, or an offset, would give a velocity that looks fine and is wrong."""
    first = recording.rows(slice(0, 4096))
    for quantity in dict.fromkeys(channel.quantity for channel in card.channels):
        members = [number for number, channel in enumerate(card.channels) if channel.quantity == quantity]
        expected, values = card.channels[members[0]], first[:, members]
        offset, spread = (values.mean() - expected.mean) / expected.rms, values.std() / expected.rms
        many = values.size >= _ENOUGH_FOR_A_MEAN
        if abs(offset) > (2 if many and quantity != "p" else 15) or spread > 15 or (many and spread < 0.03):
            raise InputError(
                f"{quantity} in {recording.path} has a mean of {values.mean():.3g} and an rms of {values.std():.3g}, "
                f"where this estimator expects about {expected.mean:z.2g} and {expected.rms:.2g} "
                f"({card.units.system}). Convert the readings; give pressure without its static level, and tau_x with "
                "its mean."
            )
