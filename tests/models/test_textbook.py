"""Worked examples with known answers.

The athletes, customers and whiskies are from Kelleher, Mac Namee and D'Arcy, Fundamentals of Machine Learning
for Predictive Data Analytics, chapter 5. The emails are made up.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from voisin import Classifier, Regressor
from voisin.table import Encoder, read_table

BOOK = json.loads(Path(__file__).with_name("textbook.json").read_text(encoding="utf-8"))
WEIGHTS = {
    "uniform": {"weights": "uniform"},
    "1/d": {"weights": "inverse"},
    "1/d^2": {"weights": "inverse_square"},
    "1/(1+d)": {"weights": "inverse_one_plus"},
    "exp(-d^2)": {"weights": "gaussian", "bandwidth": 0.5**0.5},
}


def examples(op):
    return pytest.mark.parametrize(
        "case", [pytest.param(case, id=case["name"]) for case in BOOK["cases"] if case["op"] == op]
    )


def fitted(model, args, k, without=()):
    data = BOOK["datasets"][args["data"]]
    return model(
        k=k,
        metric={1: "manhattan", 2: "euclidean"}[args.get("p", 2)],
        scale=args.get("scale"),
        feature_weights=None,
        distance_ties="first",
        **WEIGHTS[args.get("weight", "uniform")],
    ).fit(*(np.delete(data[part], list(without), axis=0) for part in ("X", "y")))


@examples("classify")
def test_the_verdict_and_the_shares_of_the_vote(case):
    args, expected = case["args"], case["expected"]
    model = fitted(Classifier, args, args["k"], args.get("skip", ()))
    assert model.predict([args["query"]]).tolist() == [expected["label"]]
    if "scores" in expected:
        scores = np.array([expected["scores"][label] for label in model.classes_])
        shares = pytest.approx(scores / scores.sum(), abs=case.get("tolerance", 1e-9))
        assert model.predict_proba([args["query"]])[0] == shares


@examples("regress")
def test_the_average(case):
    args = case["args"]
    prediction = fitted(Regressor, args, args["k"]).predict([args["query"]])
    assert prediction == pytest.approx([case["expected"]], abs=case["tolerance"])


@examples("rescale")
def test_a_query_is_scaled_by_the_training_ranges(case):
    args = case["args"]
    encoder = Encoder(read_table(BOOK["datasets"][args["data"]]["X"]), args["scale"], None)
    assert encoder.encode(read_table([args["query"]]))[0] == pytest.approx(case["expected"], abs=case["tolerance"])


@examples("errors")
def test_the_rows_that_are_misclassified(case):
    args, expected = case["args"], case["expected"]
    data, folds = BOOK["datasets"][args["data"]], args["folds"]

    def wrong(k):
        for row, (query, label) in enumerate(zip(data["X"], data["y"], strict=True)):
            held_out = range(row % folds, len(data["X"]), folds) if folds else ()
            if fitted(Classifier, args, k, held_out).predict([query])[0] != label:
                yield data["ids"][row]

    ids = [list(wrong(k)) for k in args["ks"]]
    assert [len(found) for found in ids] == expected["counts"]
    if "ids" in expected:
        assert ids == expected["ids"]
