"""Signs that fields are not wall turbulence in the format's units and axes, each with its likely cause."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sensorplan.common.errors import InputError
from sensorplan.fields.dataset import Dataset
from sensorplan.fields.names import OUTPUTS, Planes
from sensorplan.fields.published import nearest_published

_NEAR_THE_WALL_PLUS = 25.0
_CLEARLY = 0.12
"""A correlation this far on the wrong side of zero is no accident of a small sample."""


class Fault(NamedTuple):
    message: str
    certain: bool


def find_faults(dataset: Dataset) -> list[Fault]:
    """From three snapshots."""
    heights = [y for y in sorted(dataset.heights)[:1] if y <= _NEAR_THE_WALL_PLUS]
    planes = np.stack(
        [np.concatenate(each) for each in dataset.read(dataset.spread(3), inputs=dataset.inputs, heights=heights)],
        axis=1,
    )
    fields = dict(zip(dataset.inputs + OUTPUTS, planes, strict=False))
    return _of_scale(fields, dataset) or _of_axes(fields, dataset) or _of_signs(fields)


def refuse_certain_faults(dataset: Dataset) -> list[str]:
    """For work that no error figure would expose. Returns the doubts that remain."""
    faults = find_faults(dataset)
    if certain := [fault.message for fault in faults if fault.certain]:
        raise InputError(f"In {dataset.name}: {certain[0]}")
    return [fault.message for fault in faults]


def _of_scale(fields: Mapping[str, Planes], dataset: Dataset) -> list[Fault]:
    faults, grid, usual = [], dataset.grid, nearest_published(dataset.re_tau).rms
    if max(grid.dx_plus * grid.nx, grid.dz_plus * grid.nz) < 50:
        faults.append(
            Fault(
                f"The plane is only {grid.dx_plus * grid.nx:.3g} wall units long. Divide x and z by nu / u_tau.", True
            )
        )
    if "tau_x" in fields and not 0.75 < (mean := float(fields["tau_x"].mean())) < 1.35:
        cause = (
            "Negate both shears"
            if mean < -0.5
            else "Divide p and both shears by the mean wall shear, and keep that mean in"
        )
        faults.append(Fault(f"The mean of tau_x is {mean:.3g}, where wall units give +1. {cause}.", not 0.5 < mean < 2))
    if "u" in fields and not 0.3 < (mean := float(fields["u"].mean())) / min(dataset.heights) < 1.3:
        faults.append(
            Fault(
                f"The mean of u is {mean:.3g} at y+ = {min(dataset.heights):g}. Give it over u_tau, with its mean.",
                False,
            )
        )
    for name in dataset.inputs:
        if not 0.2 < (ratio := float(fields[name].std()) / usual[name]) < 5:
            faults.append(
                Fault(
                    f"The rms of {name} is {ratio:.2g} times that of wall turbulence. Check its scale.",
                    bool(ratio) and not 0.02 < ratio < 20,
                )
            )
    return faults


def _of_axes(fields: Mapping[str, Planes], dataset: Dataset) -> list[Fault]:
    shear = fields.get("tau_x", fields.get("tau_z"))
    if shear is None:
        return []
    across, along = np.diff(shear, axis=-2).std(), np.diff(shear, axis=-1).std()
    # Streaks are about five times longer than wide; transposed on the paper's grid they would look nearly round.
    if along / dataset.grid.dx_plus > 0.75 * across / dataset.grid.dz_plus > 0:
        certain = bool(along > 1.5 * across)
        return [
            Fault("The shear's streaks do not run along x. Swap the x and z axes, or check their spacings.", certain)
        ]
    return []


def _of_signs(fields: Mapping[str, Planes]) -> list[Fault]:
    signals = dict(fields) | {
        f"d{name}/d{axis}": np.gradient(fields[name], axis=n) for name in fields for axis, n in (("z", -2), ("x", -1))
    }
    # Each pair is positively correlated in wall turbulence.
    pairs = {
        ("tau_x", "u"): "Check the sign of tau_x and the names of the variables.",
        ("tau_z", "w"): "Check the signs of tau_z and w, and the direction of z.",
        ("tau_x", "du/dx"): "The flow seems to run along -x: reverse that axis.",
    }
    faults = [
        Fault(f"{a} and {b} are correlated the wrong way. {remedy}", False)
        for (a, b), remedy in pairs.items()
        if a in signals and b in signals and _correlation(signals[a], signals[b]) < -_CLEARLY
    ]
    if "p" in fields and "tau_z" in fields and _correlation(signals["dp/dz"], fields["tau_z"]) > _CLEARLY:
        faults.append(
            Fault(
                "tau_z points up the pressure gradient. Check the signs of p and tau_z, and the direction of z.", False
            )
        )
    return faults


def _correlation(first: Planes, second: Planes) -> float:
    spread = first.std() * second.std()
    return float(np.mean((first - first.mean()) * (second - second.mean())) / spread) if spread else 0.0
