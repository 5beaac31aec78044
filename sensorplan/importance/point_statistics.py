"""What one snapshot adds to the statistics of single points: shares, distributions and overlaps."""

import numpy as np

from sensorplan.fields.names import OUTPUTS
from sensorplan.importance.definitions import IMPORTANCE_BINS, INPUT_BINS, OVERLAP_SHARE
from sensorplan.importance.snapshot import Explained, share_above
from sensorplan.importance.tally import Tally, count_cells


def tally_points(snapshot: Explained) -> Tally:
    inputs, planes = len(snapshot.card.inputs), (-2, -1)
    output_index, input_index = np.ogrid[: len(OUTPUTS), :inputs]
    value_bin = INPUT_BINS.index(snapshot.standard_wall)
    important = snapshot.rank < OVERLAP_SHARE
    intense_input, intense_output = (
        share_above(np.abs(fields)) < OVERLAP_SHARE for fields in (snapshot.standard_wall, snapshot.standard_velocity)
    )
    truth = snapshot.truth.astype(np.float64)
    return Tally(
        snapshots=np.array(1),
        points=np.array(truth[0].size),
        truth_sum=truth.sum(axis=planes),
        truth_square_sum=np.square(truth).sum(axis=planes),
        error_square_sum=np.square(truth - snapshot.explanation.estimate).sum(axis=planes),
        largest_standard_velocity=np.abs(snapshot.standard_velocity).max(axis=planes),
        magnitude_sum=snapshot.magnitude.sum(axis=planes, dtype=np.float64),
        importance_by_value=count_cells(
            (len(OUTPUTS), inputs, INPUT_BINS.count, IMPORTANCE_BINS.count),
            output_index[..., None, None],
            input_index[..., None, None],
            value_bin,
            IMPORTANCE_BINS.index(snapshot.importance),
        ),
        first_input_against_each=np.stack(
            [count_cells((INPUT_BINS.count, INPUT_BINS.count), value_bin[0], other) for other in value_bin]
        ),
        important_points=np.count_nonzero(important, axis=planes),
        important_and_intense_input=np.count_nonzero(important & intense_input, axis=planes),
        important_and_intense_output=np.count_nonzero(important & intense_output[:, None], axis=planes),
    )
