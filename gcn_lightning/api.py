"""The Python interface. It runs the same code as the commands, and takes the same settings."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import torch
from lightning.pytorch.utilities.seed import isolate_rng

from gcn_lightning.errors import Interrupted, require
from gcn_lightning.files import output_path
from gcn_lightning.inference.evaluation import Evaluation
from gcn_lightning.inference.explanation import Explanation
from gcn_lightning.inference.sets import Sets, check_coverage
from gcn_lightning.readers.source import PLACES, as_path
from gcn_lightning.runs.quiet import quiet_lightning
from gcn_lightning.runs.run import Run
from gcn_lightning.runs.settings import Settings
from gcn_lightning.training.checkpoint import SafeCheckpointIO
from gcn_lightning.training.module import GCNModule

if TYPE_CHECKING:  # pyarrow is slow to import, and a fit on arrays does without it
    from gcn_lightning.inference.predictions import Tables


class Model:
    """A trained model, from `fit` or `load`.

    Its methods work on the data of the fit unless they are given other data: a PyG `Data` object
    or a `dataset` as the first argument, or `nodes=` and `edges=`. They take any other setting
    too.

    Attributes:
        checkpoint_path: The file that holds this model, if there is one.
    """

    def __init__(self, run: Run, checkpoint_path: Path | None, given: dict[str, Any]) -> None:
        self._run, self.checkpoint_path = run, checkpoint_path
        self._given = given

    @property
    def module(self) -> GCNModule:
        return self._run.module

    @property
    def classes(self) -> list[Any]:
        return list(self.module.schema.classes)

    def predict(
        self,
        dataset: Any = None,
        *,
        coverage: float | None = None,
        calibrated: bool = True,
        **settings: Any,
    ) -> Any:
        """A row for each node, as a Polars frame if the nodes came as one and else as pandas."""
        check_coverage(coverage)

        def parts(tables: "Tables") -> Iterator[Any]:
            sets = (
                Sets.of(tables.module, tables.data, tables.inferred, coverage) if coverage else None
            )
            return tables.predictions(calibrated, sets)

        return self._frame(parts, dataset, settings)

    def embeddings(self, dataset: Any = None, **settings: Any) -> Any:
        """Each node's ID and last hidden layer, in a frame like that of `predict`."""
        return self._frame(lambda tables: tables.embeddings(), dataset, settings)

    def explain(
        self,
        node: object,
        dataset: Any = None,
        *,
        top: int = 10,
        class_name: object = None,
        **settings: Any,
    ) -> Explanation:
        """What `gcn explain --output` writes."""
        with _as_a_library():
            return self._on(dataset, settings).explain(node, top, class_name)

    def report(
        self,
        path: str | os.PathLike[str] = "report.html",
        dataset: Any = None,
        *,
        role: Literal["auto", "test", "val"] = "auto",
        without_edges: bool = True,
        **settings: Any,
    ) -> None:
        from gcn_lightning.report.page import SUFFIXES, write_report

        require(role in ("auto", "test", "val"), f"role must be auto, test or val, not {role!r}.")
        checked = output_path(os.fspath(path), SUFFIXES)
        with _as_a_library():
            write_report(self._on(dataset, settings), checked, role, without_edges)

    def test(self, dataset: Any = None, **settings: Any) -> Evaluation:
        """The scores that `gcn test --output` writes."""
        with _as_a_library():
            return self._on(dataset, settings).evaluate("test")

    def validate(self, dataset: Any = None, **settings: Any) -> Evaluation:
        with _as_a_library():
            return self._on(dataset, settings).evaluate("val")

    def save(self, path: str | os.PathLike[str]) -> None:
        SafeCheckpointIO().save_checkpoint(self._run.checkpoint(), Path(path))

    def _frame(
        self, parts: Callable[["Tables"], Iterator[Any]], dataset: Any, settings: dict[str, Any]
    ) -> Any:
        import pyarrow as pa

        from gcn_lightning.inference.predictions import Tables

        with _as_a_library():
            run = self._on(dataset, settings)
            table = run.infer(
                lambda out: pa.concat_tables(parts(Tables(run.module, run.data, out)))
            )
        nodes = (self._given | settings).get("nodes")
        if type(nodes).__module__.partition(".")[0] == "polars":
            return sys.modules["polars"].from_arrow(table)
        return table.to_pandas(integer_object_nulls=True)

    def _on(self, dataset: Any, settings: dict[str, Any]) -> Run:
        if dataset is None and not settings:
            return self._run
        given = self._given | settings if dataset is None else {"dataset": dataset} | settings
        return Run(Settings("predict", overrides=given, checkpoint=self._run.checkpoint()))

    def __repr__(self) -> str:
        schema = self.module.schema
        return f"<gcn model of {len(schema.classes)} classes, trained on {schema.dataset}>"


def fit(
    dataset: Any = None,
    *,
    config: str | os.PathLike[str] | None = None,
    quiet: bool = False,
    **settings: Any,
) -> Model:
    """Train a model, as `gcn fit` does.

    Args:
        dataset: A PyG `Data` object, or anything that `--data.dataset` takes.
        config: A YAML file or a preset's name.
        quiet: Print nothing.
        settings: Any flag, without its section: `nodes`, `edges`, `label`, `hidden_channels`,
            `max_epochs`, `patience`, `seed_everything`. Tables may be paths or data frames.
    """
    settings = settings if dataset is None else {"dataset": dataset} | settings
    settings = {"enable_progress_bar": False} | settings if quiet else settings
    args = [] if config is None else ["--config", os.fspath(config)]
    with _as_a_library():
        run = Run(Settings("fit", args, settings), say=(lambda _: None) if quiet else print)
        path = run.fit().checkpoint_path
    if not run.leads:
        raise SystemExit  # or the rest of the caller's script would run in every process
    frames = {name: settings[name] for name in PLACES if name in settings}
    return Model(run, path, {name: data for name, data in frames.items() if not as_path(data)})


def load(path: str | os.PathLike[str] = "best") -> Model:
    """Open a checkpoint file, or `best` or `last` of the newest fit in this folder."""
    with _as_a_library():
        run = Run(Settings("predict", overrides={"ckpt_path": path}))
    return Model(run, run.settings.checkpoint_path, {})


@contextmanager
def _as_a_library() -> Iterator[None]:
    """Leave the caller's random streams alone, and stop the way that a notebook expects."""
    try:
        with quiet_lightning(), isolate_rng(include_cuda=torch.cuda.is_initialized()):
            yield
    except Interrupted:
        raise KeyboardInterrupt from None
