from collections import Counter
from datetime import date, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks
from tables import houses

from voisin import Imputer, UnfamiliarWarning


@parametrize_with_checks([Imputer()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("numbers", "average"), [("mean", np.mean), ("median", np.median)])
@pytest.mark.parametrize("k", [1, 4])
def test_against_a_naive_imputer(numbers, average, k):
    rng = np.random.default_rng(0)
    rows = np.array([rng.integers(5, size=60), rng.integers(9, size=60), rng.choice(list("abc"), 60)], object).T
    rows[rng.random(rows.shape) < 0.2] = None
    rows[:2, :2] = [[0, 0], [4, 8]]

    def gower(a, b):
        gaps = [
            x != y if j == 2 else abs(x - y) / (4, 8)[j]
            for j, (x, y) in enumerate(zip(a, b, strict=True))
            if None not in (x, y)
        ]
        return sum(gaps) / len(gaps) if gaps else np.inf

    filled = Imputer(k, numbers).fit_transform(rows)
    for (i, j), cell in np.ndenumerate(rows):
        if cell is None:
            donors = sorted((row for row in rows if row[j] is not None), key=lambda row: gower(rows[i], row))
            given = [row[j] for row in [row for row in donors[:k] if gower(rows[i], row) < np.inf] or donors]
            cell = Counter(given).most_common(1)[0][0] if j == 2 else pytest.approx(average(given))
        assert filled[i, j] == cell


def test_a_dataframe_keeps_its_types_and_its_index_and_the_original_its_gaps():
    table = houses(80)[0].astype({"town": "category"}).set_axis(range(180, 100, -1))
    gappy = table.mask(np.random.default_rng(0).random(table.shape) < 0.1)
    filled = Imputer().fit_transform(gappy)
    assert gappy.isna().any().all()
    assert not filled.isna().any().any()
    assert filled.dtypes.equals(table.dtypes)
    pd.testing.assert_frame_equal(filled.mask(gappy.isna()), gappy)


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table])
def test_new_rows_are_filled_from_the_fitted_ones(make):
    days = [date(2020, 1, day) for day in (1, 9, 2, 30)]
    imputer = Imputer(k=3).fit(make({"x": [1, 2, 3, 90], "n": [1, 2, 4, 9], "c": list("abbc"), "d": days}))
    filled = imputer.transform(make({"d": [None, days[3]], "c": [None, "new"], "n": [None, 7], "x": [1, 80]}))
    assert type(filled) is type(make({"x": [1]}))
    assert pl.DataFrame(filled).rows() == [(1, 7 / 3, "b", days[2]), (80, 7, "new", days[3])]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("cell", [timedelta, time])
def test_durations_and_times_of_day_get_the_middle_donors(make, cell):
    filled = Imputer(k=3).fit_transform(make({"x": [1, 2, 3, 2], "t": [cell(1), cell(9), cell(2), None]}))
    assert pl.DataFrame(filled)["t"].to_list() == [cell(1), cell(9), cell(2), cell(2)]


@pytest.mark.parametrize(("sizes", "expected"), [(["XL", None], ["XL", "L"]), (["XL", "S"], ["XL", "S"])])
def test_a_category_outside_the_order_is_not_overwritten(sizes, expected):
    imputer = Imputer(k=1, kinds={"size": ["S", "L"]}).fit(pd.DataFrame({"x": [1, 9], "size": ["S", "L"]}))
    with pytest.warns(UnfamiliarWarning, match="'XL'"):
        filled = imputer.transform(pd.DataFrame({"x": [1, 9], "size": sizes}))
    assert filled["size"].tolist() == expected


def test_columns_in_another_order_keep_their_names_under_set_output():
    table = pd.DataFrame({"a": [1.0, 2.0], "b": [30.0, 40.0]})
    pd.testing.assert_frame_equal(
        Imputer().set_output(transform="pandas").fit(table).transform(table[["b", "a"]]), table
    )


@pytest.mark.parametrize(
    "table",
    [
        pa.table({"x": [1, 2, 3], "y": [Decimal(1), None, Decimal(2)]}),
        pl.DataFrame({"x": [1, 2, 3], "y": [Decimal(1), None, Decimal(2)]}),
        pd.DataFrame({"x": [1, 2, 3], "y": pd.arrays.SparseArray([1, np.nan, 2])}),
    ],
    ids=["Arrow decimals", "polars decimals", "pandas sparse"],
)
def test_numbers_of_a_type_that_cannot_hold_a_mean_become_floats(table):
    assert np.asarray(Imputer().fit_transform(table)["y"]).tolist() == [1, 1.5, 2]


def test_an_arrow_dictionary_of_numbers_is_filled_with_its_numbers():
    table = pa.table({"grade": pa.array([1, 2, None, 2]).dictionary_encode(), "size": [1.0, 5.0, 5.1, 5.2]})
    assert Imputer(k=2).fit_transform(table)["grade"].to_pylist() == [1, 2, 2, 2]
