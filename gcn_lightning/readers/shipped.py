"""The copy of Cora inside the package, in the LINQS row order. See cora/README.md."""

from pathlib import Path

import numpy as np

from gcn_lightning.graph.edges import Edges
from gcn_lightning.graph.labels import Labels
from gcn_lightning.graph.record import Graph

SHIPPED_CORA = "cora-linqs"
_SUBJECTS = (
    "Neural_Networks",
    "Rule_Learning",
    "Reinforcement_Learning",
    "Probabilistic_Methods",
    "Theory",
    "Genetic_Algorithms",
    "Case_Based",
)


def read_shipped_cora() -> Graph:
    from pyarrow.parquet import ParquetFile  # Planetoid runs do without this import

    folder = Path(__file__).with_name("cora")
    nodes, links = (ParquetFile(folder / f"{name}.parquet").read() for name in ("nodes", "edges"))
    ids = np.array(nodes["nodeId"].to_pylist())
    position = {paper: index for index, paper in enumerate(ids.tolist())}
    source, target = (
        np.array([position[paper] for paper in links[end].to_pylist()])
        for end in ("sourceNodeId", "targetNodeId")
    )
    words = nodes["features"].combine_chunks().flatten()
    return Graph(
        name=SHIPPED_CORA,
        ids=ids,
        x=words.to_tensor().to_numpy().reshape(len(ids), -1),
        edges=Edges.merge(SHIPPED_CORA, (source, target), len(ids)),
        labels=Labels.single(np.array(nodes["subject"].to_pylist()), _SUBJECTS),
    )
