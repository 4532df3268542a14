"""Güneş's expressions: Gabor magnitudes, fewer of them, and a classifier."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, get_args

import numpy as np
from sklearn.decomposition import PCA
from sklearn.ensemble import AdaBoostClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from facelatch.frame import Array
from facelatch.vision.mouth import FACE_PX
from facelatch_tools.lab.methods.gabor import Gabor, bank
from facelatch_tools.lab.methods.selection import RANKERS, Scheme, ranked

MASKS = bank(3, 4, 25, sigma=np.pi)
POOL_PX = 2

CLASSIFIERS: dict[str, Callable[[], Any]] = {
    "knn": partial(KNeighborsClassifier, 3),
    "svm-one-against-one": partial(SVC, kernel="linear"),
    "svm-one-against-rest": lambda: OneVsRestClassifier(SVC(kernel="linear")),
    "svm-joint": partial(LinearSVC, multi_class="crammer_singer", tol=0.01, random_state=0),
    "adaboost": lambda: AdaBoostClassifier(
        DecisionTreeClassifier(max_depth=3, max_features="sqrt"), random_state=0
    ),
}


def features(faces: Array) -> Array:
    gabor, cells = Gabor(MASKS, FACE_PX), (FACE_PX // POOL_PX, POOL_PX)
    pooled = (gabor.magnitudes(face).reshape(-1, *cells, *cells).mean((2, 4)) for face in faces)
    return np.array([maps.ravel() for maps in pooled])


def gabor_svm() -> Any:
    """The method as it is used here: PCA, and a linear SVM for each class against the rest."""
    return make_pipeline(StandardScaler(), PCA(0.99), CLASSIFIERS["svm-one-against-rest"]())


def grid(train: Array, classes: Array, test: Array) -> Iterator[tuple[str, Array]]:
    """Every reducer with every classifier, and what it says of `test`, which none learns from."""
    scale = StandardScaler().fit(train).transform
    for reducer, (fewer, fewer_test) in _reduced(scale(train), classes, scale(test)):
        for name, classifier in CLASSIFIERS.items():
            yield f"{reducer} + {name}", classifier().fit(fewer, classes).predict(fewer_test)


def _reduced(train: Array, classes: Array, test: Array) -> Iterator[tuple[str, list[Array]]]:
    pca = PCA(0.99).fit(train)
    yield "pca", [pca.transform(train), pca.transform(test)]
    for name, ranker in RANKERS.items():
        for scheme in get_args(Scheme):
            ranking = ranked(train, classes, ranker, scheme)
            for percent in 1, 3:
                kept = ranking[: len(ranking) * percent // 100]
                yield f"{name} {scheme} {percent}%", [train[:, kept], test[:, kept]]
