"""One search of `triton.autotune`: compile each configuration, compare their results, and time."""

import contextvars
import functools
import math
import os
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import torch
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime.errors import OutOfResources

from .._errors import CompileError, Error
from ._outputs import Region, find_regions
from ._recording import Launch, recording
from ._timing import time_all
from ._warnings import TuningWarning

_UNUSABLE = (OutOfResources, CompileTimeAssertionFailure, CompileError)


def _describe(config: Any) -> str:
    return ", ".join(f"{name}: {value}" for name, value in config.all_kwargs().items())


@dataclass
class _Candidate:
    config: Any
    arguments: dict[str, Any]
    """As hooks take them."""
    launch: Launch

    def compile(self) -> None:
        kernel, grid, values = self.launch
        kernel.launcher.compile(grid, values)


@dataclass
class _Result:
    """What some candidates agree on."""

    contents: list[Any]
    candidates: list[_Candidate]

    def difference(self, regions: list[Region], ttir: str) -> str:
        """Say how the regions now differ from it, or return ""."""
        pairs = zip(regions, self.contents, strict=True)
        return next(filter(None, (region.difference(own, ttir) for region, own in pairs)), "")


class Tuning:
    def __init__(self, tuner: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        self._tuner, self._positional, self._keywords = tuner, arguments, keywords
        self._named = dict(zip(tuner.arg_names, arguments, strict=False)) | keywords

    def run(self, configs: list[Any]) -> dict[Any, list[float]]:
        """Return each one's times, infinite if it may not win, and leave tensors as they were."""
        tuner = self._tuner
        has_hooks = (
            tuner.user_defined_pre_hook
            or tuner.user_defined_post_hook
            or any(config.pre_hook for config in configs)
        )
        with ExitStack() as stack:
            # A hook may write to any tensor, and runs before its kernel is compiled.
            everything = find_regions(self._named, None) if has_hooks else []
            self._keep(everything, stack)
            candidates = self._compile(configs)
            for region in everything:
                region.restore()
            launch = candidates[0].launch
            device = launch.kernel.launcher.device_for(launch.values)
            if device.startswith("cuda"):
                _on_default_stream(torch.device(device), stack)
            regions = find_regions(self._named, [one.launch for one in candidates])
            self._keep(regions, stack)
            compares = os.environ.get("IRON_COMPARE_CONFIGS") != "0"
            candidates = self._agreeing(candidates, regions if compares else [])
            for region in regions:
                region.restore()
            times = self._time(candidates, device, holds=not has_hooks)
        timings = {config: [math.inf] * 3 for config in configs}
        timings.update((one.config, own) for one, own in zip(candidates, times, strict=True))
        winner = min(timings, key=timings.__getitem__)
        tuner.pre_hook(self._named | winner.all_kwargs(), reset_only=True)
        return timings

    @staticmethod
    def _keep(regions: list[Region], stack: ExitStack) -> None:
        for region in regions:
            stack.callback(region.restore)

    def _warn(self, message: str) -> None:
        code = self._tuner.base_fn.__code__
        text = f"{code.co_name}: {message}"
        warnings.warn_explicit(text, TuningWarning, code.co_filename, code.co_firstlineno)

    def _trace(self, config: Any) -> _Candidate:
        if conflicts := self._keywords.keys() & config.kwargs.keys():
            raise ValueError(f"Conflicting meta-parameters: {', '.join(sorted(conflicts))}")
        chosen = config.all_kwargs()
        if config.pre_hook:
            config.pre_hook(self._named | chosen)
        with recording() as launches:
            self._tuner.fn.run(*self._positional, **(self._keywords | chosen))
        return _Candidate(config, self._named | chosen, launches[0])

    def _compile(self, configs: list[Any]) -> list[_Candidate]:
        """Triton's front end is Python, so it runs here while other threads do the rest."""
        failures: list[tuple[Any, Exception]] = []
        pending, candidates = [], []
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            for config in configs:
                try:
                    candidate = self._trace(config)
                except _UNUSABLE as error:
                    failures.append((config, error))
                    continue
                job = pool.submit(contextvars.copy_context().run, candidate.compile)
                pending.append((candidate, job))
        for candidate, job in pending:
            try:
                job.result()
                candidates.append(candidate)
            except _UNUSABLE as error:
                failures.append((candidate.config, error))
        if not candidates:
            raise dict(failures)[configs[0]]
        for config, failure in failures:
            if not isinstance(failure, OutOfResources | CompileTimeAssertionFailure):
                self._warn(f"({_describe(config)}) is left out: {failure}")
        return candidates

    def _call(self, candidate: _Candidate, inspect: Callable[[], None] = lambda: None) -> None:
        config, arguments = candidate.config, candidate.arguments
        kernel, grid, values = candidate.launch
        if config.pre_hook:
            config.pre_hook(arguments)
        self._tuner.pre_hook(arguments)
        try:
            kernel.launch(grid, 0, values)
            inspect()
        except Error as error:
            error.add_note(f"It was being tuned, with ({_describe(config)}).")
            self._tuner.post_hook(arguments, exception=error)
            raise
        self._tuner.post_hook(arguments, exception=None)

    def _agreeing(self, candidates: list[_Candidate], regions: list[Region]) -> list[_Candidate]:
        """Return those with the commonest result. Of equally common ones, the first listed wins."""
        ttir = "".join(one.launch.kernel.ttir for one in candidates)
        results: list[_Result] = []

        def classify(candidate: _Candidate) -> None:
            same = next((one for one in results if not one.difference(regions, ttir)), None)
            if same is None:
                same = _Result([region.copy() for region in regions], [])
                results.append(same)
            same.candidates.append(candidate)

        for candidate in candidates:
            for region in regions:
                region.prepare()
            self._call(candidate, functools.partial(classify, candidate))
        common = max(results, key=lambda result: len(result.candidates))
        for result in results:
            if result is not common:
                for region, contents in zip(regions, result.contents, strict=True):
                    region.load(contents)
                self._report(result, common, common.difference(regions, ttir))
        return common.candidates

    def _report(self, result: _Result, common: _Result, difference: str) -> None:
        names = " and ".join(f"({_describe(one.config)})" for one in result.candidates)
        first = _describe(common.candidates[0].config)
        outcome = (
            "Neither result is the commoner, so that of the earlier configuration is kept"
            if len(result.candidates) == len(common.candidates)
            else f"Only the {len(common.candidates)} that agree with the latter may win"
        )
        self._warn(
            f"the result of {names} disagrees with that of ({first}). {difference}. {outcome}."
        )

    def _time(self, candidates: list[_Candidate], device: str, holds: bool) -> list[list[float]]:
        tuner = self._tuner
        if device.startswith("sim"):  # Its times say nothing of a GPU's.
            return [[0.0] * 3 for _ in candidates]
        calls = [functools.partial(self._call, candidate) for candidate in candidates]
        # Triton also makes a `_do_bench` from its older options, which only tune its own timer.
        if tuner._do_bench and not (tuner.num_warmups or tuner.num_reps or tuner.use_cuda_graph):
            return [tuner._do_bench(call, quantiles=(0.5, 0.2, 0.8)) for call in calls]
        waits = any("tt.assert" in one.launch.kernel.ttir for one in candidates)
        return time_all(calls, device, holds and not waits)


def _on_default_stream(gpu: torch.device, stack: ExitStack) -> None:
    """Iron times a GPU's default stream, so make that the current one."""
    torch.cuda.synchronize(gpu)
    stack.callback(torch.cuda.synchronize, gpu)
    stack.enter_context(torch.cuda.stream(torch.cuda.default_stream(gpu)))
