"""Feng and Lai's expressions from landmarks: k-NN for weak ones, and a forest for the rest."""

from collections.abc import Callable

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier

from facelatch.frame import Array

NEIGHBOURS = 6
WIDTH = 0.5
_WEAKEST_SHARE = 0.25


def gaussian(distances: Array) -> Array:
    """Measured from the nearest, which changes no vote and keeps far ones from all being 0."""
    squares = distances**2
    weights: Array = np.exp((squares.min(axis=1, keepdims=True) - squares) / (2 * WIDTH**2))
    return weights


class KnnForest:
    def __init__(self, weights: Callable[[Array], Array] | str = gaussian) -> None:
        self._knn = KNeighborsClassifier(NEIGHBOURS, weights=weights)
        self.forest = RandomForestClassifier(criterion="gini", random_state=0)

    def fit(self, shapes: Array, classes: Array) -> "KnnForest":
        """The weakest are those nearest the mean of all, and each class gives as many."""
        self.shapes, self.classes = shapes, classes
        groups = [shapes[classes == each] for each in np.unique(classes)]
        count, mean = max(1, round(min(map(len, groups)) * _WEAKEST_SHARE)), shapes.mean(axis=0)
        weakest = np.vstack([g[np.argsort(_distances(g, mean))[:count]] for g in groups])
        self.calm = weakest.mean(axis=0)
        self.reach = float(np.median(_distances(weakest, self.calm)))
        self._knn.fit(shapes, classes)
        self.forest.fit(shapes, classes)
        return self

    def predict(self, shapes: Array) -> Array:
        weak = _distances(shapes, self.calm) <= self.reach
        classes: Array = np.where(weak, self._knn.predict(shapes), self.forest.predict(shapes))
        return classes


def _distances(shapes: Array, shape: Array) -> Array:
    distances: Array = np.linalg.norm(shapes - shape, axis=1)
    return distances
