"""`triton.autotune`, with its winners kept apart from Triton's own and for each device."""

import time
from typing import Any

import torch
from triton import knobs

from .. import _core
from ._arguments import tensors_in
from ._recording import recorded
from ._tuning import Tuning


def _key_of(tuner: Any, arguments: dict[str, Any]) -> tuple[Any, ...]:
    """Return Triton's key, and then where the kernel runs."""
    key = [arguments[name] for name in tuner.keys if name in arguments]
    key += [str(value.dtype) for value in arguments.values() if hasattr(value, "dtype")]
    choice = _core.chosen_device.get()
    if choice is not None and choice.name.startswith("sim"):
        return (*key, choice.name)
    return (*key, getattr(next(tensors_in(arguments.values()), None), "device", "iron"))


def _jit_function(kernel: Any) -> Any:
    return kernel if hasattr(kernel, "cache_key") else _jit_function(kernel.fn)


def _tune(tuner: Any, key: tuple[Any, ...], configs: list[Any], tuning: Tuning) -> Any:
    def measure() -> None:
        start = time.time()
        timings = tuner.configs_timings = tuning.run(configs)
        tuner.bench_time = time.time() - start
        tuner.cache[stored] = min(timings, key=timings.__getitem__)

    *rest, place = key
    hardware = torch.cuda.get_device_name(place) if getattr(place, "type", "") == "cuda" else place
    stored = (*rest, f"iron on {hardware}")
    # The checker's work is its findings, which a saved winner would skip.
    if tuner.cache_results and not str(place).startswith("sim"):
        was_saved = tuner.check_disk_cache(stored, configs, measure)
    else:
        was_saved = False
        measure()
    winner = tuner.cache[key] = tuner.cache.pop(stored)
    if knobs.autotuning.print and not was_saved:
        print(
            f"Iron's autotuning for function {tuner.base_fn.__name__},\nwith key as {key},\n"
            f"finished after {tuner.bench_time:.2f}s,\nbest config selected: {winner};"
        )
    if listener := getattr(knobs.autotuning, "listener", None):  # Triton 3.6 has none.
        listener(
            fn=_jit_function(tuner.fn),
            key=key,
            best_config=winner,
            configs_timings=tuner.configs_timings,
            duration=None if was_saved else tuner.bench_time,
            cache_hit=was_saved,
        )
    return winner


def _choose(tuner: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    positional = dict(zip(tuner.arg_names, arguments, strict=False))
    named = positional | {name: keywords[name] for name in tuner.arg_names if name in keywords}
    key = _key_of(tuner, named)
    if (winner := tuner.cache.get(key)) is not None:
        return winner
    tuner.nargs = positional
    configs = list(tuner.prune_configs(keywords))
    if keywords.get("warmup") or recorded.get() is not None:  # Nothing may run.
        return configs[0]
    if len(configs) == 1:
        return tuner.cache.setdefault(key, configs[0])
    return _tune(tuner, key, configs, Tuning(tuner, arguments, keywords))


def run(tuner: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """This takes the place of `Autotuner.run`."""
    config = tuner.configs[0] if len(tuner.configs) == 1 else _choose(tuner, arguments, keywords)
    tuner.best_config, tuner.nargs = config, None
    chosen = config.all_kwargs()
    if config.pre_hook is not None:
        config.pre_hook(dict(zip(tuner.arg_names, arguments, strict=False)) | keywords | chosen)
    return tuner.fn.run(*arguments, **keywords, **chosen)
