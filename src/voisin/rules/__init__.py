"""From neighbours to a prediction.

`Electorate` finds each query's `Voters`, a kernel weighs them, and `Vote`, `Mean` or `Median` decides.
All of it is NumPy on rectangular blocks of bounded size, so nothing here needs compiling.
"""

from voisin.rules.average import Mean, Median
from voisin.rules.electorate import Electorate
from voisin.rules.kernels import KERNELS, KERNELS_BY_BANDWIDTH, Gaussian, Kernel, MatchesFirst, UserKernel
from voisin.rules.plane import Planes
from voisin.rules.sites import Sites
from voisin.rules.vote import TIE_BREAKS, Vote
from voisin.rules.voters import ROUNDING, Voters

__all__ = [
    "KERNELS",
    "KERNELS_BY_BANDWIDTH",
    "ROUNDING",
    "TIE_BREAKS",
    "Electorate",
    "Gaussian",
    "Kernel",
    "MatchesFirst",
    "Mean",
    "Median",
    "Planes",
    "Sites",
    "UserKernel",
    "Vote",
    "Voters",
]
