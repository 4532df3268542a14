"""Trains a site's own expression classifier, and writes it as the ONNX model that a door runs."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from facelatch.errors import FacelatchError
from facelatch.frame import Array
from facelatch.vision.mouth import CLASSES, FACE_PX
from facelatch_tools.methods import gabor_svm
from facelatch_tools.methods.knn_forest import NEIGHBOURS, WIDTH, KnnForest
from facelatch_tools.packs.onnx_graph import Graph
from facelatch_tools.training.expression_photos import ExpressionPhotos

_INPUTS = {"face": [1, 1, FACE_PX, FACE_PX], "shape": [1, 102]}
# The names that a folder may have, for each of the door's classes but the last.
_NAMES = (
    ("neutral", "normal"),
    ("smile", "happy", "happiness"),
    ("open_mouth", "open mouth", "open-mouth", "surprise", "surprised"),
)


def door_classes(photos: ExpressionPhotos) -> Array:
    """Each photo's place among the door's classes."""
    numbers = {name: number for number, names in enumerate(_NAMES) for name in names}
    classes = np.array([numbers.get(name, len(_NAMES)) for name in photos.classes])
    if missing := [names[0] for number, names in enumerate(_NAMES) if number not in classes]:
        raise FacelatchError(f"There are no photos for {missing[0]}. Add a folder of that name.")
    return classes


def _gabor_svm(photos: ExpressionPhotos, classes: Array) -> bytes:
    """The scaling, the PCA and the SVMs are all linear, so they fold into one layer."""
    scaler, pca, svms = gabor_svm.gabor_svm().fit(gabor_svm.features(photos.faces), classes)
    weights, bias = np.zeros((len(CLASSES), len(scaler.mean_))), np.full(len(CLASSES), -1e9)
    for number, svm in zip(svms.classes_, svms.estimators_, strict=True):
        along = svm.coef_[0] @ pca.components_
        weights[number] = along / scaler.scale_
        bias[number] = svm.intercept_[0] - along @ pca.mean_ - weights[number] @ scaler.mean_
    graph, masks, pool = Graph(), gabor_svm.MASKS[:, np.newaxis], [gabor_svm.POOL_PX] * 2
    pads = [masks.shape[-1] // 2] * 4
    parts = (graph.apply("Conv", "face", part, pads=pads) for part in (masks.real, masks.imag))
    flow = graph.apply("Add", *(graph.apply("Mul", part, part) for part in parts))
    flow = graph.apply("AveragePool", graph.apply("Sqrt", flow), kernel_shape=pool, strides=pool)
    return graph.encode(_INPUTS, graph.apply("Gemm", graph.apply("Flatten", flow), weights.T, bias))


def _knn_forest(photos: ExpressionPhotos, classes: Array) -> bytes:
    model, graph = KnnForest().fit(photos.shapes, classes), Graph()

    def squares_from(shapes: Array) -> str:
        apart = graph.apply("Sub", "shape", shapes)
        return graph.apply("ReduceSumSquare", apart, axes=[1], keepdims=0)

    # In an order of their own, which says nothing of whose they are.
    order = np.argsort(photos.shapes[:, 0])
    squares = squares_from(photos.shapes[order])
    squares, nearest = graph.apply_for_two("TopK", squares, [NEIGHBOURS], largest=0)
    weights = graph.apply("Softmax", graph.apply("Div", squares, -2 * WIDTH**2))
    ballots = graph.apply("Gather", np.eye(len(CLASSES))[classes[order]], nearest)
    weak = graph.apply("LessOrEqual", squares_from(model.calm[np.newaxis]), model.reach**2)
    trees = graph.apply(
        "TreeEnsembleRegressor", "shape", domain="ai.onnx.ml", **_trees(model.forest)
    )
    votes = graph.apply("MatMul", weights, ballots)
    return graph.encode(_INPUTS, graph.apply("Where", weak, votes, trees))


def _trees(forest: Any) -> dict[str, object]:
    """A forest as ONNX lists one: a column for each field of its nodes, and of its leaves."""
    columns: dict[str, list[object]] = defaultdict(list)
    for tree_id, tree in enumerate(estimator.tree_ for estimator in forest.estimators_):
        for node in range(tree.node_count):
            leaf = tree.children_left[node] < 0
            fields = {
                "treeids": tree_id,
                "nodeids": node,
                "modes": "LEAF" if leaf else "BRANCH_LEQ",
                "featureids": max(0, int(tree.feature[node])),
                "values": float(tree.threshold[node]),
                "truenodeids": max(0, int(tree.children_left[node])),
                "falsenodeids": max(0, int(tree.children_right[node])),
            }
            for field, value in fields.items():
                columns[f"nodes_{field}"].append(value)
            shares = zip(forest.classes_.tolist(), tree.value[node, 0].tolist(), strict=True)
            for target, share in shares if leaf else ():
                fields = {"treeids": tree_id, "nodeids": node, "ids": target, "weights": share}
                for field, value in fields.items():
                    columns[f"target_{field}"].append(value)
    return {**columns, "n_targets": len(CLASSES), "aggregate_function": "AVERAGE"}


TRAINERS: dict[str, Callable[[ExpressionPhotos, Array], bytes]] = {
    "gabor-svm": _gabor_svm,
    "knn-forest": _knn_forest,
}
