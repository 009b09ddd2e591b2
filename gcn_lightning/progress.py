"""Progress bars, and the one switch that hides them."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm import tqdm

_SLOW_SECONDS = 2

_shown = ContextVar("shown", default=True)


def progress_bar(
    title: str, unit: str, total: int | None, done: int = 0, if_slow: bool = False
) -> tqdm:
    return tqdm(
        desc=title,
        unit=unit,
        total=total,
        initial=done,
        mininterval=0.2 if sys.stderr.isatty() else 10,  # a log file keeps every redraw
        delay=_SLOW_SECONDS * if_slow,
        leave=False,
        disable=not _shown.get(),
    )


@contextmanager
def progress_shown(shown: bool) -> Iterator[None]:
    token = _shown.set(shown and _shown.get())
    try:
        yield
    finally:
        _shown.reset(token)


@contextmanager
def stages(title: str, count: int) -> Iterator[Callable[[str], None]]:
    """For long calls that tell nothing of their progress: names each, while a clock runs."""
    done = threading.Event()
    with progress_bar(title, "stage", count, if_slow=True) as bar:
        bar.bar_format, bar.miniters = "{desc}, step {n} of {total}{postfix} [{elapsed}]", 0

        def tick() -> None:
            while not done.wait(1):
                bar.update(0)

        def begin(name: str) -> None:
            bar.set_postfix_str(name, refresh=False)
            bar.update()

        clock = threading.Thread(target=tick, daemon=True)
        clock.start()
        try:
            yield begin
        finally:
            done.set()
            clock.join()
