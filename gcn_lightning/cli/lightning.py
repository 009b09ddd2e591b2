"""The verbs that LightningCLI gives: fit, validate, test and predict."""

import shlex
from collections.abc import Sequence
from typing import Any, Literal

from gcn_lightning.cli.outputs import output_path, write_json
from gcn_lightning.errors import require
from gcn_lightning.runs import text
from gcn_lightning.runs.quiet import quiet_lightning
from gcn_lightning.runs.run import Run
from gcn_lightning.runs.settings import Settings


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
    run = _trained(verb, args, output={"type": str | None, "help": "A .json file for the scores."})
    name = run.settings.config.output
    path = name and output_path(name, (".json",))
    evaluation = run.evaluate(role)
    print(*text.notes(run.data.graph), text.scores(evaluation, classes=True), sep="\n")
    if path:
        write_json(evaluation, path)


@quiet_lightning()
def predict(args: Sequence[str]) -> None:
    # Only this verb needs pyarrow.
    from gcn_lightning.inference.predictions import prediction_table
    from gcn_lightning.inference.writing import SUFFIXES, write_table

    output = {"type": str, "default": "predictions.csv", "help": "A .csv or .parquet file."}
    run = _trained("predict", args, output=output)
    path = output_path(run.settings.config.output, SUFFIXES, run.data.settings.values())
    table = prediction_table(run.module, run.data, run.logits())
    guarded = write_table(table, path)
    graph = run.data.graph
    written = f"Wrote {len(table):,} predictions for {graph.name}, {run.data.split}, to {path}"
    print(*text.notes(graph), written, sep="\n")
    if guarded:
        print(
            f"{guarded:,} cells got a leading apostrophe, so that a spreadsheet will not run them "
            "as formulas. A .parquet output keeps them as typed."
        )


def _trained(verb: str, args: Sequence[str], **options: dict[str, Any]) -> Run:
    settings = Settings(verb, args, options=options)
    require(settings.checkpoint, f"gcn {verb} needs a trained model: add --ckpt_path best.")
    run = Run(settings)
    print(f"Using {settings.checkpoint_path}, epoch {run.module.epoch}")
    return run
