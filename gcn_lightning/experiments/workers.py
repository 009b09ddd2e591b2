"""Running jobs on all cores."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

import psutil
import torch

from gcn_lightning.errors import RunFailed
from gcn_lightning.runs.quiet import quiet_lightning

Result = TypeVar("Result")

_shared: Any = None  # in a worker


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def affordable_workers(bytes_each: float) -> int:
    """One for each core, as far as memory allows."""
    return max(1, min(cores(), int(0.8 * psutil.virtual_memory().available / bytes_each)))


def in_parallel(
    work: Callable[[Any, Any], Result], shared: Any, jobs: Sequence[Any], workers: int
) -> Iterator[tuple[int, Result]]:
    """Each job's position and `work(shared, job)`, as they finish.

    Forked workers inherit the imports and `shared`, with any graph in it. Where forking is unsafe,
    which is outside Linux and beside CUDA, `shared` is pickled.
    """
    workers = min(workers, len(jobs))
    if workers <= 1:
        yield from enumerate(work(shared, job) for job in jobs)
        return
    forks = sys.platform == "linux" and not torch.cuda.is_available()
    context = multiprocessing.get_context("fork" if forks else "spawn")
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(workers, context, _start_worker, (shared,)) as pool:
        try:
            futures = {pool.submit(_do, work, job): index for index, job in enumerate(jobs)}
            for future in as_completed(futures):
                yield futures[future], future.result()
        except BrokenProcessPool as error:
            raise RunFailed("A worker was killed, perhaps for memory. Lower --workers.") from error
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()  # or the pool would wait for every job
            raise


def _start_worker(shared: Any) -> None:
    global _shared
    _shared = shared
    torch.set_num_threads(1)  # the parent's OpenMP threads do not survive a fork
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches all, and the parent acts on it
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


@quiet_lightning()
def _do(work: Callable[[Any, Any], Result], job: Any) -> Result:
    return work(_shared, job)
