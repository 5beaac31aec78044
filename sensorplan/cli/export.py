from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sensorplan.cli import options as o


def run(
    model: Annotated[Path, Argument(metavar="MODEL.keras", help="A Keras file from `train`, changed or not.")],
    card: Annotated[Path | None, Option(metavar="FILE", help="Its model card. Default: MODEL.card.json.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR|FILE.onnx", help="Default: beside the model.")] = None,
    force: o.Force = False,
    json: o.Json = False,
) -> None:
    """Export a Keras model to ONNX. Needs sensorplan[train]."""
    from sensorplan.cli.terminal import show
    from sensorplan.report.estimator import export_summary
    from sensorplan.workflows.export import export

    result = export(model, card=card, out=out, force=force)
    show(result, export_summary, as_json=json, files=[result.onnx_file])
