"""What each encoded feature is, in the user's words."""

import numpy as np

from gcn_lightning.graph.record import Encoding, Graph
from gcn_lightning.graph.structure import PROFILE_NAMES


def feature_names(graph: Graph, features: np.ndarray, own: np.ndarray) -> list[str]:
    """`own` is one node's value of each, which for a number tells whether it is high or low."""
    blocks = _blocks(graph.encoding)
    ends = np.cumsum([block["width"] for block in blocks])
    places = ends.searchsorted(features, "right")
    return [
        _name(graph, blocks[place], int(feature - ends[place] + blocks[place]["width"]), value)
        for place, feature, value in zip(places, features, own, strict=True)
    ]


def _blocks(encoding: Encoding) -> list[Encoding]:
    """In the order of the features, each with a `kind` and a `width`."""
    blocks = list(encoding.get("columns", ()))
    if "matrix" in encoding:
        blocks.append({"kind": "matrix", "width": encoding["matrix"]["width"]})
    if structure := encoding.get("structure"):
        names = PROFILE_NAMES[-len(structure["profile"]) :]
        blocks += [{"kind": "numeric", "name": name, "width": 1} for name in names]
        keys = structure["landmarks"]
        blocks.append({"kind": "landmarks", "keys": keys, "width": len(keys)})
    return blocks


def _name(graph: Graph, block: Encoding, index: int, value: float) -> str:
    kind, name = block["kind"], block.get("name")
    if kind == "matrix":
        return f"feature {index}"
    if kind == "landmarks":
        return f"a link to {graph.ids[graph.find(np.array([block['keys'][index]]))[0]]}"
    if kind == "vector":
        return f"{name}[{index}]"
    if "terms" in block:
        return f"{name} {'=' if kind == 'categorical' else 'has'} {block['terms'][index]}"
    if index:
        return f"{name} is empty"
    if kind == "boolean":
        return f"{name} is true"
    sides = ("early", "late") if kind == "date" else ("low", "high")
    return f"{name} ({sides[int(value > 0)]} here)" if value else str(name)
