"""Great-circle distance. Places become points of a unit sphere, whose chords rank them as their arcs do."""

import math
import numbers
from dataclasses import dataclass

import numpy as np

from voisin._core.arrays import Array
from voisin._core.formula import Formula
from voisin._core.points import BadRowError, Points, for_each_chunk
from voisin._jit import method
from voisin.metrics.base import KeyForm, Metric
from voisin.metrics.minkowski import SumOfSquares

_COST_IN_VALUES = 16  # a place's sines and cosines take about as long as copying this many values


class ArcOfChord(SumOfSquares):
    """The parameter is the sphere's diameter."""

    @method
    def report(self, key: float) -> float:
        diameter: float = self.parameter
        return diameter * math.asin(min(math.sqrt(key) / 2, 1.0))

    @method
    def key_at(self, distance: float) -> float:
        half_chord = math.sin(min(distance / self.parameter, math.pi / 2))
        return 4 * half_chord * half_chord


@dataclass(frozen=True)
class Haversine(Metric):
    """The distance over a sphere between rows of (latitude, longitude).

    Parameters
    ----------
    radius : float
        The Earth's by default, in km.
    degrees : bool
        If false, the angles are in radians, and any value is accepted.

    Examples
    --------
    >>> import voisin
    >>> index = voisin.Index([[0, 177], [0, -179.5]], metric="haversine")
    >>> index.query([[0, 179.5]], k=2)[0].round(3)
    array([[111.195, 277.987]])
    """

    radius: float = 6371.0
    degrees: bool = True
    key_form = KeyForm.SQUARED_GAPS
    norm_degree = 2.0

    def __post_init__(self) -> None:
        if not (isinstance(self.radius, numbers.Real) and 1e-100 < self.radius < 1e100):
            raise ValueError(f"radius must be a positive number, not {self.radius!r}.")

    @property
    def formula(self) -> Formula:
        return ArcOfChord(2.0 * float(self.radius))

    def points(self, values: Array, threads: int) -> Points:
        if values.shape[1] != 2:
            raise ValueError(f"Haversine needs 2 columns, latitude and longitude, but there are {values.shape[1]}.")
        on_sphere = np.empty((len(values), 3))

        def fill(start: int, stop: int) -> None:
            angles = values[start:stop].T.astype(np.float64, order="C")
            if self.degrees:
                for row in np.flatnonzero(np.abs(angles[0]) > 90)[:1].tolist():
                    fault = f"has latitude {angles[0, row]}, beyond ±90: the columns are latitude, then longitude"
                    raise BadRowError(start + row, fault)
                angles[1] -= 360 * np.floor(angles[1] / 360 + 0.5)  # so that 180 and -180 are the same place
                angles = np.radians(angles)
            sines, cosines = np.sin(angles), np.cos(angles)
            on_sphere[start:stop, 0], on_sphere[start:stop, 1] = cosines[0] * cosines[1], cosines[0] * sines[1]
            on_sphere[start:stop, 2] = sines[0]

        for_each_chunk(fill, len(values), _COST_IN_VALUES, threads)
        return Points(on_sphere)
