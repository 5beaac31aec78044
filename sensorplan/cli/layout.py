from pathlib import Path
from typing import Annotated, Any

from typer import Option

from sensorplan.cli import options as o

RULES = {
    "pitch_share": "Pitch over the median cluster size. Default: 20%.",
    "max_sensing_size": "Default: 18+.",
    "min_bandwidth": "As f nu / u_tau^2. Default: 1/3.",
    "oversampling": "Sample rate over bandwidth. Default: 2.56.",
    "signal_to_noise": "Default: 30dB.",
    "pressure_range": "In rms values. Default: 10.",
    "shear_range": "In rms values above the mean. Default: 6.",
    "flushness": "Default: 1+.",
}


@o.with_text_options(o.FLOW | RULES)
def run(
    condition: o.Condition = None,
    analysis: Annotated[
        Path | None, Option(metavar="FILE", help="analysis.json from `analyze`. Default: the bundled model's.")
    ] = None,
    height: o.Height = None,
    out: o.Out = Path("sensorplan-out/layout"),
    json: o.Json = False,
    **options: Any,
) -> None:
    """Sensor pitch, requirements and ideal coordinates for a condition."""
    from sensorplan.cli.terminal import show
    from sensorplan.report.files import save
    from sensorplan.report.layout import summary
    from sensorplan.workflows.layout import layout

    result = layout(condition, analysis=analysis, height=height, **options)
    show(result, summary, as_json=json, files=save(result, out))
