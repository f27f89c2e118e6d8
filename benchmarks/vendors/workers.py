"""A process for each row: all compile at once, and a fault or a hang loses only its own row."""

import multiprocessing
import sys
import time
import traceback
from multiprocessing.connection import Connection

import torch
import triton

from vendors.contest import Row, measure, warm_up
from vendors.results import Result

COMPILE_SECONDS = 180
MEASURE_SECONDS = 20


def _machine() -> str:
    return (
        f"{torch.cuda.get_device_name()}, CUDA {torch.version.cuda}, PyTorch {torch.__version__}, "
        f"Triton {triton.__version__}, cuDNN {torch.backends.cudnn.version()}"
    )


def _work(row: Row, parent: Connection) -> None:
    """Send None once compiled, and when asked, the result. A failure sends the result at once."""
    result = Result(row.target)
    try:
        result.machine = _machine()
        torch.set_default_device("cuda")
        torch.manual_seed(0)
        contest = row.make()
        torch.set_default_device(None)  # While one is set, every call goes through Python.
        ready = warm_up(contest, result)
        torch.cuda.empty_cache()
        parent.send(None)
        parent.recv()
        measure(contest, ready, result)
        torch.cuda.empty_cache()
    except Exception:
        result.problems.append(traceback.format_exc(limit=-2))
    parent.send(result)
    parent.poll(None)  # Closing a context would disturb the next row's times.


class _Worker:
    def __init__(self, row: Row) -> None:
        # A fork saves importing PyTorch again, and is safe since the parent never touches CUDA.
        context = multiprocessing.get_context("fork")
        self.row = row
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_work, args=(row, theirs))
        self.process.start()
        theirs.close()

    def receive(self, seconds: float) -> Result | None:
        try:
            if self.pipe.poll(max(seconds, 0)):
                answer: Result | None = self.pipe.recv()
                return answer
            problem = "it ran out of time"
        except (EOFError, OSError):
            problem = "its process died"
        self.process.kill()
        self.process.join()
        return Result(self.row.target, problems=[problem])

    def measure(self) -> Result:
        if self.process.is_alive():
            self.pipe.send(None)
        return self.receive(MEASURE_SECONDS) or Result(self.row.target)


def run(rows: list[Row]) -> list[Result]:
    start = time.monotonic()
    workers = [_Worker(row) for row in rows]
    try:
        early = [each.receive(start + COMPILE_SECONDS - time.monotonic()) for each in workers]
        print(f"Compiled in {time.monotonic() - start:.0f} s", file=sys.stderr, flush=True)
        results = []
        for worker, failure in zip(workers, early, strict=True):
            result = failure or worker.measure()
            ratio = "failed" if result.ratio is None else f"{result.ratio:.3f}"
            print(f"{result.target.name}: {ratio}", file=sys.stderr, flush=True)
            results.append(result)
        return results
    finally:
        for worker in workers:
            worker.process.kill()
