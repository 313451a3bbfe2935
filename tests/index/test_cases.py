"""Small inputs on which other tools go wrong, alone and hidden among thousands of distant rows."""

import numpy as np
import pytest


@pytest.fixture(params=[0, 3000], ids=["alone", "in a crowd"])
def crowd(request):
    def crowd(rows):
        rows = np.array(rows, float)
        distant = rows[0] + np.random.default_rng(0).uniform(1000, 2000, (request.param, rows.shape[1]))
        return np.concatenate([rows, distant])

    return crowd


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_ties_go_to_the_lower_id_and_each_answer_starts_the_next(build, crowd, threads):
    index = build(crowd([(3, 4), (-5, 0), (0, 5), (4, -3), (1, 0)]), threads=threads)
    for k in range(1, 6):
        distances, ids = index.query([(0, 0)], k)
        assert ids.tolist() == [[4, 0, 1, 2, 3][:k]]
        assert distances.tolist() == [[1, 5, 5, 5, 5][:k]]


@pytest.mark.parametrize("batch", [1, 5000])
@pytest.mark.parametrize("zero_columns", [0, 50])
def test_timestamps_keep_their_last_digit(build, crowd, batch, zero_columns):
    padding = ((0, 0), (0, zero_columns))
    index = build(np.pad(crowd([[1700000003], [1700000001], [1700000010]]), padding))
    distances, ids = index.query(np.pad(np.full((batch, 1), 1700000000), padding), 3)
    assert ids.tolist() == [[1, 0, 2]] * batch
    assert distances.tolist() == [[1, 3, 10]] * batch


def test_a_row_finds_its_duplicates_but_not_itself(build, crowd):
    distances, ids = build(crowd([[7], [7], [7], [9]])).query_self(2)
    assert ids[:4].tolist() == [[1, 2], [0, 2], [0, 1], [0, 1]]
    assert distances[:4].tolist() == [[0, 0], [0, 0], [0, 0], [2, 2]]


def test_a_reported_distance_is_within_itself_and_no_less(build, crowd):
    index, radius = build(crowd([(1, 1, 1)])), 1.7320508075688772
    assert index.query([(0, 0, 0)], 1)[0][0, 0] == radius
    assert index.query_radius([(0, 0, 0)], radius).ids.tolist() == [0]
    assert index.count_radius([(0, 0, 0)] * 2, [radius, np.nextafter(radius, 0)]).tolist() == [1, 0]


def test_two_heaps_of_equal_rows(build):
    distances, ids = build(np.repeat([0.25, 0.75], 50_000)[:, None]).query([[0.625]], 3)
    assert ids.tolist() == [[50_000, 50_001, 50_002]]
    assert distances.tolist() == [[0.125] * 3]
