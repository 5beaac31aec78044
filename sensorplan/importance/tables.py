"""The study's bulk files: every cluster as CSV, and the SHAP fields as NetCDF."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import h5netcdf
import numpy as np

from sensorplan.common.files import atomic_path
from sensorplan.fields.names import OUTPUTS
from sensorplan.fields.writing import Description, describe_file
from sensorplan.importance.cluster_statistics import MEASURES, ROW


def write_cluster_table(
    path: Path, tables: Iterable[np.ndarray], *, times: Iterable[float], inputs: Sequence[str]
) -> None:
    assert ROW.names is not None
    numbers = ",".join(["%.4g"] * len(MEASURES))
    with atomic_path(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join(("time_plus", *ROW.names)) + "\n")
        for time, table in zip(times, tables, strict=True):
            file.writelines(
                f"{time:.10g},{OUTPUTS[row[0]]},{inputs[row[1]]},{row[2]},{row[3]:d},{numbers % row[4:]}\n"
                for row in table.tolist()
            )


def write_attributions(
    path: Path, fields: Iterable[np.ndarray], description: Description, *, times: Iterable[float], inputs: Sequence[str]
) -> None:
    """One variable a pair, named shap_<output>_<input>, on (time, z, x)."""
    with atomic_path(path) as partial, h5netcdf.File(partial, "w") as file:
        describe_file(file, description)
        file.attrs["units"] = "u_tau^2: each point's share of the change in the plane's mean squared error"
        names = [f"shap_{output}_{name}" for output in OUTPUTS for name in inputs]
        for name in names:
            file.create_variable(name, ("time", "z", "x"), np.float32, chunks=(1, *description.grid.shape))
        for row, (time, attributions) in enumerate(zip(times, fields, strict=True)):
            file.resize_dimension("time", row + 1)
            file["time"][row] = time
            for name, plane in zip(names, attributions.reshape(-1, *description.grid.shape), strict=True):
                file[name][row] = plane
