import numpy as np
import pytest
from tables import houses

from voisin import diagnose
from voisin.selection.geometry import contrast_and_dimension


@pytest.mark.parametrize(
    ("columns", "ratio", "tolerance"),
    [(1, 0.0014, 0.0016), (2, 0.0223, 0.0138), (10, 0.2931, 0.0461), (100, 0.7132, 0.0241), (500, 0.8615, 0.0119)],
)
def test_the_curse_of_dimensionality_among_500_points_of_a_cube(columns, ratio, tolerance):
    contrast, _ = contrast_and_dimension(np.random.default_rng(0).random((501, columns)), seed=0)
    assert contrast == pytest.approx(ratio, abs=tolerance)


def test_the_intrinsic_dimension_sees_through_a_rotation_and_through_copies():
    rng = np.random.default_rng(0)
    rows = rng.random((1000, 3)) @ rng.normal(size=(3, 40))
    assert contrast_and_dimension(rows.repeat(3, axis=0), seed=0)[1] == pytest.approx(3, abs=0.4)


def test_a_table_that_suits_neighbours():
    table, prices = houses(600)
    found = diagnose(table.assign(line=np.arange(600)), prices)
    assert found.error < found.linear_error < found.constant_error == pytest.approx(prices.std(), rel=0.02)
    assert (found.task, found.useless, found.ignored) == ("regression", ["sold", "noise"], {"line": "an identifier"})
    assert list(found.dominating) == ["area"]
    assert str(found).startswith("- Nearest neighbours work on this table, better than a linear model.")


def test_shuffled_targets_are_at_chance_even_when_records_repeat():
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(400, 30)), rng.permutation(400) % 2
    found = diagnose(rows.repeat(2, axis=0), labels.repeat(2))
    assert (found.error, found.linear_error) == pytest.approx((0.5, 0.5), abs=0.07)
    assert (found.duplicates, found.conflicts) == (800, 0)
    assert "no better than a constant" in found.findings[0]
    assert "no row is really near" in " ".join(found.findings)


def test_conflicts_and_imbalance_are_counted():
    rows, labels = [[0]] * 3 + [[1]] * 2 + [[x] for x in range(2, 17)], ["\x1b[2J"] + ["b"] * 19
    found = diagnose(rows, labels)
    assert (found.duplicates, found.conflicts, found.class_shares["b"]) == (5, 3, 0.95)
    assert "Only 5.0% of rows" in str(found)
    assert "\x1b" not in str(found)


def test_the_row_numbers_of_a_sorted_table_do_not_flatter_the_held_out_error():
    table = houses(200)[0][["noise"]].assign(line=range(200))
    found = diagnose(table, np.arange(200) < 100)
    assert found.ignored == {"line": "an identifier"}
    assert min(found.error, found.linear_error) > 0.35


def test_numpys_variable_width_strings_are_labels():
    labels = np.array(["a", "b"] * 10, np.dtypes.StringDType())
    assert diagnose(np.arange(20)[:, None], labels).class_shares == {"a": 0.5, "b": 0.5}
