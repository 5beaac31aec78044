"""Arrays that are only ever drawn, kept small inside a JSON result."""

import base64
import math
import zlib
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sensorplan.common.records import Record


class Packed(Record):
    """Little-endian float16 times `scale`, compressed by zlib, in base 64. `values` gives the array."""

    shape: tuple[int, ...]
    scale: float
    data: str

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        scale = float(np.abs(values).max(initial=0)) / 1e4 or 1.0
        # Six bits of mantissa are more than a picture shows, and the rest would not compress.
        halves = ((values / scale).astype("<f2").view("<u2") + 8) & 0xFFF0
        return cls(shape=values.shape, scale=scale, data=base64.b64encode(zlib.compress(halves.tobytes())).decode())

    @property
    def values(self) -> NDArray[np.float64]:
        content = zlib.decompressobj().decompress(base64.b64decode(self.data), 2 * math.prod(self.shape))
        return np.frombuffer(content, "<f2").reshape(self.shape).astype(np.float64) * self.scale
