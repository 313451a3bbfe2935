"""Kinds of data on which nearest-neighbour shortcuts go wrong. Each makes `count` rows of `width` columns."""

import numpy as np


def gaussian(rng, count, width):
    return rng.normal(size=(count, width))


def grid(rng, count, width):
    return rng.integers(1, 5, (count, width)).astype(float)


def tenths(rng, count, width):
    """Distances that tie on paper and differ in their last bits."""
    return rng.integers(1, 8, (count, width)) / 10


def duplicates(rng, count, width):
    return gaussian(rng, 7, width)[rng.integers(0, 7, count)]


def mostly_one_row(rng, count, width):
    return np.where(rng.random((count, 1)) < 0.9, 1.0, gaussian(rng, count, width))


def one_hot(rng, count, width):
    return np.eye(width)[rng.integers(0, width, count)]


def huge_offset(rng, count, width):
    return 1.7e9 + rng.integers(0, 50, (count, width))


def outliers(rng, count, width):
    wild = rng.choice([-9999, 1e15, -1e45, 1e100], (count, width))
    return np.where(rng.random((count, width)) < 0.02 / width, wild, gaussian(rng, count, width))


def sentinels(rng, count, width):
    return np.where(rng.random((count, width)) < 0.1, -9999.0, gaussian(rng, count, width))


def far_clusters(rng, count, width):
    return gaussian(rng, count, width) + 1e9 * gaussian(rng, 3, width)[rng.integers(0, 3, count)]


def tight_clusters(rng, count, width):
    return gaussian(rng, count, width) + 20 * gaussian(rng, 30, width)[rng.integers(0, 30, count)]


def clusters_with_strays(rng, count, width):
    """Strays lie on the way from one cluster to another, so their neighbours are in both."""
    centres = 8 * gaussian(rng, 5, width)
    starts, ends = centres[rng.integers(0, 5, (2, count))]
    return starts + (ends - starts) * (rng.random((count, 1)) < 0.04) / 2 + gaussian(rng, count, width).round()


def sorted_rows(rng, count, width):
    return np.linspace(1, 100, count)[:, None] + gaussian(rng, count, width) / 10


def mixed_scales(rng, count, width):
    return gaussian(rng, count, width) * 10.0 ** rng.integers(-25, 25, (count, 1))


def tiny(rng, count, width):
    return gaussian(rng, count, width) * 1e-120


def signs(rng, count, width):
    """Codes at the ends of their range, which come closest to overflowing a sum."""
    return rng.choice([-1.0, 1.0], (count, 1)) * np.where(rng.random((count, width)) < 0.02, -1, 1)


ALL = (
    gaussian,
    grid,
    tenths,
    duplicates,
    mostly_one_row,
    one_hot,
    huge_offset,
    outliers,
    sentinels,
    far_clusters,
    tight_clusters,
    clusters_with_strays,
    sorted_rows,
    mixed_scales,
    tiny,
    signs,
)


def rows_and_queries(terrain, rows, queries, width, seed=0):
    """Queries are drawn like the rows, and a quarter of them are rows."""
    rng = np.random.default_rng(seed)
    points = terrain(rng, rows + queries, width)
    held_out = np.zeros(len(points), bool)
    held_out[rng.choice(len(points), queries, replace=False)] = True
    kept, asked = points[~held_out], points[held_out]
    asked[::4] = kept[rng.integers(0, rows, len(asked[::4]))]
    return kept, asked
