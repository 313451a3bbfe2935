"""From neighbours to a prediction.

`Electorate` finds each query's `Voters`, a kernel weighs them, and `Vote`, `Mean` or `Median` decides.
All of it is NumPy on rectangular blocks of bounded size, so nothing here needs compiling.
"""

from voisin.rules.average import AVERAGES, Mean, Median
from voisin.rules.electorate import Electorate
from voisin.rules.kernels import KERNELS, Gaussian, Kernel, UserKernel
from voisin.rules.sites import Sites
from voisin.rules.vote import TIE_BREAKS, Vote
from voisin.rules.voters import ROUNDING, Voters

__all__ = [
    "AVERAGES",
    "KERNELS",
    "ROUNDING",
    "TIE_BREAKS",
    "Electorate",
    "Gaussian",
    "Kernel",
    "Mean",
    "Median",
    "Sites",
    "UserKernel",
    "Vote",
    "Voters",
]
