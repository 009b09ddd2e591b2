"""Errors meant for users. Each carries the exit status that the command line gives it."""

from collections.abc import Iterable
from itertools import islice


class GCNError(Exception):
    """A failure whose message says all that the user needs."""

    exit_status = 1


class InputError(GCNError, ValueError):
    """A wrong flag, file or value. The message names it, what was found, and the remedy."""

    exit_status = 2


class RunFailed(GCNError, RuntimeError):
    """Training started on valid input and could not finish."""


class Interrupted(BaseException):
    """A signal ended the run. Unlike KeyboardInterrupt, Lightning lets this through."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.exit_status = 128 + signal_number


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)


def require_range(flag: str, value: float, low: float, below: float = float("inf")) -> None:
    """Refuse a setting outside low <= value < below. NaN is outside every range."""
    upper = "" if below == float("inf") else f" and below {below:,}"
    require(low <= value < below, f"--{flag} must be at least {low}{upper}, not {value}.")


def examples(values: Iterable[object], most: int = 3) -> str:
    """A few of the user's values, quoted so that blanks and control characters show."""
    shown = [repr(str(value)[:60]) for value in islice(values, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def first_line(error: BaseException) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:300]
