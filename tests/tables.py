"""Made-up tables whose targets follow a known rule."""

import numpy as np
import pandas as pd

TEXTBOOK = {"metric": "euclidean", "scale": None, "feature_weights": None}


def houses(rows, seed=0):
    """Mixed columns with gaps and ties, of which `noise` is useless, and prices whose noise grows with the area."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "area": rng.uniform(20, 200, rows).round(),
            "rooms": rng.integers(1, 6, rows),
            "town": rng.choice(list("abcdef"), rows),
            "garden": rng.random(rows) < 0.3,
            "sold": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1000, size=rows), "D"),
            "noise": rng.normal(size=rows),
        }
    )
    rate = table.town.map(dict(zip("abcdef", [3, 1, 2, 3, 1.5, 4], strict=True)))
    prices = table.area * (rate + rng.normal(size=rows) / 4) + 20 * table.rooms + 60 * table.garden
    table.loc[rng.random(rows) < 0.05, "rooms"] = np.nan
    return table, prices.to_numpy()


def xor(rows, columns, seed=0):
    """The label is whether the first two columns differ in sign."""
    table = np.random.default_rng(seed).normal(size=(rows, columns))
    return table, table[:, 0] * table[:, 1] < 0


def grid(rows, seed=0):
    """Rows full of ties and copies, with small whole targets."""
    rng = np.random.default_rng(seed)
    table = rng.integers(4, size=(rows, 2))
    return table, (table.sum(axis=1) + rng.integers(3, size=rows)) // 3
