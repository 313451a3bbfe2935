"""Rows on which float16 does its worst."""

import numpy as np


def rounded_down(rng, count, width):
    """Unit rows whose coordinates lie just short of halfway from a power of two to the next float16.

    `width` is a power of four. The last few coordinates make up the length.
    """
    rows = (1 + 2.0**-11 * rng.uniform(0.98, 0.999, (count, width))) / np.sqrt(width)
    spare = width // 512 + 1
    rows[:, -spare:] = np.sqrt((1 - (rows[:, :-spare] ** 2).sum(axis=1, keepdims=True)) / spare)
    return rows
