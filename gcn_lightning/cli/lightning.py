"""The verbs that LightningCLI gives: fit, validate, test and predict."""

import shlex
from collections.abc import Sequence
from typing import Any, Literal

from gcn_lightning.cli.outputs import option, write_json
from gcn_lightning.errors import require
from gcn_lightning.files import output_path
from gcn_lightning.inference.sets import Sets, check_coverage
from gcn_lightning.runs import text
from gcn_lightning.runs.quiet import quiet_lightning
from gcn_lightning.runs.run import Run
from gcn_lightning.runs.settings import Settings
from gcn_lightning.training.module import Inferred

_PREDICT_OPTIONS = {
    "output": option(str, "predictions.csv", "A .csv or .parquet file."),
    "coverage": option(float | None, None, "Add sets that hold the label this often, as in 0.9."),
    "calibrated": option(bool, True, "Divide the logits by the fitted temperature."),
    "embeddings": option(str | None, None, "A .csv or .parquet file for the last hidden layer."),
}


@quiet_lightning()
def fit(args: Sequence[str]) -> None:
    settings = Settings("fit", args)
    path = Run(settings).fit().checkpoint_path
    if path is not None:
        here = settings.config.trainer.default_root_dir is None
        print(f"Next: gcn test --ckpt_path {'best' if here else shlex.quote(str(path))}")


def validate(args: Sequence[str]) -> None:
    _evaluate("validate", "val", args)


def test(args: Sequence[str]) -> None:
    _evaluate("test", "test", args)


@quiet_lightning()
def _evaluate(verb: str, role: Literal["val", "test"], args: Sequence[str]) -> None:
    run = trained(verb, args, {"output": option(str | None, None, "A .json file for the scores.")})
    name = run.settings.config.output
    path = name and output_path(name, (".json",))
    evaluation = run.evaluate(role)
    print(*text.notes(run.data.graph), text.scores(evaluation, classes=True), sep="\n")
    if path:
        write_json(evaluation, path)


@quiet_lightning()
def predict(args: Sequence[str]) -> None:
    # Only this verb needs pyarrow.
    from gcn_lightning.inference.predictions import Tables
    from gcn_lightning.inference.writing import SUFFIXES, write_tables

    run = trained("predict", args, _PREDICT_OPTIONS)
    module, data, options = run.module, run.data, run.settings.config
    inputs = list(data.settings.values())
    path = output_path(options.output, SUFFIXES, inputs)
    second = options.embeddings and output_path(options.embeddings, SUFFIXES, inputs, "embeddings")
    require(
        not second or second.resolve() != path.resolve(), "--embeddings and --output must differ."
    )
    check_coverage(options.coverage)

    def write(inferred: Inferred) -> tuple[Sets | None, int]:
        tables = Tables(module, data, inferred)
        sets = options.coverage and Sets.of(module, data, inferred, options.coverage)
        guarded = write_tables(tables.predictions(options.calibrated, sets), path)
        return sets, guarded + (write_tables(tables.embeddings(), second) if second else 0)

    sets, guarded = run.infer(write)
    graph = data.graph
    written = f"Wrote {graph.num_nodes:,} predictions for {graph.name}, {data.split}, to {path}"
    print(*text.notes(graph), written, sep="\n")
    if sets:
        mean_size = sets.size / graph.num_nodes
        print(
            f"The sets for a coverage of {options.coverage} hold {mean_size:.2f} "
            f"classes on average ({sets.empty:,} empty). They are calibrated on "
            f"{sets.source}."
        )
    if second:
        print(f"Wrote their embeddings to {second}")
    if guarded:
        print(
            f"{guarded:,} cells got a leading apostrophe, so that a spreadsheet will not run them "
            "as formulas. A .parquet output keeps them as typed."
        )


def trained(verb: str, args: Sequence[str], options: dict[str, dict[str, Any]]) -> Run:
    settings = Settings(verb, args, options=options)
    require(settings.checkpoint, f"gcn {verb} needs a trained model: add --ckpt_path best.")
    run = Run(settings)
    print(f"Using {settings.checkpoint_path}, epoch {run.module.epoch}")
    return run
