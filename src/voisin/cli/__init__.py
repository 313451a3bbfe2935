"""The `voisin` command.

Start-up time is part of the product: nothing here may import scikit-learn or pandas.
"""

from voisin.cli.commands import main

__all__ = ["main"]
