"""The two expression methods, by their papers' split and with people held out."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedShuffleSplit

from facelatch.errors import FacelatchError
from facelatch.frame import Array
from facelatch.terminal import progress
from facelatch_tools.lab.methods import gabor_svm
from facelatch_tools.lab.methods.knn_forest import KnnForest
from facelatch_tools.lab.tables import Row
from facelatch_tools.lab.training.expression_photos import ExpressionPhotos

_TRAINING_SHARE = 160 / 213  # Feng and Lai's
_SPLITS = 5
_MAX_FOLDS = 10


def expressions(photos: ExpressionPhotos, *, grid: bool) -> Iterator[Row]:
    """Everything that learns, selection included, sees only a fold's training photos."""
    classes, folds = photos.classes, min(_MAX_FOLDS, len(set(photos.people)))
    if folds < 3:
        raise FacelatchError("People cannot be held out of so few. Give photos of three or more.")
    gabor = gabor_svm.features(photos.faces)

    def answers(train: Array, test: Array) -> Iterator[tuple[str, Array]]:
        known, shapes = classes[train], photos.shapes
        yield "gabor-svm", gabor_svm.gabor_svm().fit(gabor[train], known).predict(gabor[test])
        yield "knn-forest", KnnForest().fit(shapes[train], known).predict(shapes[test])
        if grid:
            inverse = KnnForest("distance").fit(shapes[train], known)
            yield "knn-forest, inverse-distance weights", inverse.predict(shapes[test])
            yield from gabor_svm.grid(gabor[train], known, gabor[test])

    same_people = StratifiedShuffleSplit(_SPLITS, train_size=_TRAINING_SHARE, random_state=0)
    protocols = {
        "accuracy": GroupKFold(folds).split(gabor, classes, photos.people),
        "papers_split": same_people.split(gabor, classes),
    }
    right: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for protocol, splits in protocols.items():
        for train, test in progress(list(splits), "Training"):
            if len(set(classes[train])) < 2:
                raise FacelatchError("One person made nearly all the expressions. Add others'.")
            for method, said in answers(train, test):
                right[method][protocol] += (said == classes[test]).tolist()
    for method, outcomes in right.items():
        yield {"method": method, **{name: float(np.mean(each)) for name, each in outcomes.items()}}
