"""`export`: a Keras model as ONNX, with its card inside."""

from pathlib import Path

from sensorplan.common.errors import InputError, require_extra
from sensorplan.common.files import PathLike, refuse_overwrite
from sensorplan.common.records import Result
from sensorplan.estimator.card import ModelCard, read_card


class ExportResult(Result):
    card: ModelCard
    onnx_file: Path
    export_difference: float
    """The ONNX file's difference from Keras, in relative norm."""


def export(
    model: PathLike, *, out: PathLike | None = None, card: PathLike | None = None, force: bool = False
) -> ExportResult:
    """Convert the Keras file `model` and check the result against Keras.

    `out` is an .onnx file or a folder; by default the file goes beside the model. `card` defaults to the
    .card.json file of the same name.
    """
    require_extra("train", "keras", "tensorflow", "tf2onnx", needed_for="Export")
    keras_file = Path(model) / "model.keras" if Path(model).is_dir() else Path(model)
    if not keras_file.is_file() or keras_file.suffix.lower() == ".onnx":
        raise InputError(f"{keras_file} is no Keras file. Give the model.keras file that `sensorplan train` wrote.")
    model_card = read_card(keras_file) if card is None else ModelCard.load(Path(card), what="a model card")
    target = keras_file.parent if out is None else Path(out)
    onnx_file = target if target.suffix.lower() == ".onnx" else target / f"{keras_file.stem}.onnx"
    refuse_overwrite(onnx_file, force=force)

    from sensorplan.estimator.export import export_onnx, load_keras

    difference = export_onnx(load_keras(keras_file), model_card, onnx_file)
    return ExportResult(
        options={"model": keras_file.name}, card=model_card, onnx_file=onnx_file, export_difference=difference
    )
