"""Options that several commands share."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Argument, Option

from sensorplan.common import devices

F = TypeVar("F", bound=Callable[..., Any])

Data = Annotated[
    list[Path] | None, Argument(metavar="[DATA]...", help="Dataset files or folders. Default: the bundled sample.")
]
Model = Annotated[str, Option(metavar="compact|paper|PATH", help="Bundled, or an ONNX file from `train` or `export`.")]
Height = Annotated[str | None, Option(metavar="Y+", help="The bundled model's plane: 15+ (default), 30+ or 50+.")]
OwnHeight = Annotated[str | None, Option(metavar="Y+", help="The plane to estimate. Default: the only one, or 15+.")]
Snapshots = Annotated[int | None, Option(metavar="N", help="Use N snapshots, spread evenly. Default: all.")]
Device = Annotated[devices.Device, Option(case_sensitive=False, help="Where to compute.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler, or its .json file. Default: none.")]
Out = Annotated[Path, Option(metavar="DIR", help="Where files go.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON, and nothing else.")]
Force = Annotated[bool, Option("--force", help="Replace what an earlier run left in --out.")]
Resume = Annotated[bool, Option("--resume", help="Go on from the checkpoint in --out.")]
Condition = Annotated[
    str | None,
    Option(metavar="PRESET|FILE", help="aircraft, wind-tunnel, water-channel or a TOML file. Options override it."),
]


def repeatable(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=f"{text} Repeatable.")


Matrix = Annotated[Path | None, Option(metavar="FILE", help="A CSV of test points, with flow options as columns.")]
Sensor = Annotated[list[str] | None, repeatable("NAME", "From the catalogue; ideal is a point with no package.")]
Catalogue = Annotated[list[Path] | None, repeatable("FILE", "Your own sensors, as TOML or CSV.")]
Noise = Annotated[list[str] | None, repeatable("TEXT", "5% of the rms, 0.01Pa, or p=2%. Default: the sensor's, or 5%.")]
Statistics = Annotated[Path | None, Option(metavar="FILE", help="From `train --statistics`. Default: bundled.")]

TIMING = {
    "history": "Use earlier samples: 32+, 3ms.",
    "lookahead": "Use later samples too, for analysis after the test: 16+.",
    "background_noise": "Pressure common to all channels: 200% of the rms, or 0.5Pa.",
}
FLOW = {
    "flow": "boundary-layer, channel or pipe. Default: as the size option implies.",
    "fluid": "air (default) or water.",
    "speed": "Free-stream or bulk speed: 10m/s, 450KTAS, 250KCAS.",
    "mach": "Mach number, in place of --speed: 0.78.",
    "altitude": "Pressure altitude: FL350, 10km.",
    "isa": "Offset from the standard day: ISA+10.",
    "temperature": "Static temperature. Default: 20C.",
    "pressure": "Absolute static pressure. Default: 1atm.",
    "nu": "Kinematic viscosity: 1.5e-5m2/s, 1cSt.",
    "density": "Density: 1.2kg/m3.",
    "x": "Distance from the start of the boundary layer: 15m.",
    "re_theta": "Momentum-thickness Reynolds number, in place of --x.",
    "gap": "A channel's full gap: 50mm.",
    "diameter": "A pipe's diameter: 100mm.",
    "wall_temperature": "Default: adiabatic.",
    "u_tau": "Measured friction velocity; overrides the correlations.",
    "viscous_length": "Measured viscous length, such as 5um; overrides the correlations.",
}


def with_text_options(helps: Mapping[str, str]) -> Callable[[F], F]:
    """Give a command that takes **options one optional text option for each name."""

    def decorate(command: F) -> F:
        signature = inspect.signature(command)
        own = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
        annotations: dict[str, Any] = {
            name: Annotated[str | None, Option("--" + name.replace("_", "-"), metavar="TEXT", help=text)]
            for name, text in helps.items()
        }
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in annotations.items()
        ]
        command.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        command.__annotations__ |= annotations
        return command

    return decorate
