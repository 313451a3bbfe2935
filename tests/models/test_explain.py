from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from tables import TEXTBOOK, grid, houses

from voisin import Classifier, Regressor

TABLES = {"houses": (*houses(300), houses(12, seed=1)[0]), "copies": (*grid(200), grid(30, seed=1)[0])}


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("local", ["auto", "mean", "median", "linear"])
def test_the_parts_add_up_to_the_prediction(name, local):
    table, targets, queries = TABLES[name]
    model = Regressor(local=local).fit(table, targets, sample_weight=np.random.default_rng(0).random(len(targets)))
    explained, predictions = model.explain(queries, neighbors=3), model.predict(queries)
    for found, prediction in zip(explained, predictions, strict=True):
        assert found.targets == targets[found.rows].tolist()
        assert found.weights.sum() + found.others_weight == pytest.approx(1)
        assert found.weights @ found.targets + found.others_part + sum(found.corrections.values()) == pytest.approx(
            prediction
        )
        assert sum(found.shares.values())[found.distances > 0] == pytest.approx(1)
    np.testing.assert_allclose(explained.to_frame().groupby("query").contribution.sum(), predictions, atol=1e-9)


@pytest.mark.parametrize("name", TABLES)
def test_the_parts_add_up_to_each_probability(name):
    table, targets, queries = TABLES[name]
    model = Classifier().fit(table, np.where(targets > np.median(targets), "high", "low"))
    explained = model.explain(queries)
    parts = explained.to_frame().pivot_table("contribution", "query", "target", "sum", 0)
    np.testing.assert_allclose(parts, model.predict_proba(queries), atol=1e-9)
    assert [found.prediction for found in explained] == model.predict(queries).tolist()


def test_the_correction_names_the_column_that_differs():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"size": rng.uniform(0, 10, 60), "other": rng.uniform(0, 10, 60)})
    model = Regressor(k=3, weights="uniform").fit(table, 100 * table["size"])
    found = model.explain(pd.DataFrame({"size": [5.0], "other": [5.0]}))[0]
    assert found.corrections["size"] == pytest.approx(100 * (5 - np.mean(found.neighbors["size"])), rel=0.05)


@pytest.mark.parametrize(("metric", "shares"), [("euclidean", 9 / 25), ("manhattan", 3 / 7), ("chebyshev", 0)])
def test_each_columns_share_of_the_distance(metric, shares):
    model = Regressor(k=1, **TEXTBOOK | {"metric": metric}).fit([[3, 4], [50, 50]], [1, 2])
    assert model.explain([[0, 0]])[0].shares[0] == pytest.approx([shares])


def test_neighbours_come_back_in_their_own_units_even_after_the_table_changes():
    table, prices = houses(100)
    table["name"], table.loc[7, "rooms"] = [f"house {number}" for number in range(100)], np.nan
    found = Regressor(k=1).fit(table, prices).explain(table[7:8])[0]
    assert {name: cells[0] for name, cells in found.neighbors.items()} == table.loc[7].to_dict() | {"rooms": None}
    assert [type(found.neighbors[name][0]) for name in ("garden", "sold")] == [bool, datetime]

    rows = np.array([[1.0], [5.0]])
    model = Regressor(k=1).fit(rows, [1, 2])
    rows[:] = 0
    assert model.explain([[4]])[0].neighbors == {0: [5]}


def test_a_crowd_of_copies_is_counted_but_not_listed():
    found = Regressor(k=2, weights="uniform").fit(np.zeros((100_000, 1)), np.arange(100_000)).explain([[0]])[0]
    assert (len(found.rows), found.others, found.others_weight) == (5, 99_995, pytest.approx(0.99995))


def test_cells_stay_text_in_a_terminal_and_in_a_notebook():
    table = pd.DataFrame({"<i>\x1b[2J": ["<script>", "\x1b]0;\x07"], "weight": [1, 2]})
    explained = Classifier(k=2).fit(table, ["<img>", "b\n"]).explain(table)
    assert "<script>" in str(explained)
    assert not set(str(explained)) & set("\x1b\x07")
    assert not any(tag in explained._repr_html_() for tag in ("<script", "<i>", "<img"))
    assert "&lt;script&gt;" in explained._repr_html_()
    assert explained[0].to_frame("polars")["weight (column)"].to_list()[0] == 1
