"""Signs that fields are not wall turbulence in the format's units and axes, each with its likely cause."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sensorplan.common.errors import InputError
from sensorplan.fields.dataset import Dataset
from sensorplan.fields.grid import Grid
from sensorplan.fields.names import INPUTS, OUTPUTS, Planes
from sensorplan.fields.published import law_of_the_wall, nearest_published

_NEAR_THE_WALL_PLUS = 25.0
_CLEARLY = 0.12
"""A correlation this far from zero is no accident of a small sample."""
_HALF_CORRELATION_PLUS = {"tau_x": (140.0, 17.0), "tau_z": (55.0, 13.5), "p": (40.0, 34.0)}
"""The distances in x and z at which each field's correlation falls to a half, in the project's DNS."""
_SCALES = "Give --nu and --u-tau in the files' units, and --density if the stresses are in pascals."

Fields = Mapping[str, Planes]
"""Each as (snapshot, z, x)."""


class Fault(NamedTuple):
    sign: str
    remedy: str
    in_conversion: str
    """The remedy among the options of `convert`."""
    certain: bool = False

    @property
    def message(self) -> str:
        return f"{self.sign} {self.remedy}"


def find_faults(dataset: Dataset) -> list[Fault]:
    """From three snapshots."""
    heights = sorted(dataset.heights)[:1]
    snapshots = dataset.read(dataset.spread(3), inputs=dataset.inputs, heights=heights)
    planes = np.stack([np.concatenate(each) for each in snapshots], axis=1)
    fields = dict(zip(dataset.inputs + OUTPUTS, planes, strict=False))
    return faults_in(fields, dataset.grid, height=min(heights, default=None), re_tau=dataset.re_tau)


def faults_in(fields: Fields, grid: Grid, *, height: float | None, re_tau: float) -> list[Fault]:
    """The velocities among `fields` are at `height`."""
    if gross := _of_scale(fields, grid, re_tau) or _of_axes(fields, grid):
        return gross
    return _of_sizes(fields, grid) + _of_velocity(fields, height) + _of_signs(fields, height)


def refuse_certain_faults(dataset: Dataset) -> list[str]:
    """For work that no error figure would expose. Returns the doubts that remain."""
    faults = find_faults(dataset)
    if certain := [fault.message for fault in faults if fault.certain]:
        raise InputError(f"In {dataset.name}: {certain[0]}")
    return [fault.message for fault in faults]


def _of_scale(fields: Fields, grid: Grid, re_tau: float) -> list[Fault]:
    faults, usual = [], nearest_published(re_tau).rms
    if max(grid.dx_plus * grid.nx, grid.dz_plus * grid.nz) < 50:
        sign = f"The plane is only {grid.dx_plus * grid.nx:.3g} wall units long."
        faults.append(Fault(sign, "Divide x and z by nu / u_tau.", f"Its lengths are in other units. {_SCALES}", True))
    if "tau_x" in fields and not 0.75 < (mean := float(fields["tau_x"].mean())) < 1.35:
        remedies = "Divide p and both shears by the mean wall shear, and keep that mean in.", _SCALES
        if mean < -0.5:
            remedies = (
                "Negate both shears.",
                "If it is the stress on the fluid, as in OpenFOAM, negate both shears: add or drop --scale "
                "tau_x=-1,tau_z=-1. If the flow runs along -x, give --streamwise=-x.",
            )
        elif abs(mean) < 0.3 * fields["tau_x"].std():
            remedies = (
                remedies[0],
                "If its mean was taken out, add --add tau_x=1; or else check --names and --streamwise.",
            )
        faults.append(
            Fault(f"The mean of tau_x is {mean:.3g}, where wall units give +1.", *remedies, not 0.5 < mean < 2)
        )
    for name in (name for name in INPUTS if name in fields):
        if not 0.4 < (ratio := float(fields[name].std()) / usual[name]) < 2.5:
            sign = f"The rms of {name} is {ratio:.2g} times that of wall turbulence."
            option = f"Check --names, --axes, --density and --u-tau, or give it a factor with --scale {name}=FACTOR."
            faults.append(Fault(sign, "Check its scale.", option, bool(ratio) and not 0.02 < ratio < 20))
    return faults


def _of_axes(fields: Fields, grid: Grid) -> list[Fault]:
    shear = fields.get("tau_x", fields.get("tau_z"))
    if shear is None:
        return []
    across, along = np.diff(shear, axis=-2).std(), np.diff(shear, axis=-1).std()
    # Streaks are about five times longer than wide; transposed on the paper's grid they would look nearly round.
    if along / grid.dx_plus > 0.75 * across / grid.dz_plus > 0:
        remedies = (
            "Swap the x and z axes, or check their spacings.",
            "Swap x and z in --axes or --shape, or check --dx and --dz.",
        )
        return [Fault("The shear's streaks do not run along x.", *remedies, bool(along > 1.5 * across))]
    return []


def _of_sizes(fields: Fields, grid: Grid) -> list[Fault]:
    """A wrong spacing passes every other check, and would go straight into the pitch."""
    name = next(name for name in _HALF_CORRELATION_PLUS if name in fields)
    length, width = (
        _half_correlation(fields[name], axis) * step for axis, step in ((-1, grid.dx_plus), (-2, grid.dz_plus))
    )
    usual_length, usual_width = _HALF_CORRELATION_PLUS[name]
    # Pressure's eddies grow with the Reynolds number, and a coarse grid cannot show less than half a cell.
    widest = max(usual_width * (3.0 if name == "p" else 1.8), grid.dz_plus)
    too_short = length < 0.4 * usual_length * min(1.0, grid.nx * grid.dx_plus / (6 * usual_length))
    if not width or (
        0.6 * usual_width < width < widest and not too_short and length < max(3 * usual_length, grid.dx_plus)
    ):
        return []
    sign = (
        f"The correlation of {name} falls to a half within {length:.3g} x {width:.3g} wall units (x by z), where wall "
        f"turbulence has about {usual_length:g} x {usual_width:g}."
    )
    return [Fault(sign, "Check the spacings and the axes.", "Check --dx, --dz, --nu and --axes.")]


def _of_velocity(fields: Fields, height: float | None) -> list[Fault]:
    if height is None:
        return []
    mean, usual = float(fields["u"].mean()), law_of_the_wall(height)
    if not 0.82 < mean / usual < 1.22:
        sign = f"The mean of u is {mean:.3g} at y+ = {height:.4g}, where the law of the wall gives {usual:.3g}."
        bare = abs(mean) < 0.3 * fields["u"].std()
        option = "If its mean was taken out, put it back, like --add u=10.9." if bare else "Check --height and --u-tau."
        return [Fault(sign, "Give it over u_tau, with its mean, and check the height.", option)]
    if height <= _NEAR_THE_WALL_PLUS and fields["v"].std() > fields["w"].std():
        remedies = (
            "v is wall-normal and w spanwise: swap them.",
            "If z is the files' wall-normal axis, give --wall-normal z.",
        )
        return [Fault("v fluctuates more than w.", *remedies)]
    return []


def _of_signs(fields: Fields, height: float | None) -> list[Fault]:
    pairs = []
    if "p" in fields and "tau_z" in fields:
        sign = "tau_z points up the pressure gradient."
        remedies = (
            "Check the signs of p and tau_z, and the direction of z.",
            "Negate one with --scale p=-1 or --scale tau_z=-1.",
        )
        pairs.append((-np.gradient(fields["p"], axis=-2), fields["tau_z"], -_CLEARLY, Fault(sign, *remedies)))
    if height is not None and height <= _NEAR_THE_WALL_PLUS:
        u, v, w = (fields[name] for name in OUTPUTS)
        remedies = "Check the sign of v.", "For an upper wall give --wall-normal=-y; or else --scale v=-1."
        pairs.append((u, -v, -_CLEARLY, Fault("Slow fluid moves towards the wall.", *remedies)))
        if "tau_x" in fields:
            remedies = (
                "Check the names, axes and times of the variables.",
                "Check --names, and that all share their axes and times.",
            )
            pairs.append(
                (fields["tau_x"], u, _CLEARLY, Fault("tau_x and u are not correlated as they should be.", *remedies))
            )
            remedies = (
                "Reverse that axis.",
                "Give --streamwise=-x with --scale u=-1,tau_x=-1, which reverses the axis alone.",
            )
            pairs.append(
                (
                    fields["tau_x"],
                    np.gradient(u, axis=-1),
                    -_CLEARLY,
                    Fault("The flow seems to run along -x.", *remedies),
                )
            )
        if "tau_z" in fields:
            remedies = (
                "Check the signs of tau_z and w, and the direction of z.",
                "Check --names, or negate one with --scale w=-1.",
            )
            pairs.append((fields["tau_z"], w, 0.0, Fault("tau_z and w are correlated the wrong way.", *remedies)))
    # Each pair is positively correlated in wall turbulence.
    return [
        fault
        for first, second, least, fault in pairs
        if first.std() * second.std() and _correlation(first, second) < least
    ]


def _correlation(first: Planes, second: Planes) -> float:
    return float(np.mean((first - first.mean()) * (second - second.mean())) / (first.std() * second.std()))


def _half_correlation(planes: Planes, axis: int) -> float:
    """In cells, from the structure function, which needs no periodicity. 0 for a constant field."""
    planes = np.moveaxis(planes[:, :512, :512], axis, -1)
    variance, before = float(planes.var(axis=(1, 2)).mean()), 0.0
    for lag in range(1, planes.shape[-1] if variance else 0):
        now = float(np.square(planes[..., lag:] - planes[..., :-lag]).mean()) / variance
        if now >= 1:
            return lag - (now - 1) / (now - before)
        before = now
    return float(planes.shape[-1]) if variance else 0.0
