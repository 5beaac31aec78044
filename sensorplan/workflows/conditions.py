"""`conditions`: the wall scales of a flight or tunnel condition."""

from typing import Unpack

from sensorplan.common.files import PathLike
from sensorplan.common.records import Result
from sensorplan.conditions.flow import Understood, understand
from sensorplan.conditions.options import FlowOptions, gather
from sensorplan.conditions.scales import Step, WallScales, wall_scales


class ConditionsResult(Result):
    condition: str
    flow: str
    fluid: str
    inputs: tuple[Understood, ...]
    steps: tuple[Step, ...]
    wall: WallScales


def conditions(condition: PathLike | None = None, **options: Unpack[FlowOptions]) -> ConditionsResult:
    """Wall scales for a preset (aircraft, wind-tunnel, water-channel), a TOML file, flow options, or both.

    Options are text with units, as on the command line, and override the preset or file.

    >>> round(conditions("wind-tunnel", speed="30 m/s").wall.viscous_length_m * 1e6)
    14
    """
    name, entries = gather(condition, options)
    flow = understand(entries)
    wall, working = wall_scales(flow)
    given = {key: value for key, value in options.items() if value is not None}
    if condition is None and not given:
        working.notes.insert(0, f"No condition was given, so the {name} preset was used.")
    return ConditionsResult(
        options={"condition": None if condition is None else str(condition), **given},
        notes=tuple(working.notes),
        condition=name,
        flow=flow.kind,
        fluid=flow.fluid.name,
        inputs=flow.inputs,
        steps=tuple(working.steps),
        wall=wall,
    )
