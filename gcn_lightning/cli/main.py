"""The `gcn` command. It imports nothing heavy until a verb needs it."""

import gc
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from types import FrameType
from typing import NoReturn

from gcn_lightning import __version__
from gcn_lightning.errors import GCNError, InputError, Interrupted, first_line

#: Each verb is a function of that name in one module of this package.
VERBS = {
    "inspect": ("inspection", "Show how a graph is read and split, without training"),
    "fit": ("lightning", "Train a model, and save its best and last checkpoints"),
    "validate": ("lightning", "Score a checkpoint on the validation nodes"),
    "test": ("lightning", "Score a checkpoint on the test nodes"),
    "predict": ("lightning", "Write a prediction for every node"),
    "explain": ("trust", "List the edges and features that drove one node's prediction"),
    "report": ("trust", "Write one HTML page on how good a model is, and where it fails"),
    "benchmark": ("experiments", "Fit and test over many seeds, and compare configs"),
    "tune": ("experiments", "Search for the settings with the best validation score"),
}
_HELP = """\
usage: gcn COMMAND [options]

Classify the nodes of a graph with graph convolutional networks.

commands:
{verbs}

examples:
  gcn fit --config configs/cora.yaml
  gcn test --ckpt_path best
  gcn predict --ckpt_path best --output predictions.csv
  gcn fit --data.nodes people.csv --data.edges links.csv --data.label team

gcn COMMAND --help lists a command's options."""


def main(args: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    try:
        _dispatch(args)
    except GCNError as error:
        print(f"gcn: {error}", file=sys.stderr)
        return error.exit_status
    except (OSError, MemoryError) as error:
        print(f"gcn: {first_line(error)}", file=sys.stderr)
        return 1
    except Interrupted as interruption:
        print("gcn: interrupted.", file=sys.stderr)
        return interruption.exit_status
    return 0


def _dispatch(args: Sequence[str]) -> None:
    verb = args[0] if args else ""
    if verb in ("-h", "--help", "help"):
        verbs = "\n".join(f"  {name:<10} {purpose}" for name, (_, purpose) in VERBS.items())
        print(_HELP.format(verbs=verbs))
    elif verb == "--version":
        print(f"gcn {__version__}")
    elif verb in VERBS:
        # Importing torch and Lightning makes a million lasting objects. Not searching them for
        # garbage, now or later or at exit, saves about a second.
        gc.disable()
        module = import_module(f"gcn_lightning.cli.{VERBS[verb][0]}")
        gc.freeze()
        gc.enable()
        getattr(module, verb)(args[1:])
    else:
        problem = f"{verb!r} is not a command" if verb else "A command is needed"
        raise InputError(f"{problem}. Choose from {', '.join(VERBS)}, or see gcn --help.")


def _interrupt(number: int, frame: FrameType | None) -> NoReturn:
    raise Interrupted(number)


def run() -> NoReturn:
    """The console script."""
    signal.signal(signal.SIGINT, _interrupt)
    signal.signal(signal.SIGTERM, _interrupt)
    sys.exit(main(sys.argv[1:]))
