"""The positions of an existing array, from a CSV file or a layout's JSON."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sensorplan.common.errors import InputError
from sensorplan.common.records import Stored
from sensorplan.common.tables import Table, read_table
from sensorplan.fields.names import INPUTS
from sensorplan.layout.lattice import Sensor
from sensorplan.layout.typed_units import ToWallUnits
from sensorplan.sensing.array import Points

_COLUMN = re.compile(r"([xz])(?:(\+)|[ _/]*[\[(]?([^\W\d_]+(?: units)?|\+)[\])]?)?")
_SPELLINGS = {"pressure": "p", "taux": "tau_x", "tauz": "tau_z", "\u03c4x": "tau_x", "\u03c4z": "tau_z"}
_SAME_WITHIN_PLUS = 1e-3


class _Layout(Stored):
    sensors: tuple[Sensor, ...]


def quantity_named(typed: str, *, where: str) -> str:
    plain = re.sub(r"[\s_-]", "", typed.lower())
    name = _SPELLINGS.get(plain, plain)
    if name not in INPUTS:
        raise InputError(f"{where} has {typed!r}, which is no wall quantity. Use {', '.join(INPUTS)}.")
    return name


def read_positions(path: Path, units: ToWallUnits, *, measure: Sequence[str] | None, default: Sequence[str]) -> Points:
    """Without a quantity column, every site carries `measure`; with one, `measure` chooses among the rows."""
    if path.suffix.lower() == ".json":
        sensors = _Layout.load(path, what="a layout written by `sensorplan layout`").sensors
        # With a condition, the same hardware is placed in that flow.
        length = units.wall.viscous_length_m if units.wall else None
        positions = np.array([(s.z_m / length, s.x_m / length) if length else (s.z_plus, s.x_plus) for s in sensors])
        points = Points(positions, np.array([s.quantity for s in sensors]), tuple(s.id for s in sensors))
    else:
        points = _from_table(path, units, measure, default)
    points = points.select(np.isin(points.quantities, measure or INPUTS))
    if not points.ids:
        raise InputError(f"{path} holds no sensor of {', '.join(measure or INPUTS)}. Leave --measure out.")
    _refuse_duplicates(points, path)
    return points


def _axis_columns(names: Sequence[str], axis: str) -> dict[str, str]:
    """Each column that gives `axis`, with its unit."""
    found = {
        name: match[2] or match[3] or "" for name in names if (match := _COLUMN.fullmatch(name)) and match[1] == axis
    }
    return {name: "+" if unit in ("plus", "wall units") else unit for name, unit in found.items()}


def _from_table(path: Path, units: ToWallUnits, measure: Sequence[str] | None, default: Sequence[str]) -> Points:
    table = read_table(
        path,
        is_header=lambda names: all(_axis_columns(names, axis) for axis in "xz"),
        expected="x (streamwise) and z (spanwise) and their unit, such as x_mm, z_mm or x_plus, z_plus",
    )
    (z, z_unit), (x, _) = (_coordinates(table, axis, units) for axis in "zx")
    positions = np.stack([z, x], axis=1)
    ids = table.text("id") if "id" in table.header else [""] * len(table.rows)
    ids = [name or str(number) for number, name in enumerate(ids, 1)]
    if "quantity" in table.header:
        cells = zip(table.text("quantity"), table.lines, strict=True)
        return Points(
            positions, np.array([quantity_named(cell, where=f"Line {n} of {path}") for cell, n in cells]), tuple(ids)
        )
    if measure is None and z_unit != "+":
        raise InputError(
            f"{path} does not say what its sensors measure. Add a column named quantity, or give --measure."
        )
    names = measure or default
    ids = ids if len(names) == 1 else [f"{name}-{site}" for name in names for site in ids]
    return Points(np.tile(positions, (len(names), 1)), np.repeat(names, len(positions)), tuple(ids))


def _coordinates(table: Table, axis: str, units: ToWallUnits) -> tuple[np.ndarray, str]:
    """Where a file has both, physical units count if there is a condition, and wall units if not."""
    columns = _axis_columns(table.header, axis)
    name = min(columns, key=lambda each: (not columns[each], (columns[each] == "+") == (units.wall is not None)))
    if not columns[name]:
        raise InputError(f"The column {name} in {table.path} has no unit. Name it {axis}_mm, {axis}_in or {axis}_plus.")
    return table.numbers(name) * units.length(
        f"1 {columns[name]}", option=f"The column {name} in {table.path}"
    ), columns[name]


def _refuse_duplicates(points: Points, path: Path) -> None:
    places: dict[tuple, str] = {}
    names: set[str] = set()
    for name, quantity, place in zip(
        points.ids, points.quantities, np.round(points.positions / _SAME_WITHIN_PLUS).tolist(), strict=True
    ):
        if name.lower() in names:
            raise InputError(f"{path} uses the id {name} twice. Give each channel its own.")
        if (other := places.setdefault((quantity, *place), name)) != name:
            raise InputError(
                f"Sensors {other} and {name} in {path} measure {quantity} at the same position. Remove one."
            )
        names.add(name.lower())
