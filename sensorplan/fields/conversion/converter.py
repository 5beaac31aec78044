"""Streams of planes to snapshots in wall units, on one uniform grid."""

import numpy as np

from sensorplan.common.errors import InputError
from sensorplan.fields.conversion.blocks import Survey
from sensorplan.fields.conversion.edges import with_edges
from sensorplan.fields.conversion.heights import Levels, Terms
from sensorplan.fields.conversion.options import Options
from sensorplan.fields.conversion.regridding import Axis, Regridder, uniform_axis
from sensorplan.fields.conversion.streams import Stream, check_in_step, gather_streams
from sensorplan.fields.conversion.units import choose_units
from sensorplan.fields.grid import Grid
from sensorplan.fields.header import check_limits
from sensorplan.fields.names import INPUTS, Planes

NOMINAL_INTERVAL_PLUS = 10.0
"""Too long for a history to be built on it, and short enough that no interval or split trusts neighbours."""
_SAMPLED = 3
_FEWEST_POINTS = 8
_STEEP_TREND = 0.7
_HALF_CELLS = {"z": (0.5, 0.0), "-z": (-0.5, 0.0), "x": (0.0, 0.5), "-x": (0.0, -0.5)}


class Converter:
    """Making one reads a few snapshots; `snapshot` reads any of `indices`."""

    def __init__(self, survey: Survey, options: Options, *, skip: int) -> None:
        self.notes: list[str] = []
        self._options = options
        streams = gather_streams(survey.blocks)
        if not streams:
            raise _no_wall(survey, self.notes)
        count = min(len(each[0]) for each in streams.values())
        if skip >= count:
            raise InputError(f"--skip is {skip}, but the files hold {count} snapshot(s). Skip fewer.")
        self.indices, levels = range(skip, count), Levels(streams, options)
        self.sample = self.indices[:_SAMPLED]
        self.units = choose_units(options, levels, self.indices, self.notes)
        self.wall = levels.wall_terms(self.units.length, self.notes)
        if not self.wall:
            raise _no_wall(survey, self.notes)
        self.heights, self.velocity = levels.velocity_terms(self.units.length)

        planes = [*self.wall.values(), *(terms for each in self.velocity.values() for terms in each)]
        self._regridders = {term.stream: self._regridder(term.stream) for terms in planes for term in terms}
        check_in_step(list(self._regridders))
        self.indices = range(skip, len(next(iter(self._regridders))))
        self._axes, self.grid = self._choose_grid()
        self._trend = self._pressure_trend()
        self.times = self._times()
        self.has_times = options.dt is not None or any(each.times is not None for each in self._regridders)

    def snapshot(self, index: int) -> dict[str, Planes]:
        """Wall fields as (z, x), and velocities as (y, z, x)."""
        fields = {name: self._plane(name, terms, index, self._axes) for name, terms in self.wall.items()}
        if "p" in fields:
            fields["p"] -= fields["p"].mean() + self._trend
        for name, by_height in self.velocity.items():
            fields[name] = np.stack([self._plane(name, terms, index, self._axes) for terms in by_height])
        with np.errstate(over="ignore"):
            return {name: values.astype(np.float32) for name, values in fields.items()}

    def where(self, name: str, index: int) -> str:
        return (self.wall.get(name) or self.velocity[name][0])[0].stream.where(index)

    @property
    def origins(self) -> dict[str, str]:
        """The first variable that each field came from."""
        firsts = self.wall | {name: by_height[0] for name, by_height in self.velocity.items()}
        return {name: terms[0].stream.first.name for name, terms in firsts.items()}

    @property
    def interpolated(self) -> list[str]:
        return sorted({stream.role.name for stream, each in self._regridders.items() if each.interpolates})

    def _regridder(self, stream: Stream) -> Regridder:
        place = (self._options.stagger or {}).get(stream.role.name, "")
        return Regridder(f"{stream.first.name} (from {stream.first.path})", offset=_HALF_CELLS.get(place, (0.0, 0.0)))

    def _plane(self, name: str, terms: Terms, index: int, axes: tuple[Axis, Axis]) -> np.ndarray:
        factor, total = self.units.factor(name, terms), self._options.add.get(name, 0.0)
        for stream, weight in terms:
            plane = stream.read(index)
            # In double precision: float32 cannot hold fluctuations on top of an atmosphere.
            total = total + factor * weight * self._regridders[stream].onto(
                plane._replace(values=plane.values.astype(float)), axes
            )
        return np.asarray(total)[:, :: self._options.x_sign]

    def _choose_grid(self) -> tuple[tuple[Axis, Axis], Grid]:
        """That of the wall's first shear, whose edges also show best whether it is periodic."""
        options, length = self._options, self.units.length
        name = next(name for name in (*INPUTS[1:], "p") if name in self.wall)
        stream = self.wall[name][0].stream
        plane = self._regridders[stream].ordered(stream.read(self.indices[0]))
        scattered, axes, spacings = plane.values.ndim == 1, [], []
        for number, (places, stated) in enumerate(zip(plane[1:], (options.dz, options.dx), strict=True)):
            if stated is None and (places is None or scattered):
                reason = "lies on no lattice" if scattered else "has no coordinates"
                raise InputError(
                    f"{stream.first.name} in {stream.first.path} {reason}. Give the grid's spacings, like --dx 11.8+ "
                    "--dz 5.9+ in wall units, or without the + in the files' units."
                )
            axis = (
                Axis(0.0, 1.0, plane.values.shape[number])
                if places is None
                else uniform_axis(places, stated and stated.in_files(length), scattered=scattered)
            )
            axes.append(axis)
            spacings.append(axis.step / length if stated is None else stated.plus(length))
        check_limits(stream.first.path, snapshots=len(self.indices), points=axes[0].count * axes[1].count)
        if min(axis.count for axis in axes) < _FEWEST_POINTS:
            raise InputError(
                f"The plane has only {axes[1].count} x {axes[0].count} points. Check --axes, --dx and --dz."
            )

        # Unstaggered, so that a repeated last point still is one.
        plain = Regridder(stream.first.name)
        planes = np.stack([plain.onto(stream.read(index), (axes[0], axes[1])) for index in self.sample]).astype(float)
        planes -= planes.mean(axis=(1, 2), keepdims=True)
        z, x = (
            with_edges(
                axis,
                np.moveaxis(planes, number + 1, -1),
                letter,
                periodic=None if options.periodic is None else letter in options.periodic.lower(),
            )
            for number, (axis, letter) in enumerate(zip(axes, "zx", strict=True))
        )
        grid = Grid(
            nz=z.count,
            nx=x.count,
            dz_plus=spacings[0],
            dx_plus=spacings[1],
            periodic_z=z.periodic,
            periodic_x=x.periodic,
        )
        return (z, x), grid

    def _pressure_trend(self) -> np.ndarray | float:
        """The mean gradient that drives a channel or a pipe is no fluctuation."""
        if "p" not in self.wall:
            return 0.0
        planes = np.stack([self._plane("p", self.wall["p"], index, self._axes) for index in self.sample])
        planes -= planes.mean(axis=(1, 2), keepdims=True)
        x = np.arange(self.grid.nx) - (self.grid.nx - 1) / 2
        trend = x * (planes.mean(axis=(0, 1)) @ x) / (x @ x)
        if trend.std() <= _STEEP_TREND * (planes - trend).std():
            return 0.0
        self.notes.append(f"A mean pressure gradient of {(trend[1] - trend[0]) / self.grid.dx_plus:.2g} was removed.")
        return trend

    def _times(self) -> np.ndarray:
        streams, dt = list(self._regridders), self._options.dt
        stored = next((each.times for each in streams if each.times is not None), None)
        if stored is not None and (np.diff(stored) == 0).any():
            raise InputError(f"The time {stored[np.diff(stored).argmin()]:g} is there twice. Give each snapshot once.")
        if dt is None and stored is not None:
            return stored / self.units.time
        # Numbers in the names show where files are missing.
        steps = stored if stored is not None else next((each.steps for each in streams if each.steps is not None), None)
        counts = (
            np.arange(len(streams[0]))
            if steps is None or steps.size < 2
            else (steps - steps[0]) / np.abs(np.diff(steps)).min()
        )
        if dt is None and len(self.indices) > 1:
            self.notes.append(
                f"The files give no times, so the snapshots stand a nominal {NOMINAL_INTERVAL_PLUS:g}+ apart and "
                "support no --history. Give --dt if you know it."
            )
        return counts * (NOMINAL_INTERVAL_PLUS if dt is None else dt.plus(self.units.time))


def _no_wall(survey: Survey, notes: list[str]) -> InputError:
    return InputError(
        f"The files hold {survey.contents}, but no wall pressure or shear, nor velocity below y+ = 2. "
        + "".join(f"{note} " for note in notes)
        + "Name them, like --names p=NAME,tau_x=NAME,tau_z=NAME, or check --nu and --wall."
    )
