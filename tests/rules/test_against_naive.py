"""Every rule against the naive one, on small grids where most distances and votes tie."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rules import naive_rules as naive

from voisin import Classifier, Index, Regressor
from voisin.rules import KERNELS, TIE_BREAKS, Electorate, Mean, Median, Vote, electorate

quick = settings(max_examples=120, deadline=None, derandomize=True, database=None)
weights = st.sampled_from(list(naive.KERNELS))
ties = st.sampled_from(["share", "first"])


@st.composite
def grids(draw):
    """Rows, targets, queries and k. Half the tables have no identical rows, and so are never merged."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    side, width = draw(st.integers(2, 4)), draw(st.integers(1, 3))
    rows = rng.integers(side, size=(draw(st.integers(2, 40)), width))
    if draw(st.booleans()):
        rows = rng.permutation(np.unique([*rows, [-1] * width], axis=0))
    queries = rng.integers(2 * side, size=(8, width)) / 2
    targets = rng.integers(4, size=len(rows))
    return rows.tolist(), targets.tolist(), queries.tolist(), draw(st.integers(1, len(rows)))


@quick
@given(grids(), weights, ties, st.sampled_from(["nearest", "smallest", "drop_farthest"]))
def test_votes(grid, weights, ties, vote_ties):
    rows, labels, queries, k = grid
    model = Classifier(**naive.settings(k, weights, ties), vote_ties=vote_ties).fit(rows, labels)
    ballots = [naive.ballots(rows, labels, query, k, weights, ties) for query in queries]
    expected = [naive.shares(cast, model.classes_) for cast in ballots]
    np.testing.assert_allclose(model.predict_proba(queries), expected, atol=1e-12)
    assert model.predict(queries).tolist() == [naive.winner(cast, vote_ties) for cast in ballots]


@quick
@given(grids(), ties, st.sampled_from(["nearest", "smallest", "drop_farthest"]), st.sampled_from([2, 4, 6]))
def test_tied_votes(grid, ties, vote_ties, k):
    rows, labels, queries, _ = grid
    k = min(k, len(rows))
    model = Classifier(**naive.settings(k, "uniform", ties), vote_ties=vote_ties).fit(rows, labels)
    expected = [naive.winner(naive.ballots(rows, labels, q, k, "uniform", ties), vote_ties) for q in queries]
    assert model.predict(queries).tolist() == expected


@quick
@given(grids(), weights, ties, st.sampled_from(["mean", "median"]))
def test_averages(grid, weights, ties, local):
    rows, targets, queries, k = grid
    model = Regressor(**naive.settings(k, weights, ties), local=local).fit(rows, targets)
    expected = [getattr(naive, local)(naive.ballots(rows, targets, q, k, weights, ties)) for q in queries]
    assert model.predict(queries) == pytest.approx(expected)


@quick
@given(grids(), st.sampled_from(list(KERNELS)), ties)
def test_a_row_that_is_left_out_has_no_say_though_its_copies_do(grid, weights, ties):
    rows, targets, _, most = grid
    most = min(most, len(rows) - 1)
    k = (most + 1) // 2  # tuning searches once, then cuts the voters down
    points, labels = np.array(rows, float), np.array(targets)
    found = Electorate(points, ties == "share", Index)
    vote = Vote(labels, found.sites, TIE_BREAKS["nearest"], seed=0)
    for block, voters in found.voters(points, most, left_out=np.arange(len(rows))):
        voters = voters.nearest(k).weighted(KERNELS[weights])
        ballots = [naive.ballots(rows, targets, rows[row], k, weights, ties, without=row) for row in block]
        expected = [naive.shares(cast, range(vote.width)) for cast in ballots]
        np.testing.assert_allclose(vote.probabilities(voters), expected, atol=1e-12)
        for rule, oracle in [(Mean, naive.mean), (Median, naive.median)]:
            averages = rule(labels.astype(float), found.sites).predict(voters)
            assert averages == pytest.approx([oracle(cast) for cast in ballots])


def test_answers_do_not_depend_on_the_size_of_a_block(monkeypatch):
    rng = np.random.default_rng(0)
    rows, queries = rng.integers(4, size=(2, 300, 4))
    model = Classifier(**naive.settings(4, "uniform", "share"), vote_ties="random").fit(rows, rng.integers(3, size=300))
    labels, shares = model.predict(queries), model.predict_proba(queries)
    monkeypatch.setattr(electorate, "_BLOCK_CELLS", 40)
    np.testing.assert_array_equal(model.predict(queries), labels)
    np.testing.assert_allclose(model.predict_proba(queries), shares)
