"""Where a graph comes from, and choosing its reader."""

from dataclasses import dataclass, replace

from gcn_lightning.errors import InputError, require
from gcn_lightning.graph.record import Graph
from gcn_lightning.graph.scaling import Scaling, apply_scaling, best_layout, fit_scaling
from gcn_lightning.graph.schema import Schema
from gcn_lightning.readers.planetoid import FOLDERS, read_planetoid
from gcn_lightning.readers.shipped import SHIPPED_CORA, read_shipped_cora

BUILT_IN = (*FOLDERS, SHIPPED_CORA)


@dataclass(frozen=True)
class Source:
    """The graph to read.

    Args:
        dataset: `cora`, `citeseer`, `pubmed` or `cora-linqs`.
        feature_scaling: `row` makes each node's features sum to one, as the papers do for word
            counts. `column` standardises each feature. `auto` does that unless all lie from 0 to 1.
    """

    dataset: str = "cora"
    feature_scaling: Scaling = "auto"


def read_graph(source: Source, schema: Schema | None = None) -> Graph:
    """The graph, with the features and class order of a trained model if its `schema` is given."""
    name = source.dataset
    if name not in BUILT_IN:
        raise InputError(f"--data.dataset must be one of {', '.join(BUILT_IN)}, not {name!r}.")
    if schema is not None:
        require(
            name == schema.dataset,
            f"The model was trained on {schema.dataset}, whose nodes and words are numbered "
            f"differently from those of {name}.",
        )
    graph = read_shipped_cora() if name == SHIPPED_CORA else read_planetoid(name)
    x = best_layout(graph.x)
    encoding = schema.encoding if schema else fit_scaling(x, source.feature_scaling)
    return replace(graph, x=apply_scaling(graph.name, x, encoding), encoding=encoding)
