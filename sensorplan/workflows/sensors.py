"""`sensors`: the catalogue, and with a condition each sensor's verdict."""

from collections.abc import Sequence
from typing import Unpack

from sensorplan.common.files import PathLike
from sensorplan.common.records import Result
from sensorplan.conditions.options import FlowOptions
from sensorplan.conditions.quantities import Typed, height_plus
from sensorplan.layout.brief import make_brief, open_analysis
from sensorplan.layout.catalogue import Catalogue
from sensorplan.layout.checks import PartCheck, check_part
from sensorplan.layout.parts import Part
from sensorplan.layout.rules import Rules
from sensorplan.layout.typed_units import listed
from sensorplan.workflows.conditions import conditions


class SensorsResult(Result):
    sensors: tuple[Part, ...]
    checks: tuple[PartCheck, ...]
    """Empty without a condition."""


def sensors(
    condition: PathLike | None = None,
    *,
    catalogue: PathLike | Sequence[PathLike] | None = None,
    matrix: PathLike | None = None,
    height: Typed | None = None,
    **options: Unpack[FlowOptions],
) -> SensorsResult:
    """List the catalogue, with the sensors of the files `catalogue`. Given a flow, check each against it."""
    parts = tuple(Catalogue(listed(catalogue)).parts.values())
    if all(value is None for value in (condition, matrix, *options.values())):
        return SensorsResult(options={}, sensors=parts, checks=())
    flow = conditions(condition, matrix=matrix, **options)
    required = make_brief(open_analysis(None, height_plus(height)), flow.points, Rules()).required
    media = {point.fluid for point in flow.points}
    return SensorsResult(
        options=flow.options, sensors=parts, checks=tuple(check_part(part, required, media=media) for part in parts)
    )
