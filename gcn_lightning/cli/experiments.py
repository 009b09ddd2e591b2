"""`gcn benchmark` and `gcn tune`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from gcn_lightning.cli.outputs import option, write_json
from gcn_lightning.errors import RunFailed, require, require_range
from gcn_lightning.experiments.benchmark import Result, run_benchmark
from gcn_lightning.experiments.trial import headline
from gcn_lightning.experiments.workers import affordable_workers
from gcn_lightning.files import atomic_write, output_path
from gcn_lightning.graph.splits import split_name
from gcn_lightning.progress import progress_bar
from gcn_lightning.runs import text
from gcn_lightning.runs.configs import split_configs
from gcn_lightning.runs.quiet import quiet_lightning
from gcn_lightning.runs.settings import Settings
from gcn_lightning.training.memory import fit_bytes

_WORKERS = option(int | None, None, "Processes. By default one a core, or one in all on a GPU.")
_BENCHMARK_OPTIONS = {
    "seeds": option(int | None, None, "Runs on each split. By default 10, or 1 with --splits."),
    "splits": option(int, 1, "Drawn or stored splits, counted up from --data.split_seed."),
    "role": option(Literal["test", "val"], "test", "The nodes to score. Choose settings by val."),
    "workers": _WORKERS,
    "output": option(str | None, None, "A .json file for the results."),
}
_TUNE_OPTIONS = {
    "trials": option(int, 50, "Finished trials that the study is to hold."),
    "seeds": option(int, 3, "Fits averaged in each trial."),
    "space": option(str | None, None, "A YAML file that changes the search space."),
    "study": option(str | None, None, "The study's file. By default --output, ending in .study."),
    "workers": _WORKERS,
    "output": option(str, "tuned.yaml", "A .yaml file for the best config."),
}


@quiet_lightning()
def benchmark(args: Sequence[str]) -> None:
    names, flags = split_configs(args)
    each = [[f"--config={name}", *flags] for name in names] or [flags]
    configs = [_untrained("benchmark", words, _BENCHMARK_OPTIONS) for words in each]
    options = configs[0].config
    seeds = (10 if options.splits == 1 else 1) if options.seeds is None else options.seeds
    require_range("seeds", seeds, 1, 100_000)
    require_range("splits", options.splits, 1, 1000)
    path = options.output and output_path(options.output, (".json",))
    workers = min(map(_workers, configs))
    with progress_bar("Benchmark", "run", seeds * options.splits * len(configs)) as bar:
        results = run_benchmark(configs, seeds, options.splits, options.role, workers, bar.update)
    for name, settings, result in zip(names or ["defaults"], configs, results, strict=True):
        result |= {"config": name, "settings": settings.model.settings(settings.datamodule)}
        print(_summary(result, results[0]))
    if path:
        write_json(results[0] | ({"others": results[1:]} if results[1:] else {}), path)


def _summary(result: Result, first: Result) -> str:
    runs = result["runs"]
    splits = sorted({run["split_seed"] for run in runs})
    split = split_name(runs[0]["split"], splits[0])
    if len(splits) > 1:
        split = f"{runs[0]['split']} splits {splits[0]}-{splits[-1]}"
    rows = [_row(title, result, name) for name, title in text.SCORE_TITLES.items()]
    lines = [
        f"{result['config']}: {result['role']} scores of {len(runs):,} runs on "
        f"{runs[0]['dataset']}, {split}, {result['mean']['seconds']:.1f} s each"
    ]
    name, wins = headline(runs[0]), []
    if name in result.get("difference", {}).get("mean", ()):
        rows.append(_row(f"{text.SCORE_TITLES[name]} gain", result["difference"], name))
        gains = [run[name] for run in result["difference"]["runs"]]
        better, worse = sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)
        wins = [f"  Seed by seed, it beats {first['config']} {better} times and loses {worse}."]
    table = text.table(("", "mean", "std", "95% interval"), [row for row in rows if row])
    return "\n".join([*lines, table, *wins])


def _row(title: str, statistics: Result, name: str) -> tuple[object, ...]:
    if name not in statistics["mean"]:
        return ()
    interval = " to ".join(f"{end:.4f}" for end in statistics["interval"][name] or ())
    return title, statistics["mean"][name], statistics["std"][name], interval


@quiet_lightning()
def tune(args: Sequence[str]) -> None:
    # Only this verb needs Optuna.
    from gcn_lightning.experiments.space import search_space
    from gcn_lightning.experiments.tune import Search, rounded

    settings = _untrained("tune", args, _TUNE_OPTIONS)
    options = settings.config
    require_range("trials", options.trials, 1, 100_000)
    require_range("seeds", options.seeds, 1, 1000)
    path = output_path(options.output, (".yaml", ".yml"), [*split_configs(args)[0], options.space])
    study = Path(options.study or path.with_suffix(".study")).expanduser()
    require(study.suffix == ".study", f"--study {study} must end in .study.")
    typed = {word[2:].partition("=")[0] for word in args if word.startswith("--")}
    search = Search(settings, search_space(settings, options.space, typed), options.seeds, study)
    workers = _workers(settings)
    print(text.summary(settings.datamodule))
    done = len(search.start())
    print(f"Searching {', '.join(search.space)}\n{study} holds {done:,} finished trials.")
    with progress_bar("Tuning", "trial", max(options.trials, done), done) as bar:
        search.run(options.trials, workers, bar.update)

    best = search.best()
    if best is None:
        raise RunFailed("Every trial diverged. Search lower values of model.lr.")
    params = rounded(best.params)
    with atomic_write(path) as file:
        file.write(settings.changed(params).as_yaml().encode())
    score = text.SCORE_TITLES[best.user_attrs["score"]]
    print(f"Best: trial {best.number}, mean validation {score} {best.value:.4f}")
    print(text.table(("setting", "value"), [(flag, str(value)) for flag, value in params.items()]))
    fresh = options.seed_everything + options.seeds
    print(f"Next, on fresh seeds: gcn benchmark --config {path} --seed_everything {fresh}")


def _untrained(verb: str, args: Sequence[str], options: dict[str, dict[str, Any]]) -> Settings:
    settings = Settings(verb, args, options=options)
    require(settings.checkpoint is None, f"gcn {verb} trains from scratch: leave out --ckpt_path.")
    require(not settings.distributed, f"gcn {verb} takes --workers, and --trainer.devices 1.")
    return settings


def _workers(settings: Settings) -> int:
    """Also reads the graph, once, for the workers to inherit."""
    data = settings.datamodule
    data.training_schema()
    if settings.config.workers is not None:
        require_range("workers", settings.config.workers, 1, 1024)
        return settings.config.workers
    if settings.accelerator != "cpu":
        return 1
    recipe = settings.model.recipe
    return affordable_workers(fit_bytes(recipe, data.graph, data.sampling(recipe.hops)))
