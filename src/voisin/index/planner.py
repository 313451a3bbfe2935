from dataclasses import dataclass

from voisin.index import methods


@dataclass(frozen=True)
class Plan:
    method: str
    reason: str


def choose_structure(points, metric, threads, seed):
    m = (
        methods.KDTree()
        if points.values.shape[1] < 10 and metric.per_axis and len(points.values) > 1024
        else methods.Scan()
    )
    return m.build(points, metric, threads), Plan(m.name, "")
