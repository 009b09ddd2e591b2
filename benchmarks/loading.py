"""Time the reading of large tables, beside DuckDB reading the same files into Arrow."""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb

# 20 columns: the ID, the label, and 18 features of the usual kinds.
COLUMNS = [
    "'user_' || hex(hash(i)) AS id",
    "'team_' || hash(i, 0) % 8 AS team",
    *(f"round(hash(i, {k}) % 1000000 / 97, 3) AS amount_{k}" for k in range(1, 9)),
    *(f"hash(i, {k}) % 500 AS count_{k}" for k in range(9, 13)),
    *(f"'kind_' || hash(i, {k}) % 12 AS kind_{k}" for k in range(13, 16)),
    *(f"hash(i, {k}) % 3 = 0 AS flag_{k}" for k in range(16, 18)),
    "DATE '2015-01-01' + (hash(i, 18) % 3000)::INT AS joined",
]


def write_tables(folder: Path, nodes: int) -> None:
    ends = [f"'user_' || hex(hash((hash(i, {k}) % {nodes})::BIGINT))" for k in (1, 2)]
    for name, columns, rows in (
        ("nodes", ", ".join(COLUMNS), nodes),
        ("edges", f"{ends[0]} AS source, {ends[1]} AS target", nodes * 10),
    ):
        duckdb.sql(f"SELECT {columns} FROM range({rows}) t(i)").to_csv(str(folder / f"{name}.csv"))


def measure(reader: str, folder: Path) -> None:
    """Runs in a process of its own, for a true peak."""
    import gcn_lightning.readers.tables.graph  # noqa: F401  (imports are not timed)
    from gcn_lightning.graph.splits import make_split
    from gcn_lightning.readers.read import read_graph
    from gcn_lightning.readers.source import Source

    paths = {name: str(folder / f"{name}.csv") for name in ("nodes", "edges")}
    started = time.perf_counter()
    if reader == "gcn":
        make_split(read_graph(Source(**paths, label="team", cache=False)), "auto", 0)
    else:
        _ = [duckdb.read_csv(path).to_arrow_table() for path in paths.values()]
    seconds = time.perf_counter() - started
    print(json.dumps([seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.measure:
        return measure(args.measure[0], Path(args.measure[1]))
    print("| Nodes | Edges | DuckDB | gcn | Ratio | gcn's peak memory |\n|---|---|---|---|---|---|")
    for nodes in args.nodes:
        runs = {"duckdb": [], "gcn": []}
        with tempfile.TemporaryDirectory() as folder:
            write_tables(Path(folder), nodes)
            for reader in [*runs] * 3:
                command = [sys.executable, __file__, "--measure", reader, folder]
                runs[reader].append(json.loads(subprocess.check_output(command).splitlines()[-1]))
        theirs, ours = (statistics.median(run[0] for run in runs[reader]) for reader in runs)
        peak = max(run[1] for run in runs["gcn"])
        print(
            f"| {nodes:,} | {nodes * 10:,} | {theirs:.2f} s | {ours:.2f} s | {ours / theirs:.1f} "
            f"| {peak:.2f} GB |"
        )


if __name__ == "__main__":
    main()
