"""Other work on the machine, for benchmarks of verdicts."""

import contextlib
import multiprocessing
import os
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def neighbours(count: int, work: Callable[[int, int], None]) -> Iterator[None]:
    """Run `work(number, parent)` in that many processes. It should end with its parent."""
    context = multiprocessing.get_context("spawn")
    started = [context.Process(target=work, args=(i, os.getpid())) for i in range(count)]
    for process in started:
        process.start()
    try:
        yield
    finally:
        for process in started:
            process.kill()
            process.join()
