"""The methods that a user can ask for, each of which builds one structure."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from voisin._core.checks import choose, whole_number
from voisin._core.points import Points
from voisin._core.sparse import SparseMatrix, is_sparse
from voisin._structures import Structure, cuda, inverted, kdtree, scan, table
from voisin.metrics import Metric
from voisin.metrics.base import Tabulated


class Method(ABC):
    """A way to search."""

    name: ClassVar[str]

    @abstractmethod
    def build(self, points: Points | SparseMatrix, metric: Metric, threads: int) -> Structure: ...

    def build_on_gpu(self, points: Points, metric: Metric, threads: int, device: str) -> Structure:
        raise ValueError(f"method={self.name!r} does not run on device={device!r}: use method='scan'.")


@dataclass(frozen=True)
class Scan(Method):
    """Compare each query with every row. Best for wide rows, and works with every metric.

    Parameters
    ----------
    device_memory : int, optional
        On a GPU, the bytes that rows may take there; by default, three quarters of what is free. The other
        rows are streamed.
    """

    name = "scan"
    device_memory: int | None = None

    def __post_init__(self) -> None:
        if self.device_memory is not None:
            whole_number("device_memory", self.device_memory)

    def build(self, points: Points | SparseMatrix, metric: Metric, threads: int) -> Structure:
        if is_sparse(points):
            return inverted.Inverted(points, metric)
        if isinstance(metric, Tabulated):
            return table.Table(points, metric)
        return scan.Scan(points, metric, threads, scan.find_clusters(points, metric))

    def build_on_gpu(self, points: Points, metric: Metric, threads: int, device: str) -> Structure:
        if is_sparse(points):
            raise ValueError(f"device={device!r} cannot search sparse rows.")
        if not metric.key_form or (metric.stretches(points.values.shape[1]) != 1).any():
            raise ValueError(
                f"device={device!r} searches by 'euclidean', 'cosine' or 'inner_product', "
                f"without weights, not by {metric}."
            )
        return cuda.build(points, metric, threads, device, self.device_memory)


@dataclass(frozen=True)
class KDTree(Method):
    """Split space into boxes, and skip those that are too far. Best for rows that vary in few directions.

    Parameters
    ----------
    leaf_size : int
        A box with more rows than this is split.
    """

    name = "kdtree"
    leaf_size: int = kdtree.DEFAULT_LEAF_SIZE

    def __post_init__(self) -> None:
        whole_number("leaf_size", self.leaf_size)

    def build(self, points: Points | SparseMatrix, metric: Metric, threads: int) -> Structure:
        if is_sparse(points):
            raise ValueError("A k-d tree cannot search sparse rows: use method='scan'.")
        if not metric.per_axis:
            raise ValueError(f"A k-d tree cannot search by {metric}, which boxes do not bound: use method='scan'.")
        return kdtree.KDTree(points, metric, threads, min(int(self.leaf_size), len(points.values)))


_BY_NAME: dict[str, Method | None] = {"auto": None} | {method.name: method() for method in (Scan, KDTree)}


def resolve(method: str | Method) -> Method | None:
    """The method with this name, or the method itself. None leaves the choice to the planner."""
    return method if isinstance(method, Method) else choose("method", method, _BY_NAME)
