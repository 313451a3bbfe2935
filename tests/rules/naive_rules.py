"""The rules once more, a row at a time in plain Python, as an oracle."""

import math
from collections import Counter

KERNELS = {
    "uniform": lambda d: 1,
    "inverse": lambda d: 1 / d,
    "inverse_square": lambda d: 1 / d**2,
    "inverse_one_plus": lambda d: 1 / (1 + d),
    "gaussian": lambda d: math.exp(-(d**2) / 8),
}
BANDWIDTH = 2


def settings(k, weights, ties):
    bandwidth = BANDWIDTH if weights == "gaussian" else "auto"
    plain = {"metric": "euclidean", "scale": None, "feature_weights": None}
    return {"k": k, "weights": weights, "bandwidth": bandwidth, "distance_ties": ties, **plain}


def ballots(rows, targets, query, k, weights, ties, without=None):
    """(rank, target, weight) for each voter."""
    squares = [sum((a - b) ** 2 for a, b in zip(row, query, strict=True)) for row in rows]
    ranked = sorted((math.sqrt(square), row) for row, square in enumerate(squares) if row != without)
    if ties == "first":
        voters = [(rank, d, row, 1) for rank, (d, row) in enumerate(ranked[:k])]
    else:
        reach = ranked[k - 1][0]
        portion = (k - sum(d < reach for d, _ in ranked)) / sum(d == reach for d, _ in ranked)
        voters = [(d, d, row, 1 if d < reach else portion) for d, row in ranked if d <= reach]
    if weights in ("inverse", "inverse_square") and ranked[0][0] == 0:
        return [(rank, targets[row], share) for rank, d, row, share in voters if d == 0]
    return [(rank, targets[row], share * KERNELS[weights](d)) for rank, d, row, share in voters]


def shares(ballots, classes):
    total = sum(weight for _, _, weight in ballots)
    return [sum(weight for _, target, weight in ballots if target == label) / total for label in classes]


def leaders(ballots, among=None):
    tally = Counter(dict.fromkeys(among or (), 0))
    for _, label, weight in ballots:
        if among is None or label in among:
            tally[label] += weight
    return {label for label in tally if math.isclose(tally[label], max(tally.values()), rel_tol=1e-12)}


def winner(ballots, vote_ties):
    leading = leaders(ballots)
    ranks = sorted({rank for rank, _, _ in ballots})
    while len(leading) > 1 and vote_ties == "nearest" and ranks:
        rank = ranks.pop(0)
        leading = leaders([ballot for ballot in ballots if ballot[0] == rank], among=leading)
    while len(leading) > 1 and vote_ties == "drop_farthest" and len(ranks) > 1:
        rank = ranks.pop()
        leading = leaders([ballot for ballot in ballots if ballot[0] < rank])
    return min(leading)


def mean(ballots):
    return sum(target * weight for _, target, weight in ballots) / sum(weight for _, _, weight in ballots)


def median(ballots):
    """The middle of the targets that minimise the weighted absolute error."""
    errors = {guess: sum(abs(target - guess) * weight for _, target, weight in ballots) for _, guess, _ in ballots}
    best = [guess for guess in errors if math.isclose(errors[guess], min(errors.values()), rel_tol=1e-12)]
    return (min(best) + max(best)) / 2
