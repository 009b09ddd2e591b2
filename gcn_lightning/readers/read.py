"""Choosing a reader, and the steps that follow all of them."""

from dataclasses import replace
from functools import partial

from gcn_lightning.errors import InputError, require
from gcn_lightning.graph.record import Graph
from gcn_lightning.graph.scaling import apply_scaling, best_layout, fit_scaling, side_by_side
from gcn_lightning.graph.schema import Schema
from gcn_lightning.graph.structure import structural_features
from gcn_lightning.readers.cache import is_cached, through_cache
from gcn_lightning.readers.npz import read_npz
from gcn_lightning.readers.planetoid import FOLDERS, read_planetoid
from gcn_lightning.readers.pyg import read_pyg
from gcn_lightning.readers.shipped import SHIPPED_CORA, read_shipped_cora
from gcn_lightning.readers.source import BUILT_IN, Source, as_path

_TABLE_OPTIONS = ("label", "id", "exclude", "columns", "split_column")


def read_graph(source: Source, schema: Schema | None = None) -> Graph:
    """The graph, with the features and class order of a trained model if its `schema` is given."""
    if schema is not None:
        _check_compatible(source, schema)
    read = partial(_read_afresh, source, schema)
    return through_cache(source, schema, read) if is_cached(source) else read()


def _read_afresh(source: Source, schema: Schema | None) -> Graph:
    if source.has_tables:
        require(
            isinstance(source.dataset, str | None) and source.dataset in (None, *BUILT_IN),
            "Give either --data.dataset, or --data.nodes and --data.edges.",
        )
        # DuckDB and Arrow are slow to import, and the built-in data sets do without them.
        from gcn_lightning.readers.tables.graph import read_tables

        graph = read_tables(source, schema)
    else:
        graph = _read_dataset(source)
        x = best_layout(graph.x)
        scaling = schema.encoding["matrix"] if schema else fit_scaling(x, source.feature_scaling)
        graph = replace(
            graph, x=apply_scaling(graph.name, x, scaling), encoding={"matrix": scaling}
        )
    if schema is not None:
        graph = replace(graph, labels=graph.labels.aligned(schema.classes, schema.multilabel))
    return _with_structure(graph, source, schema)


def _read_dataset(source: Source) -> Graph:
    for option in _TABLE_OPTIONS:
        require(
            not getattr(source, option), f"--data.{option} needs --data.nodes and --data.edges."
        )
    if name := source.built_in:
        require(not source.directed, f"{name} is undirected. Leave out --data.directed.")
        return read_shipped_cora() if name == SHIPPED_CORA else read_planetoid(name)
    path = as_path(source.dataset)
    if path is None:
        return read_pyg(source.dataset, source.directed)
    require(
        path.suffix.lower() in (".npz", ".content"),
        f"--data.dataset must be {', '.join(BUILT_IN)}, an .npz file or a .content file, not "
        f"{str(path)!r}. For tables, use --data.nodes and --data.edges.",
    )
    require(path.is_file(), f"There is no file {path}.")
    if path.suffix.lower() == ".npz":
        return read_npz(path, source.directed)
    from gcn_lightning.readers.linqs import read_linqs

    return read_linqs(path, source)


def _check_compatible(source: Source, schema: Schema) -> None:
    trained_on, given = schema.dataset, source.built_in
    if source.dataset is None and not source.has_tables and trained_on != "cora":
        raise InputError("The model was fitted on data in memory, so it needs data handed to it.")
    if source.has_tables == ("matrix" in schema.encoding):
        needed = "--data.dataset" if source.has_tables else "--data.nodes and --data.edges"
        raise InputError(f"The model was trained on {trained_on}, and takes its data as {needed}.")
    planetoid_and_file = trained_on in FOLDERS and as_path(source.dataset) is not None
    if given != trained_on and (planetoid_and_file or (given and trained_on in BUILT_IN)):
        raise InputError(
            f"The model was trained on {trained_on}, whose nodes and words are numbered "
            f"differently from those of {source.dataset}."
        )


def _with_structure(graph: Graph, source: Source, schema: Schema | None) -> Graph:
    bare, kind = not graph.x.shape[1], source.structure
    if kind == "auto":
        kind = "full" if bare else "none"
    fitted = schema.encoding.get("structure") if schema else None
    if not (fitted if schema else kind != "none"):
        require(not bare, f"{graph.name} has no features. Leave out --data.structure none.")
        return graph
    made = structural_features(graph, fitted, landmarks=kind == "full")
    return replace(
        graph,
        x=side_by_side([graph.x, *made.blocks]),
        encoding=graph.encoding | {"structure": made.encoding},
        notes=(*graph.notes, made.note),
    )
