"""What an array reads of one moment of the flow."""

import numpy as np

from sensorplan.fields.names import Planes
from sensorplan.sensing.instrument import Instrument, LinearEstimator


def observe(wall: Planes, instrument: Instrument, estimator: LinearEstimator, random: np.random.Generator) -> Planes:
    """Noisy readings of standardised wall fields, as (placement, lag, channel)."""
    readings = estimator.read(instrument.sense(wall, random))
    return readings + instrument.noise[estimator.channel_quantities] * random.standard_normal(
        readings.shape, np.float32
    )
