"""A panel from a DXF drawing, as seen from the flow: the drawing's y is -z."""

from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import ezdxf
import numpy as np
import shapely
from ezdxf import disassemble, units
from ezdxf import path as paths
from ezdxf.enums import InsertUnits
from ezdxf.filemanagement import readfile

from sensorplan.common.errors import InputError
from sensorplan.layout.panel import simple_polygon

MAX_FILE_BYTES = 20e6
_MOST_ENTITIES = 50_000
_CURVES = ("LINE", "ARC", "CIRCLE", "ELLIPSE", "SPLINE", "LWPOLYLINE", "POLYLINE")
_CHORD_ERROR_M = 1e-6
_JOINT_M = 1e-6


class Drawing(NamedTuple):
    outline: shapely.Geometry
    keep_outs: list[shapely.Geometry]
    target: shapely.Geometry | None


def read_dxf(path: Path, *, unit_m: float | None, fallback_m: float | None) -> Drawing:
    """The largest closed shape is the outline, and those inside it are holes. Layers name keep-outs and the target."""
    document = _open(path)
    if unit_m is None:
        unit_m = _unit(document, path, fallback_m)
    lines: dict[str, list[np.ndarray]] = defaultdict(list)
    for number, entity in enumerate(disassemble.recursive_decompose(document.modelspace())):
        if number > _MOST_ENTITIES:
            raise InputError(f"{path} has over {_MOST_ENTITIES:,} entities. Export the panel's outline alone.")
        if entity.dxftype() in _CURVES and len(points := _flattened(entity, unit_m)) > 1:
            lines[_role(entity.dxf.layer)].append(points)
    edges = lines["outline"] + lines["hole"] if lines["outline"] else lines["other"] + lines["hole"]
    loops = _loops(edges, path, strict=bool(lines["outline"]))
    if not loops:
        raise InputError(f"{path} holds no closed shape. Draw the outline as a closed polyline or a circle.")
    outline, *inner = sorted(loops, key=lambda loop: -loop.area)
    if stray := [loop for loop in inner if not loop.intersects(outline)]:
        x, z = (1e3 * each for each in stray[0].centroid.coords[0])
        raise InputError(
            f"{path} has a second shape at x = {x:.4g} mm, z = {z:.4g} mm. Put the panel on a layer named OUTLINE."
        )
    targets = _loops(lines["target"], path, strict=True)
    # Chords cut inside a round hole, so holes and keep-outs grow by their error.
    holes, keep_outs = (
        [loop.buffer(_CHORD_ERROR_M, join_style="mitre") for loop in group]
        for group in (inner, _loops(lines["keep"], path, strict=True))
    )
    return Drawing(
        outline.difference(shapely.union_all(holes)), keep_outs, shapely.union_all(targets) if targets else None
    )


def _open(path: Path) -> Any:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than {MAX_FILE_BYTES / 1e6:g} MB. Export the panel's outline alone.")
    try:
        return readfile(path)
    except (OSError, ValueError, StopIteration, ezdxf.DXFError):
        raise InputError(f"{path} is truncated or not a DXF file. Export it again, as DXF R2000 or later.") from None


def _unit(document: Any, path: Path, fallback_m: float | None) -> float:
    # Old versions store no unit, and the library would make one up.
    if document.loaded_dxfversion <= "AC1009" or not (code := document.header.get("$INSUNITS", 0)):
        if fallback_m:
            return fallback_m
        raise InputError(f"{path} does not state its unit. Add --panel-units mm, or the unit that it was drawn in.")
    try:
        return float(units.conversion_factor(code, InsertUnits.Meters))
    except (TypeError, ValueError, IndexError):
        raise InputError(f"{path} has an unusual unit (code {code}). Give it with --panel-units.") from None


def _role(layer: str) -> str:
    name = layer.lower().replace("edge.cuts", "outline").replace("edge_cuts", "outline")
    return next(
        (role for role in ("keep", "target", "outline") if role in name), "hole" if name.startswith("hole") else "other"
    )


def _flattened(entity: Any, unit_m: float) -> np.ndarray:
    try:
        vertices = paths.make_path(entity).flattening(_CHORD_ERROR_M / unit_m)
    except TypeError:  # a mesh, which is also a POLYLINE
        return np.empty((0, 2))
    return np.array([(vertex.x, -vertex.y) for vertex in vertices]).reshape(-1, 2) * unit_m


def _loops(lines: list[np.ndarray], path: Path, *, strict: bool) -> list[shapely.Polygon]:
    """Closed curves, and loose lines and arcs that meet end to end."""
    closed = [points for points in lines if np.allclose(points[0], points[-1], rtol=0, atol=_JOINT_M)]
    loose = [
        shapely.LineString(np.round(points / _JOINT_M) * _JOINT_M)
        for points in lines
        if not np.allclose(points[0], points[-1], rtol=0, atol=_JOINT_M)
    ]
    chains = shapely.get_parts(shapely.line_merge(shapely.MultiLineString(loose)))
    closed += [shapely.get_coordinates(chain) for chain in chains if chain.is_closed]
    loops = [simple_polygon(points[:-1], where=f"A shape in {path}") for points in closed if len(points) > 3]
    largest = max((loop.area for loop in loops), default=0)
    for chain in chains:
        # A centre line encloses nothing. An outline with a gap does, and a hole would be taken for the panel.
        if not chain.is_closed and chain.convex_hull.area > (0 if strict else largest):
            x, z = (1e3 * each for each in chain.coords[0])
            raise InputError(f"A shape in {path} is open at x = {x:.6g} mm, z = {z:.6g} mm. Close the gap.")
    return loops
