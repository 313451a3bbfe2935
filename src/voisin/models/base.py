"""What `Classifier` and `Regressor` share: scikit-learn's conventions around a `Predictor`."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from voisin._core.arrays import Array, Floats
from voisin._core.checks import whole_number
from voisin.models.conformal import Novelty
from voisin.models.examples import Examples
from voisin.models.explainer import Explainer
from voisin.models.explanation import Explanations
from voisin.models.predictor import Predictor
from voisin.models.settings import Settings
from voisin.table import Kinds, Table, read_like, read_table, warn_of

Part = TypeVar("Part")


class TableEstimator(BaseEstimator):  # type: ignore[misc]
    """An estimator that takes raw tables."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _store(self, arguments: dict[str, Any]) -> None:
        for name in arguments.keys() - {"self"}:
            setattr(self, name, arguments[name])

    def _note_columns(self, table: Table) -> None:
        self.kinds_ = {table.name(j): kind.value for j, kind in enumerate(table.kinds)}
        self.n_features_in_ = len(table.kinds)
        if table.names is not None:
            self.feature_names_in_ = np.array(table.names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_


class Model(TableEstimator):
    kinds: Kinds

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a pandas, polars or Arrow table, an array or a list of rows, and each row's target.

        `sample_weight` multiplies each row's vote. Rows of weight zero are left out.
        """
        table = read_table(X, self.kinds)
        if table.values is X or not table.values.flags.owndata:  # explanations must outlast changes to X
            table = replace(table, values=table.values.copy())
        examples, labels = self._examples(table, y, sample_weight)
        predictor = Predictor.fit(examples, self._settings())

        # Nothing below can fail, so a fit that fails leaves the model as it was.
        self._predictor, self._source, self._labels = predictor, table, labels
        self._parts: dict[object, Any] = {}
        self.k_, self.weights_, self.bandwidth_ = predictor.choice[:3]
        self.metric_, self.ignored_ = predictor.space.metric, predictor.encoder.ignored
        self._note_columns(table)
        return self

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the distance between training rows drawn at random."""
        check_is_fitted(self)
        importances = np.zeros(self.n_features_in_)
        importances[list(self._predictor.encoder.layout.used)] = self._part(Predictor.importances)
        return importances

    def explain(self, X: Any, neighbors: int = 5) -> Explanations:
        """The training rows behind each prediction, of which the `neighbors` heaviest are listed."""
        table, most = self._queries(X), whole_number("neighbors", neighbors)
        return self._part(Explainer, self._source, self._labels).explain(table, most)

    def novelty(self, X: Any) -> Floats:
        """How like the training rows each row is, as a p-value: of rows like them, 5% get 0.05 or less."""
        table = self._queries(X, watch=False)
        return self._calibrated(Novelty).p_values(table)

    def _examples(self, table: Table, y: Any, sample_weight: Any) -> tuple[Examples, Array | None]:
        """The rows with their targets and weights, and the labels of the classes if there are any."""
        raise NotImplementedError

    def _settings(self) -> Settings:
        return Settings(**{f.name: getattr(self, f.name) for f in fields(Settings) if hasattr(self, f.name)})

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_predictor")

    def _queries(self, rows: Any, watch: bool = True) -> Table:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        table = read_like(rows, self._predictor.encoder.layout, type(self).__name__)
        for surprise in self._predictor.familiar.surprises(table) if watch else ():
            warn_of(*surprise)
        return table

    def _part(self, build: Callable[..., Part], *arguments: Any) -> Part:
        """What `build` makes of the predictor, made on first use. Threads that race make equal ones."""
        if build not in self._parts:
            self._parts[build] = build(self._predictor, *arguments)
        part: Part = self._parts[build]
        return part

    def _calibrated(self, build: Callable[[Predictor], Part]) -> Part:
        if len(self._predictor.examples) < 2:
            raise ValueError("sets, intervals and novelty need at least 2 training rows, to leave one out")
        return self._part(build)
