import numpy as np
import pytest
from sklearn.metrics import mutual_info_score
from threadpoolctl import threadpool_info

from voisin.learning.blas import one_blas_thread
from voisin.learning.relevance import information_gain


def test_information_gain_is_mutual_information_in_bits():
    column, noise = np.random.default_rng(0).integers(4, size=(2, 300))
    target = (column + noise) // 3
    assert information_gain(column, target)[0] == pytest.approx(mutual_info_score(column, target) / np.log(2))


def test_by_chance_the_gain_is_a_standard_normal_deviation():
    draws = np.random.default_rng(0).integers(4, size=(500, 2, 400))
    deviations = np.array([information_gain(*pair)[1] for pair in draws])
    assert (deviations.mean(), deviations.std()) == pytest.approx((0, 1), abs=0.15)


def test_the_limit_on_blas_is_lifted_by_whoever_leaves_last():
    def threads():
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    before, first, second = threads(), one_blas_thread(), one_blas_thread()
    first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
    assert 1 in threads()
    second.__exit__(None, None, None)
    assert threads() == before
