"""Worked examples. The athletes, customers and their figures are from Kelleher, Mac Namee and D'Arcy,
Fundamentals of Machine Learning for Predictive Data Analytics, chapter 5. The emails are made up.
Rows are numbered from 1 here, as in the book.
"""

import numpy as np
import pytest

ATHLETES = np.column_stack(
    [
        [2.5, 3.75, 2.25, 3.25, 2.75, 4.5, 3.5, 3, 4, 4.25, 2, 5, 8.25, 5.75, 4.75, 5.5, 5.25, 7, 7.5, 7.25],
        [6, 8, 5.5, 8.25, 7.5, 5, 5.25, 3.25, 4, 3.75, 2, 2.5, 8.5, 8.75, 6.25, 6.75, 9.5, 4.25, 8, 5.75],
    ]
)
CUSTOMERS = np.column_stack(
    [
        [53700, 65300, 48900, 64800, 44200, 55900, 48600, 72800, 45300, 73200],
        [41, 37, 45, 49, 30, 57, 26, 60, 34, 52],
    ]
)
EMAILS = np.column_stack(
    [[0, 2, 0, 3, 1, 4, 2, 6, 7, 5, 8, 4, 8, 6, 3, 7], [0, 1, 2, 0, 3, 2, 5, 3, 5, 6, 4, 5, 1, 7, 2, 3]]
)


@pytest.mark.parametrize(
    ("a", "b", "metric", "expected"),
    [
        ((5, 2.5), (2.75, 7.5), "euclidean", 5.482928),
        ((5, 2.5), (2.75, 7.5), "manhattan", 7.25),
        ((5, 2.5), (2.75, 7.5), "chebyshev", 5),
        ((5, 2.5), (5.25, 9.5), "euclidean", 7.004463),
        ((5, 2.5), (5.25, 9.5), "manhattan", 7.25),
        ((5, 2.5), (5.25, 9.5), "chebyshev", 7),
        ((0, 0), (1, 1), 0.5, 4),
        ((4, 1), (400, 100), "cosine", 0),
        ((1, 0), (0, 3), "cosine", 1),
        ((1, 2), (-1, -2), "cosine", 2),
        ((1e-200, 0), (1e200, 1e200), "cosine", 1 - 0.5**0.5),
    ],
)
def test_distances(build, a, b, metric, expected):
    assert build([a], metric).query([b], 1)[0][0, 0] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("rows", "metric", "query", "numbers", "first_distances"),
    [
        (
            ATHLETES,
            "euclidean",
            (6.75, 3),
            [18, 12, 10, 20, 9, 6, 8, 15, 7, 16, 11, 19, 3, 1, 13, 2, 14, 5, 4, 17],
            [1.274755, 1.820027, 2.610077, 2.795085, 2.926175, 3.010399, 3.758324, 3.816084, 3.952847, 3.952847],
        ),
        ([*ATHLETES, (6.75, 3)], "euclidean", (6, 3.5), [21, 18, 12], [0.901388, 1.25, 1.414214]),
        (CUSTOMERS, "euclidean", (56000, 35), [6, 1, 3, 7, 4, 2, 9, 5, 8, 10], [102.391406, 2300.007826]),
        (EMAILS, "euclidean", (2.5, 2), [15, 2, 6, 5, 4], [0.5, 1.118034, 1.5, 1.802776, 2.061553]),
        (EMAILS, "manhattan", (2.5, 2), [15, 2, 6, 3, 4, 5], [0.5, 1.5, 1.5, 2.5, 2.5, 2.5]),
        (EMAILS, "euclidean", (3, 2), [15, 6, 2], [0]),
        (EMAILS, "euclidean", (6, 3), [8, 16, 6, 9, 11], [0, 1, 2.236068, 2.236068, 2.236068]),
        (EMAILS * (10, 1), "euclidean", (25, 2), [15, 2, 4, 7, 6], [5, 5.09902, 5.385165, 5.830952, 15]),
    ],
)
def test_rankings(build, rows, metric, query, numbers, first_distances):
    distances, ids = build(rows, metric).query([query], len(numbers))
    assert (ids[0] + 1).tolist() == numbers
    assert distances[0, : len(first_distances)] == pytest.approx(first_distances, abs=1e-6)


def test_neighbours_of_emails_left_out(build):
    numbers = build(EMAILS).query_self(4)[1] + 1
    assert numbers[12 - 1].tolist() == [10, 7, 8, 14]
    assert [numbers[email - 1, 0] for email in (6, 16, 7)] == [15, 8, 12]
