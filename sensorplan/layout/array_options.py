"""The options that describe an array, as typed, to arrays in wall units."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypedDict

from sensorplan.common.errors import InputError
from sensorplan.common.files import PathLike
from sensorplan.conditions import quantities as q
from sensorplan.conditions.signals import signal_rms
from sensorplan.layout.positions import quantity_named, read_positions
from sensorplan.layout.transfer import is_extrapolation
from sensorplan.layout.typed_units import ToWallUnits, is_physical
from sensorplan.sensing.array import Array, Lattice, Points, Response
from sensorplan.sensing.statistics import Statistics

Several = str | Sequence[str] | None
_LOUDEST_NOISE = 100.0


class ArrayOptions(TypedDict, total=False):
    pitch: Several
    staggered: bool
    count: str | None
    positions: PathLike | None
    measure: Several
    noise: Several | float
    background_noise: str | None
    sensing_size: Several
    bandwidth: Several
    sample_rate: str | None
    history: str | None
    lookahead: str | None
    dead: Several


@dataclass
class ArrayReader:
    options: ArrayOptions
    units: ToWallUnits
    statistics: Statistics
    available: tuple[str, ...]
    """The quantities that both the statistics and the data hold."""
    notes: list[str] = field(default_factory=list)

    def arrays(self) -> tuple[Array, list[Array]]:
        """A template with the sensors and timing asked for, and the arrays asked for: none means the sweep."""
        measure = self._measure()
        geometries = self._geometries(measure)
        if geometries and isinstance(geometries[0], Points):
            measure = tuple(name for name in self.statistics.header.inputs if name in geometries[0].quantities)
            self._check_available(set(geometries[0].quantities.tolist()))
        share, ids = self._dead()
        template = Array(
            Lattice(pitch_x=1, pitch_z=1, staggered=bool(self.options.get("staggered"))),
            {name: self._response(name) for name in measure or self.available},
            self.lags(self.options.get("history"), self.options.get("lookahead")),
            share,
            ids,
        )
        return template, [replace(template, geometry=geometry) for geometry in geometries]

    def lags(self, history: str | None, lookahead: str | None) -> tuple[int, ...]:
        header, rate = self.statistics.header, self.options.get("sample_rate")
        spans = {"--history": history, "--lookahead": lookahead}
        back, ahead = (
            0.0 if typed is None else self.units.time(typed, option=option) for option, typed in spans.items()
        )
        period = 0.0 if rate is None else 1 / self.units.frequency(rate, option="--sample-rate")
        if not back and not ahead:
            return (0,)
        if not header.lags:
            raise InputError(
                f"--history and --lookahead need time-resolved statistics, and {self.statistics.name} holds none. "
                "Leave them out, or run `sensorplan train DATA --statistics` on at least 50 successive snapshots 8+ "
                "or less apart."
            )
        # Only samples that the acquisition takes: never closer than its period, nor than the statistics' interval.
        step = max(1, math.ceil(min(period / header.interval_plus, 1e6) - 0.02))
        before, after = (int(min(span / (step * header.interval_plus), 1e6) + 0.02) for span in (back, ahead))
        if (before + after) * step > header.lags:
            raise InputError(
                f"--history and --lookahead span {back + ahead:.3g} viscous times together; the statistics cover "
                f"{header.lags * header.interval_plus:g}. Shorten them."
            )
        if not before and not after:
            self.notes.append(
                f"Samples are {step * header.interval_plus:g} viscous times apart, so none falls in the history asked "
                "for."
            )
        return tuple(range(-before * step, after * step + 1, step))

    def _measure(self) -> tuple[str, ...] | None:
        if not (typed := self.options.get("measure")):
            return None
        names = {quantity_named(word, where="--measure") for word in _words(typed)}
        self._check_available(names)
        return tuple(name for name in self.available if name in names)

    def _check_available(self, names: set[str]) -> None:
        if missing := sorted(names - set(self.available)):
            raise InputError(
                f"The data or the statistics lack {' and '.join(missing)}. Give --measure {','.join(self.available)}."
            )

    def _geometries(self, measure: tuple[str, ...] | None) -> list[Lattice | Points]:
        options = self.options
        pitches, count = _listed(options.get("pitch")), options.get("count")
        if positions := options.get("positions"):
            if pitches or count or options.get("staggered"):
                raise InputError("--positions contradicts --pitch, --count and --staggered. Give a file or a lattice.")
            return [read_positions(Path(positions), self.units, measure=measure, default=self.available)]
        if not pitches and (count or options.get("dead")):
            raise InputError("--count and --dead describe one array. Add its --pitch.")
        sizes = [self.units.size(pitch, option="--pitch") for pitch in pitches]
        if measure is None and any(map(is_physical, pitches)):
            raise InputError(
                "A physical --pitch needs --measure, such as --measure p: a real site seldom holds all three "
                "quantities."
            )
        sites = None if count is None else _count(count)
        return [Lattice(pitch_x=x, pitch_z=z, staggered=bool(options.get("staggered")), count=sites) for x, z in sizes]

    def _response(self, name: str) -> Response:
        values: dict[str, float | None] = {}
        if noise := _for_quantity(self.options.get("noise"), name, "--noise"):
            values["noise"] = self._noise(noise, name, "--noise")
        if name == "p" and (background := self.options.get("background_noise")):
            values["common_noise"] = self._noise(background, name, "--background-noise")
        if size := _for_quantity(self.options.get("sensing_size"), name, "--sensing-size"):
            values["size_x_plus"], values["size_z_plus"] = self.units.size(
                size, option="--sensing-size", allow_zero=True
            )
        if band := _for_quantity(self.options.get("bandwidth"), name, "--bandwidth"):
            *lower, upper = (
                self.units.frequency(corner, option="--bandwidth")
                for corner in re.split(r"\.\.|\bto\b", band, maxsplit=1)
            )
            if lower and lower[0] >= upper:
                raise InputError(f"--bandwidth is {band!r}. Give the lower corner first, as in 700Hz..20kHz.")
            values["lower_corner_plus"], values["upper_corner_plus"] = lower[0] if lower else None, upper
        re_tau, known = self.units.wall and self.units.wall.re_tau, self.statistics.card.re_tau
        if re_tau and is_extrapolation(re_tau=re_tau, data_re_tau=known):
            values["outer_noise"] = math.sqrt(max(0, (signal_rms(re_tau)[name] / signal_rms(known)[name]) ** 2 - 1))
        return Response.model_validate(values)

    def _noise(self, typed: str, name: str, option: str) -> float:
        """As a share of the quantity's rms in the DNS."""
        if typed.strip().endswith("%"):
            share = q.plain_number(typed, option=option, example="5%", suffix="%") / 100
        elif typed.strip()[-1:].isdigit():
            share = q.share(typed, option=option)
        else:
            share = self.units.stress(typed, option=option) / self.statistics.header.scales[name].rms
        if not 0 <= share <= _LOUDEST_NOISE:
            raise InputError(
                f"{option} is {typed!r}, or {share:.3g} times the signal's rms. Give 0 to {_LOUDEST_NOISE:g} times."
            )
        return share

    def _dead(self) -> tuple[float, frozenset[str]]:
        typed = _listed(self.options.get("dead"))
        shares = [q.share(each, option="--dead") for each in typed if each.strip().endswith("%")]
        return min(1.0, sum(shares)), frozenset(_words([each for each in typed if not each.strip().endswith("%")]))


def _listed(typed: Several | float) -> list[str]:
    return [] if typed is None else [str(typed)] if isinstance(typed, str | float | int) else list(map(str, typed))


def _words(typed: Several) -> list[str]:
    return [word.strip() for each in _listed(typed) for word in re.split("[,;]", each) if word.strip()]


def _for_quantity(typed: Several | float, name: str, option: str) -> str | None:
    """From entries like "5%" for all quantities and "p=2%" for one."""
    entries = [
        entry.rpartition("=") for each in _listed(typed) for entry in re.split(r"[,;]\s*(?=[^\W\d]\w*\s*=)", each)
    ]
    values = {quantity_named(key, where=option) if key else "": value for key, _, value in entries}
    if len(values) < len(entries):
        raise InputError(
            f"{option} is given twice for one quantity. Give one value for all, and others as p=..., tau_x=..."
        )
    return values.get(name, values.get(""))


def _count(typed: str) -> tuple[int, int]:
    along, across = (
        q.positive_number(side, option="--count", example="8x8")
        for side in q.split_pair(str(typed), option="--count", example="8x8")
    )
    if not (along.is_integer() and across.is_integer()) or not re.search("[xX*\N{MULTIPLICATION SIGN}]", str(typed)):
        raise InputError(f"--count is {typed!r}. Give whole numbers of sites along x and z, such as 8x8.")
    return int(along), int(across)
