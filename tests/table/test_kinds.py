"""Kinds that the user states, ordered categories, and warnings about new rows."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from tables import houses

from voisin import Regressor, UnfamiliarWarning
from voisin.table import read_table

SIZES = ["S", "M", "L"]


def test_stated_kinds_override_what_would_be_inferred():
    table = pd.DataFrame(
        {"zip": [1, 2], "size": ["L", "S"], "price": ["1.5", None], "day": ["1970-01-02", "1970-01-03"], "x": [{}, []]}
    )
    found = read_table(table, {"zip": "category", "size": SIZES, "price": "number", "day": "date", "x": "ignore"})
    assert found.kinds == ["category", "ordered", "number", "date", "ignore"]
    np.testing.assert_array_equal(found.values[:, 1:4], [[2, 1.5, 86_400], [0, np.nan, 172_800]])


def test_an_ignored_column_is_not_needed_later_and_a_stated_one_is_no_identifier():
    table = pd.DataFrame({"id": np.arange(30), "note": [{}] * 30, "x": np.arange(30) % 3})
    model = Regressor(k=1, kinds={"id": "number", "note": "ignore"}).fit(table, table.id)
    assert model.ignored_ == {"note": "as asked"}
    assert model.predict(table[["x", "id"]]).tolist() == list(range(30))


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"size": pd.Categorical(["L", "S"], SIZES, ordered=True)}),
        pl.DataFrame({"size": pl.Series(["L", "S"], dtype=pl.Enum(SIZES))}),
    ],
)
def test_an_ordered_category_lies_between_its_neighbours(table):
    model = Regressor(k=2, weights="inverse").fit(table, [30, 10])
    assert model.kinds_ == {"size": "ordered"}
    assert model.predict(pd.DataFrame({"size": SIZES})) == pytest.approx([10, 20, 30])
    with pytest.warns(UnfamiliarWarning, match="'size' holds 'XL', never seen"):
        model.predict(pd.DataFrame({"size": ["XL"]}))


@pytest.mark.parametrize(
    ("kinds", "message"),
    [
        ({"sise": "number"}, "did you mean 'size'"),
        ({"size": "numbr"}, "Did you mean 'number'"),
        ({"size": "number"}, "'size' should hold numbers, but has 'L' in row 0"),
        ({"size": ["S", "M"]}, "'L', which is not in the order"),
        ({"size": "ignore"}, "no column to learn from"),
    ],
)
def test_bad_kinds_are_refused(kinds, message):
    with pytest.raises(ValueError, match=message):
        Regressor(kinds=kinds).fit(pd.DataFrame({"size": ["L", "S"]}), [1, 2])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: {"town": "z"}, "'town' holds 'z', never seen"),
        (lambda rows: {"area": rows.area * 10.76}, "'area' holds .* training range of 2. to .* another unit"),
        (lambda rows: {"area": rows.area / 100}, "'area' holds"),
        (lambda rows: {"noise": np.where(rows.index == 3, -9999, rows.noise)}, "'noise' holds -9999"),
    ],
)
def test_an_unseen_category_or_a_change_of_unit_is_named(change, message):
    model, queries = Regressor(k=3, feature_weights=None).fit(*houses(200)), houses(2000, seed=1)[0]
    model.predict(queries.assign(sold=queries.sold + pd.Timedelta(days=9000)))  # a warning would be an error
    with pytest.warns(UnfamiliarWarning, match=message) as caught:
        model.predict(queries.assign(**change(queries)))
    assert [warning.filename for warning in caught] == [__file__]
