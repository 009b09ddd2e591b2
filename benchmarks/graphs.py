"""Generated graphs, as arrays in PyG's layout."""

from typing import NamedTuple

import numpy as np


class Shape(NamedTuple):
    """`density` is the share of non-zero features. A larger `skew` gives larger hubs."""

    nodes: int
    edges: int
    features: int
    classes: int
    density: float = 1.0
    skew: float = 2.0
    train: float = 0.54
    val: float = 0.18


ARXIV = Shape(169_343, 1_166_243, 128, 40)


def generate(shape: Shape, seed: int = 0) -> dict[str, np.ndarray]:
    """Classes show in both features and edges. Node numbers say nothing of degree or class."""
    rng = np.random.default_rng(seed)
    count = shape.nodes
    y = np.arange(count) % shape.classes
    source = (count * rng.random(2 * shape.edges) ** shape.skew).astype(np.int64)
    target = rng.integers(0, count - shape.classes, len(source))
    alike = rng.random(len(source)) < 0.6
    target[alike] += (y[source] - y[target])[alike] % shape.classes
    pairs = (np.minimum(source, target) * count + np.maximum(source, target))[source != target]
    pairs.sort()
    pairs = rng.permutation(pairs[np.diff(pairs, prepend=-1) > 0])[: shape.edges]
    number = rng.permutation(count)
    y = y[number.argsort()]
    x = rng.standard_normal((count, shape.features), np.float32)
    x += 0.2 * rng.standard_normal((shape.classes, shape.features), np.float32)[y]
    if shape.density < 1:
        x = (x > np.quantile(x[:1000], 1 - shape.density)).astype(np.float32)
    draw = rng.random(count)
    return {
        "node_features": x,
        "node_labels": y,
        "edges": number[np.stack([pairs // count, pairs % count], 1)],
        "train_mask": draw < shape.train,
        "val_mask": (draw >= shape.train) & (draw < shape.train + shape.val),
        "test_mask": draw >= shape.train + shape.val,
    }
