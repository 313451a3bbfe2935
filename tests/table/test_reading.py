from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from voisin.table import Encoder, read_like, read_table

COLUMNS = {
    "size": [1.5, None, 4.0, 2.0],
    "count": [3, 1, None, 2],
    "flag": [True, False, None, True],
    "colour": ["red", None, "blue", "red"],
    "day": [date(2024, 1, 1), date(2024, 1, 3), None, date(1960, 2, 1)],
    "moment": [datetime(2024, 1, 1, hour, tzinfo=UTC) for hour in (0, 6, 7)] + [None],
    "wait": [timedelta(seconds=90), None, timedelta(days=1), timedelta(0)],
    "price": [Decimal("1.25"), Decimal("2.50"), None, Decimal("4.00")],
}
ROWS = [list(row) for row in zip(*COLUMNS.values(), strict=True)]
FORMS = {
    "list": lambda: ROWS,
    "objects": lambda: np.array(ROWS, dtype=object),
    "pandas": lambda: pd.DataFrame(COLUMNS),
    "pandas as objects": lambda: pd.DataFrame(COLUMNS).convert_dtypes().to_numpy(),
    "pandas nullable": lambda: pd.DataFrame(COLUMNS).convert_dtypes().astype({"colour": "category"}),
    "pandas on Arrow": lambda: pa.table(COLUMNS).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "polars categorical": lambda: pl.DataFrame(COLUMNS).cast({"colour": pl.Categorical}),
    "Arrow": lambda: pa.table(COLUMNS),
}


def encode(training, queries):
    encoder = Encoder(read_table(training), None, None)
    return encoder.encode(read_like(queries, encoder.layout, "the model"))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_table_reads_the_same(form):
    table = read_table(FORMS[form]())
    assert list(table.kinds) == ["number", "number", "boolean", "category", "date", "date", "number", "number"]
    np.testing.assert_array_equal(table.values[0, [0, 1, 2, 4, 5, 6, 7]], [1.5, 3, 1, 1704067200, 1704067200, 90, 1.25])
    np.testing.assert_array_equal(encode(ROWS, FORMS[form]()), encode(ROWS, ROWS))


def test_a_moment_is_the_same_in_any_time_zone():
    noon = datetime(2024, 6, 1, 12, tzinfo=UTC)
    frames = [pd.DataFrame({"t": [noon.astimezone(timezone(timedelta(hours=h)))]}) for h in (0, 9)]
    assert [read_table(frame).values[0, 0] for frame in frames] == [noon.timestamp()] * 2


def test_columns_match_by_name_and_others_are_passed_over():
    training = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0]})
    assert encode(training, pl.DataFrame({"b": [6.0], "a": [5.0]})).tolist() == [[5, 6]]
    assert encode(training, pd.DataFrame({"b": [6], "junk": [[]], "a": [5]})).tolist() == [[5, 6]]


def test_pandas_columns_may_be_numbered():
    training = pd.DataFrame([[1.0, 2.0, "x"], [3.0, 4.0, "y"]])
    assert encode(training, training[[2, 1, 0]]).tolist() == [[1, 2, 1, 0], [3, 4, 0, 1]]


def test_numbered_categories_match_whatever_type_carries_them():
    training = pd.DataFrame({"code": pd.Categorical([7, 9])})
    assert encode(training, pd.DataFrame({"code": [9.0, np.nan]})).tolist() == [[0, 1], [0, 0]]


def test_a_column_with_no_values_takes_the_kind_it_had_in_training():
    training = pl.DataFrame({"day": [date(1970, 1, 1), date(1970, 1, 3)], "word": ["a", "b"]})
    assert encode(training, pl.DataFrame({"day": [None], "word": [None]})).tolist() == [[86400, 0, 0]]


def test_masked_cells_are_missing():
    assert encode([[1], [3]], np.ma.array([[9], [8]], mask=[[1], [0]])).tolist() == [[2], [8]]


def test_an_array_of_strings_can_hold_numbers_but_digits_in_a_frame_stay_text():
    assert list(read_table(np.array([[1.5, "a"], [2.5, "b"]])).kinds) == ["number", "category"]
    assert list(read_table(pl.DataFrame({"postcode": [f"0{n}" for n in range(30)]})).kinds) == ["category"]


@pytest.mark.parametrize(
    ("table", "error", "message"),
    [
        (np.empty((0, 3)), ValueError, "the table is empty"),
        (pd.DataFrame(index=[0]), ValueError, "the table is empty"),
        ([1, 2, 3], ValueError, r"shape \(3,\)"),
        ([[1, 2], [3]], ValueError, "same number of cells"),
        ([[1, 2], [3, -np.inf]], ValueError, "column 1 holds -inf in row 1"),
        (np.array([[np.inf]], np.float32), ValueError, "column 0 holds inf in row 0"),
        ([[10**400]], ValueError, "column 0 holds inf in row 0"),
        (pd.DataFrame({"age": [31, 40, "?"]}), ValueError, r"'age' holds 31 in row 0 but '\?' in row 2"),
        (pd.DataFrame({"age": [*map(str, range(20)), "l9"]}), ValueError, "'age' looks like .* 'l9' in row 20"),
        (pl.DataFrame({"tags": [None, ["a"]]}), TypeError, "'tags' holds a list in row 1"),
        (sparse.eye(3), TypeError, "sparse"),
    ],
)
def test_a_bad_training_table_is_refused_with_the_place(table, error, message):
    with pytest.raises(error, match=message):
        read_table(table)


@pytest.mark.parametrize(
    ("queries", "message"),
    [
        (pd.DataFrame({"Height": [1.0], "age": [2]}), "no column 'height'; did you mean 'Height'"),
        (pd.DataFrame({"height": [None, "tall"], "age": 2}), "'height' should hold numbers, .* 'tall' in row 1"),
        (pd.DataFrame({"height": [date(2020, 1, 1)], "age": 2}), "'height' should hold numbers, .* dates"),
        ([[1.0]], "has 1 features, but the model is expecting 2"),
    ],
)
def test_queries_unlike_the_training_table_are_refused(queries, message):
    with pytest.raises(ValueError, match=message):
        encode(pd.DataFrame({"height": [1.0, 2.0], "age": [3, 4]}), queries)


def test_periods_are_dates_and_uuids_are_text():
    table = read_table(pd.DataFrame({"month": pd.PeriodIndex(["1970-02", None], freq="M"), "key": [UUID(int=1), None]}))
    assert table.kinds == ["date", "category"]
    assert [table.cells(0), table.cells(1)] == [[datetime(1970, 2, 1), None], [str(UUID(int=1)), None]]


@pytest.mark.parametrize("source", [pl.LazyFrame({"a": [1]}), {"a": [1]}], ids=["LazyFrame", "dict"])
def test_columns_that_are_not_yet_a_dataframe_are_named_as_such(source):
    with pytest.raises(TypeError, match=f"a {type(source).__name__} is not a table"):
        read_table(source)
