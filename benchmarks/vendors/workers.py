"""Rows in processes, which all compile at once. A fault or a hang loses only its own process's."""

import multiprocessing
import sys
import time
import traceback
from multiprocessing.connection import Connection

import torch
import triton

from vendors.contest import Contest, Launch, Row, measure, warm_up
from vendors.results import Result

COMPILE_SECONDS = 180
MEASURE_SECONDS = 60


def _machine() -> str:
    return (
        f"{torch.cuda.get_device_name()}, CUDA {torch.version.cuda}, PyTorch {torch.__version__}, "
        f"Triton {triton.__version__}, cuDNN {torch.backends.cudnn.version()}"
    )


def _prepare(row: Row, result: Result) -> tuple[Contest, dict[str, list[Launch]]] | None:
    try:
        result.machine = _machine()
        torch.manual_seed(0)
        with torch.device("cuda"):  # While one is set, every call goes through Python.
            contest = row.make()
        return contest, warm_up(contest, result)
    except Exception:
        result.problems.append(traceback.format_exc(limit=-2))
        return None
    finally:
        torch.cuda.empty_cache()


def _work(rows: list[Row], clean_l2: bool, parent: Connection) -> None:
    """Send None once compiled, and then each row's result when asked."""
    results = [Result(row.target) for row in rows]
    prepared = [_prepare(row, result) for row, result in zip(rows, results, strict=True)]
    parent.send(None)
    for result in results:
        parent.recv()
        try:
            if ready := prepared.pop(0):
                measure(*ready, result, clean_l2)
            torch.cuda.empty_cache()
        except Exception:
            result.problems.append(traceback.format_exc(limit=-2))
        parent.send(result)
    parent.poll(None)  # Closing a context would disturb the next row's times.


class _Worker:
    def __init__(self, rows: list[Row], clean_l2: bool) -> None:
        # A fork saves importing PyTorch again, and is safe since the parent never touches CUDA.
        context = multiprocessing.get_context("fork")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_work, args=(rows, clean_l2, theirs))
        self.process.start()
        self.problem = ""
        theirs.close()

    def receive(self, seconds: float) -> Result | None:
        try:
            if self.pipe.poll(max(seconds, 0)):
                answer: Result | None = self.pipe.recv()
                return answer
            self.problem = "it ran out of time"
        except (EOFError, OSError):
            self.problem = "its process died"
        self.process.kill()
        self.process.join()
        return None

    def measure(self, row: Row) -> Result:
        if self.process.is_alive():
            self.pipe.send(None)
        result = None if self.problem else self.receive(MEASURE_SECONDS)
        return result or Result(row.target, problems=[self.problem])


def run(rows: list[Row], processes: int | None = None, clean_l2: bool = False) -> list[Result]:
    """By default each row has a process of its own.

    Before each launch L2 is filled by writing, or for `clean_l2` by reading.
    """
    start = time.monotonic()
    count = min(processes or len(rows), len(rows))
    workers = [_Worker(rows[first::count], clean_l2) for first in range(count)]
    try:
        for worker in workers:
            worker.receive(start + COMPILE_SECONDS - time.monotonic())
        print(f"Compiled in {time.monotonic() - start:.0f} s", file=sys.stderr, flush=True)
        results = []
        for place, row in enumerate(rows):
            result = workers[place % count].measure(row)
            ratio = "failed" if result.ratio is None else f"{result.ratio:.3f}"
            print(f"{result.target.name}: {ratio}", file=sys.stderr, flush=True)
            results.append(result)
        return results
    finally:
        for worker in workers:
            worker.process.kill()
