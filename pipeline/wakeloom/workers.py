"""Run tasks on worker processes, in order, in flat memory."""

import multiprocessing
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TYPE_CHECKING, TypeVar

from wakeloom.errors import WakeloomError

if TYPE_CHECKING:
    from tqdm import tqdm

Task = TypeVar("Task")
Result = TypeVar("Result")


_is_worker = False


def worker_count() -> int:
    if _is_worker:  # the other cores have workers of their own
        return 1
    setting = os.environ.get("WAKELOOM_WORKERS", "").strip()
    if not setting:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not setting.isdecimal() or int(setting) < 1:
        raise WakeloomError(f"WAKELOOM_WORKERS is {setting!r}; it must be a whole number, 1 or more")
    return int(setting)


def _start_worker() -> None:
    def exit_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    global _is_worker
    _is_worker = True
    threading.Thread(target=exit_with_parent, daemon=True).start()


def in_workers(work: Callable[[Task], Result], tasks: Iterable[Task], workers: int) -> Iterator[Result]:
    """With no workers, the tasks run in this process."""
    if workers == 0:
        yield from map(work, tasks)
        return
    pool = ProcessPoolExecutor(workers, initializer=_start_worker)
    pending: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            pending.append(pool.submit(work, task))
            if len(pending) > 3 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenProcessPool as error:
        raise WakeloomError(
            "a worker process died, perhaps for lack of memory; run again to resume, "
            "with a lower WAKELOOM_WORKERS if it recurs"
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def on_all_cores(work: Callable[[Task], Result], tasks: list[Task]) -> Iterator[Result]:
    workers = min(worker_count(), len(tasks))
    return in_workers(work, tasks, workers if workers > 1 else 0)


def progress_bar(items: Iterable[Result], title: str, unit: str, total: int) -> "tqdm[Result]":
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # its thread would be alive when the workers fork
    quiet = {"disable": True} if _is_worker else {}
    return tqdm(items, desc=title, total=total, unit=unit, mininterval=0.5, **quiet)


def run_tasks(work: Callable[[Task], Result], tasks: list[Task], title: str, unit: str) -> Iterator[Result]:
    """Spread tasks over all cores, with a progress bar."""
    if tasks:
        yield from progress_bar(on_all_cores(work, tasks), title, unit, len(tasks))
