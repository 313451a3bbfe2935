"""`diagnose`: whether nearest neighbours will work on a table, and why not."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from textwrap import fill
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.preprocessing import StandardScaler

from voisin._core.arrays import Array, Ints
from voisin._core.copies import fingerprints
from voisin.learning.relevance import BEYOND_CHANCE, column_gains
from voisin.models.display import format_cell, printable
from voisin.models.examples import Examples
from voisin.models.explanation import Name
from voisin.models.predictor import Predictor
from voisin.models.settings import Settings
from voisin.models.targets import read_examples
from voisin.selection.geometry import contrast_and_dimension
from voisin.table import Encoder, Kind, Kinds, Table, present, read_table

# Folds are held out until this many rows have been, which measures an error to about a point.
_FOLDS = 5
_HELD_OUT_ROWS = 3000

# The linear baseline has converged on far fewer numbers than this.
_LINEAR_CELLS = 2_000_000

# A column that tells nothing by itself is shuffled, to see whether the model misses it. In a wider table than this,
# only columns with less than an equal share of the distance are in doubt, and only the heaviest of them are shuffled.
_SUSPECTS = 16

# Findings are reported from these levels on.
_LOW_CONTRAST = 0.5
_DOMINANT_SHARE = 0.75
_IMBALANCE = 3.0
_CLEAR_ERRORS = 2.0  # standard errors, between two models' errors

_LISTED = 8


@dataclass(frozen=True, repr=False, eq=False)
class Diagnosis:
    """What `diagnose` found. Printing it gives the `findings`.

    Attributes
    ----------
    task : {"classification", "regression"}
    error, constant_error, linear_error : float
        On held-out rows, of the default model, of the commonest label or the mean, and of logistic or ridge
        regression: the share of wrong labels, or the root mean squared error.
    contrast : float
        The nearest row's distance over the farthest's, with all columns scaled alike. Near 1, no row is near.
    intrinsic_dimension : float
        The number of directions that the rows vary in, locally.
    dominating : dict
        A column that would decide the distance if numbers were not scaled, with its share of their variance.
    useless : list
        Columns that the learnt metric drops, or that tell nothing by themselves and are not missed when shuffled.
    ignored : dict
        Columns that the models leave out, each with the reason.
    duplicates, conflicts : int
        The rows that equal another in every column used, and those of them whose copies differ in target.
    class_shares : dict
        Empty for a regression.
    findings : list of str
        All this in words, the verdict first.
    """

    task: str
    error: float
    constant_error: float
    linear_error: float
    contrast: float
    intrinsic_dimension: float
    dominating: dict[Name, float]
    useless: list[Name]
    ignored: dict[Name, str]
    duplicates: int
    conflicts: int
    class_shares: dict[Any, float]
    findings: list[str]

    def __repr__(self) -> str:
        return "\n".join(
            fill(printable(text), 100, initial_indent="- ", subsequent_indent="  ") for text in self.findings
        )


def diagnose(table: Any, y: Any, *, task: str = "auto", kinds: Kinds = None, seed: int = 0) -> Diagnosis:
    """Say whether nearest neighbours will predict `y` from `table`, and what stands in their way.

    Parameters
    ----------
    table, y, kinds, seed
        As for `Classifier`.
    task : {"auto", "classification", "regression"}
        "auto" takes text, and up to 20 whole numbers that repeat, for classes.

    Examples
    --------
    >>> import numpy as np
    >>> from voisin import diagnose
    >>> rows = np.random.default_rng(0).normal(size=(500, 4)) * [1, 1, 1, 1000]
    >>> found = diagnose(rows, rows[:, 0] * rows[:, 1] > 0)
    >>> found.useless, list(found.dominating), found.error < 0.1 < 0.4 < found.linear_error
    ([2, 3], [3], True)
    """
    examples, labels = read_examples(read_table(table, kinds), y, task)
    if len(examples) < 2 * _FOLDS:
        raise ValueError(f"a diagnosis needs at least {2 * _FOLDS} rows, but the table has {len(examples)}")
    settings = Settings(seed=seed)
    model = Predictor.fit(settings.prepare(examples), settings)
    used = examples.table.columns(model.encoder.layout.used)
    points = model.encoder.encode(used)
    prints = fingerprints(points)

    weights = model.importances()
    uninformative = (weights == 0) | (column_gains(used, examples.targets)[1] < BEYOND_CHANCE)
    idle = np.flatnonzero(uninformative & ((weights < 1 / len(weights)) | (len(weights) <= _SUSPECTS)))
    suspects = idle[np.argsort(-weights[idle])[:_SUSPECTS]]
    losses, shuffled = np.split(_held_out_losses(examples, settings, np.take(model.encoder.layout.used, suspects)), [3])
    useless = np.setdiff1d(idle, suspects[[_beats(losses[0], without) for without in shuffled]])

    error, constant_error, linear_error = (losses.mean(axis=1) ** (0.5 if labels is None else 1)).tolist()
    contrast, dimension = contrast_and_dimension(points, seed)
    shares = np.zeros(0) if labels is None else np.bincount(examples.targets) / len(examples)
    duplicates, conflicts = _copies(prints, examples.targets)
    found = Diagnosis(
        task="regression" if labels is None else "classification",
        error=error,
        constant_error=constant_error,
        linear_error=linear_error,
        contrast=contrast,
        intrinsic_dimension=dimension,
        dominating=_dominating(used),
        useless=[used.name(j) for j in useless.tolist()],
        ignored=model.encoder.ignored,
        duplicates=duplicates,
        conflicts=conflicts,
        class_shares={} if labels is None else dict(zip(labels.tolist(), shares.tolist(), strict=True)),
        findings=[],
    )
    return replace(found, findings=[_verdict(*losses), *_findings(found, len(used.kinds))])


def _held_out_losses(examples: Examples, settings: Settings, suspects: Ints) -> Array:
    """The loss of each held-out row: under the default model, a constant, and a linear model; and then under the
    default model with each of the `suspects` among the columns shuffled.

    Records entered twice are taken once, or a model would be credited with remembering them.
    """
    distinct = settings.prepare(examples)
    examples = replace(distinct, masses=None, repeated=False) if len(distinct) >= 2 * _FOLDS else examples
    order, losses = np.random.default_rng(settings.seed).permutation(len(examples)), []
    # Of all the rows: the commonest label outside a fold tends to be the rarer one inside it.
    constant = np.bincount(examples.targets).argmax() if examples.classes else examples.targets.mean()
    for fold in np.array_split(order, _FOLDS)[: -(-_HELD_OUT_ROWS * _FOLDS // len(order))]:
        train, test = examples.rows(order[~np.isin(order, fold[:_HELD_OUT_ROWS])]), examples.rows(fold[:_HELD_OUT_ROWS])
        model = Predictor.fit(settings.prepare(train), settings)
        used = model.encoder.layout.used
        guesses = [model.predict(test.table.columns(used)), np.full(len(test), constant)]
        guesses.append(_linear(train, test.table.columns(used), model.encoder))
        for j in suspects:
            values = test.table.values.copy()
            values[:, j] = np.roll(values[:, j], 1)
            guesses.append(model.predict(replace(test.table, values=values).columns(used)))
        losses.append(guesses != test.targets if examples.classes else (guesses - test.targets) ** 2)
    return np.hstack(losses).astype(np.float64)


def _beats(first: Array, second: Array) -> bool:
    gains = second - first
    return bool(gains.mean() > _CLEAR_ERRORS * gains.std() / np.sqrt(len(gains)))


def _linear(train: Examples, queries: Table, encoder: Encoder) -> Array:
    train = train.rows(np.arange(min(len(train), max(_HELD_OUT_ROWS, _LINEAR_CELLS // len(encoder.axis_sources)))))
    if not np.ptp(train.targets):
        return np.full(len(queries), train.targets[0])
    scaler = StandardScaler()
    points = scaler.fit_transform(encoder.encode(train.table.columns(encoder.layout.used)))
    model = LogisticRegression(max_iter=300) if train.classes else RidgeCV(np.logspace(-3, 4, 8))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # it is only a baseline, and the user cannot tune it
        return np.asarray(model.fit(points, train.targets).predict(scaler.transform(encoder.encode(queries))))


def _dominating(table: Table) -> dict[Name, float]:
    numeric = [j for j, kind in enumerate(table.kinds) if kind is Kind.NUMBER]
    variances = np.array([np.var(present(table.values[:, j])) for j in numeric])
    if len(numeric) < 2 or not variances.max() > _DOMINANT_SHARE * variances.sum():
        return {}
    return {table.name(numeric[variances.argmax()]): float(variances.max() / variances.sum())}


def _copies(prints: Array, targets: Array) -> tuple[int, int]:
    _, first, site, sizes = np.unique(prints, return_index=True, return_inverse=True, return_counts=True)
    disputed: Ints = np.unique(site[targets != targets[first][site]])
    return int(sizes[sizes > 1].sum()), int(sizes[disputed].sum())


def _verdict(own: Array, constant: Array, linear: Array) -> str:
    if _beats(linear, own) and _beats(linear, constant):
        return "A linear model predicts this table better than nearest neighbours do."
    if not _beats(own, constant):
        return "Nearest neighbours do no better than a constant on this table."
    comparison = "better than" if _beats(own, linear) else "about as well as"
    return f"Nearest neighbours work on this table, {comparison} a linear model."


def _findings(found: Diagnosis, columns: int) -> Iterator[str]:
    errors = found.error, found.constant_error, found.linear_error
    own, constant, linear = (f"{error:.1%}" if found.class_shares else format_cell(error) for error in errors)
    measure = "share of wrong labels" if found.class_shares else "root mean squared error"
    yield f"Their held-out {measure} is {own}, beside {constant} for a constant and {linear} for a linear model."
    if found.contrast == found.contrast:
        yield (
            f"The {columns} columns vary in about {found.intrinsic_dimension:.0f} directions, and the nearest row is "
            f"{found.contrast:.0%} as far as the farthest."
        ) + " So no row is really near, unless a few columns are singled out." * (found.contrast > _LOW_CONTRAST)
    for name, share in found.dominating.items():
        yield f"Unscaled, {_listed([name])} would decide the distance: it has {share:.0%} of the variance."
    if found.useless:
        yield f"No use was found for {_listed(found.useless)}."
    for reason in dict.fromkeys(found.ignored.values()):
        yield f"Left out ({reason}): {_listed([name for name, why in found.ignored.items() if why == reason])}."
    if found.conflicts:
        yield f"{found.conflicts:,} rows equal another row that has a different target; no model gets them all right."
    elif found.duplicates:
        yield f"{found.duplicates:,} rows have an exact copy, which flatters any test that splits the rows at random."
    if found.class_shares and max(found.class_shares.values()) > _IMBALANCE * min(found.class_shares.values()):
        label, share = min(found.class_shares.items(), key=lambda pair: pair[1])
        yield f"Only {share:.1%} of rows are {_listed([label])}, which will seldom win; try class_weight='balanced'."


def _listed(names: list[Any]) -> str:
    rest = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return ", ".join(repr(format_cell(name)) if isinstance(name, str) else str(name) for name in names[:_LISTED]) + rest
