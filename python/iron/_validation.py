"""Judging what the callables of `iron.compare` return, and what else they do."""

import contextlib
import functools
import numbers
import operator
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from . import _arrays, _core
from ._errors import UsageError

_TOLERANCES = {"f64": 1e-9, "complex128": 1e-9, "f16": 4e-3, "bf16": 3e-2}
_LEAST_HOLD = 0.02  # In seconds. A shared GPU may be that long in starting a stream's work.
_LONGEST_HOLD = 0.5  # The device ends a hold after about a second.
_USUAL_TOLERANCE = 1e-4

# A callable keeps its results if all but so many of these pairs of calls say that it does.
_PAIRS = 20
_DISSENTING_PAIRS = 3


def _is_tensor(value: object) -> bool:
    return hasattr(value, "__dlpack__")


def _is_inexact(tensor: Any) -> bool:
    return any(word in str(tensor.dtype) for word in ("float", "complex"))


def _map(function: Callable[[Any], Any], value: Any) -> Any:
    """Apply a function to the tensors in tuples, lists and dicts."""
    if _is_tensor(value):
        return function(value)
    if type(value) is dict:
        return {key: _map(function, one) for key, one in value.items()}
    if type(value) in (tuple, list):
        return type(value)(_map(function, one) for one in value)
    return value


def _leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping | tuple | list):
        for key, one in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _leaves(one, f"{path}[{key!r}]")
    else:
        yield path, value


def _data(tensor: Any) -> Any:
    """Return a tensor that autograd does not watch, on the same memory."""
    return tensor.detach() if _arrays.library_of(tensor) == "torch" else tensor


def _clone(tensor: Any) -> Any:
    """Copy it with its order of axes."""
    library = _arrays.library_of(tensor)
    if library == "torch":
        return tensor.detach().clone()
    return tensor.copy(order="K") if library in ("numpy", "cupy") else tensor


def _fresh(tensor: Any) -> Any:
    clone = _clone(tensor)
    return clone.requires_grad_() if getattr(tensor, "requires_grad", False) else clone


def _wide(tensor: Any) -> Any:
    if _arrays.library_of(tensor) == "torch":
        return tensor.cdouble() if tensor.is_complex() else tensor.double()
    return tensor.astype(complex if "complex" in str(tensor.dtype) else float)


def _await_jax(tensor: Any) -> None:
    if hasattr(tensor, "block_until_ready"):
        tensor.block_until_ready()


def _await(tensor: Any) -> None:
    library = _arrays.library_of(tensor)
    if library == "torch" and tensor.is_cuda:
        sys.modules["torch"].cuda.synchronize(tensor.device)
    elif library == "cupy":
        tensor.device.synchronize()
    else:
        _await_jax(tensor)


def _are_same(a: Any, b: Any) -> bool:
    return bool(((a == b) | ((a != a) & (b != b))).all())


def _alike(expected: Any, actual: Any) -> Any:
    """Return the second as an array of the first one's library."""
    library = _arrays.library_of(expected)
    if library == _arrays.library_of(actual):
        return actual
    if library == "torch":
        return sys.modules["torch"].as_tensor(actual, device=expected.device)
    return _arrays.module_of(expected).asarray(actual)


def _hold(device: _core.OpenDevice, seconds: float, work: Callable[[], None]) -> None:
    """Queue work on a held stream, and give other streams time to run ahead of it."""

    def linger() -> None:
        work()
        time.sleep(seconds)

    _core.stalls_when_held(device, linger)


class Harness:
    """The callables and the one copy of the inputs that they share. C++ calls the last two methods.

    Each validation puts other contents in the same tensors, so a result that was kept is wrong. On
    a GPU it does so behind a held stream, where work on another stream would not see them.
    """

    def __init__(
        self,
        candidates: Mapping[str, Callable[..., Any]],
        inputs: Sequence[Any],
        rtol: float | None,
        atol: float | None,
    ) -> None:
        self.candidates, self.rtol, self.atol = candidates, rtol, atol
        self.baseline = next(iter(candidates))
        self.given = tuple(inputs)
        self.originals: list[Any] = []
        _map(self._keep, self.given)
        self.holds: dict[str, Callable[[Callable[[], None]], object]] = {}
        self.faults: dict[str, str] = {}
        self.spoiled: list[tuple[Any, Any]] = []  # Results that were overwritten, with copies
        self.wait: Callable[[], object] = lambda: None
        self.is_timed_by_host = False  # Although it has a GPU's work to wait for

    def _keep(self, tensor: Any) -> None:
        library = _arrays.library_of(tensor)
        if not library:
            kind = type(tensor).__name__
            raise UsageError(
                f"compare takes tensors of PyTorch, NumPy, JAX or CuPy, and not {kind}"
            )
        self.originals.append(tensor.copy() if library == "jax" else _data(tensor))

    def start(self) -> None:
        """Work out the expected results. Whatever the baseline raises reaches the caller."""
        self.inputs = _map(_fresh, self.given)
        self.leaves = list(_leaves(self.inputs))
        self.passed: list[Any] = []
        _map(self.passed.append, self.inputs)
        self.tensors = list(map(_data, self.passed))
        self.cases = [(self.originals, self._expect(self.originals))]
        # Not every function can take its inputs in another order, as one on a symmetric matrix.
        for shift in (1, 0):
            with contextlib.suppress(Exception):
                contents = self._varied(shift, 0.75)
                self.cases.append((contents, self._expect(contents)))
                break
        self._fill(self.originals)

    def on_gpu(self) -> list[Any]:
        """Return such inputs and then results, since a callable may have tensors of its own."""
        results = filter(_is_tensor, self.cases[0][1].values())
        return [one for one in (*self.originals, *results) if _arrays.gpu_of(one) is not None]

    def use_gpu(self, device: _core.OpenDevice, tensor: Any) -> list[str]:
        """Hold the stream while validating from now on. Return the callables that wait for it."""
        self.wait = functools.partial(_await, tensor)
        waiting = []
        for name in self.candidates:
            # Loading code would wait too, so all of it has run before. A wrong one is never timed.
            if fault := self.validate(name):
                self.faults[name] = fault
                continue
            start = time.monotonic()
            if _core.stalls_when_held(device, functools.partial(self.repeat, name, 1)):
                waiting.append(name)
            else:
                seconds = min(_LEAST_HOLD + 2 * (time.monotonic() - start), _LONGEST_HOLD)
                self.holds[name] = functools.partial(_hold, device, seconds)
        return waiting

    def _varied(self, shift: int, scale: float) -> list[Any]:
        # Integers are usually indices or lengths, which other values could make invalid.
        has_floats = any(map(_is_inexact, self.originals))
        contents = []
        for tensor in self.originals:
            varied = tensor
            if shift and (_is_inexact(tensor) or not has_floats):
                varied = _arrays.module_of(tensor).roll(tensor, shift)
            if _is_inexact(tensor):
                varied = _wide(varied) * scale
            if _arrays.is_writable(tensor):
                contents.append(_arrays.copy_into(_clone(tensor), varied))
            else:
                contents.append(varied.astype(tensor.dtype))
        return contents

    def _fill(self, contents: Sequence[Any], copies: bool = True) -> None:
        """Give the inputs these contents. JAX's arrays cannot be written, so they are replaced."""
        for place, content in enumerate(contents):
            if _arrays.is_writable(content):
                _arrays.copy_into(self.tensors[place], content)
            else:
                own = (content.copy() if copies else content).block_until_ready()
                self.tensors[place] = self.passed[place] = own
        if not all(map(_arrays.is_writable, contents)):
            passed = iter(self.passed)
            self.inputs = _map(lambda _: next(passed), self.given)
            self.leaves = list(_leaves(self.inputs))

    def _seconds(self, name: str, contents: Sequence[Any]) -> float:
        self._fill(contents, copies=False)
        self.wait()
        start = time.perf_counter()
        _map(_await, self._call(name))
        return time.perf_counter() - start

    def _memory_of(self, name: str) -> float:
        """Return how many times as fast a callable is on contents that it has seen, or 0."""
        # Scaling changes no order. A shift does, and then a processor's predictions gain more.
        has_floats = any(map(_is_inexact, self.originals))
        least_gain = 1.25 if has_floats else 3
        gains: list[float] = []
        for pair in range(_PAIRS):
            variation = (0, 1 - (2 * pair + 1) / 128) if has_floats else (pair + 2, 1)
            contents = self._varied(*variation)
            first = self._seconds(name, contents)
            self._varied(*variation)  # Both calls then find the same in the processor's caches.
            gains.append(first / self._seconds(name, contents))
            if sum(gain < least_gain for gain in gains) > _DISSENTING_PAIRS:
                return 0
        return statistics.median(gains)

    def find_caches(self) -> None:
        """Fault the callables that look results up by contents, which only their times show."""
        for name in self.candidates:
            if name == self.baseline or not self.originals:
                continue
            if fault := self.validate(name):
                self.faults[name] = fault
                continue
            try:
                gain = self._memory_of(name)
            except Exception:  # Validation says whether it should have taken such contents.
                gain = 0
            self._restore()
            if gain:
                self.faults[name] = (
                    f"it is {gain:.1f} times as fast on contents that it has seen before, so it "
                    "keeps its results"
                )

    def _restore(self) -> None:
        if self._is_rearranged():
            self.start()
        self._fill(self.originals)
        self.wait()

    def _changed(self, contents: Sequence[Any]) -> bool:
        return self._is_rearranged() or not all(map(_are_same, self.tensors, contents))

    def _is_rearranged(self) -> bool:
        """Return whether a list or a dict among the inputs has changed, or a tensor's shape."""
        now = list(_leaves(self.inputs))
        return (
            len(now) != len(self.leaves)
            or any(a[0] != b[0] or a[1] is not b[1] for a, b in zip(now, self.leaves, strict=True))
            or any(a.shape != b.shape for a, b in zip(self.tensors, self.originals, strict=True))
        )

    def _call(self, name: str) -> dict[str, Any]:
        return dict(_leaves(self.candidates[name](*self.inputs)))

    def _expect(self, contents: Sequence[Any]) -> dict[str, Any]:
        self._fill(contents)
        result = self._call(self.baseline)
        if self._changed(contents):
            raise UsageError(f"the baseline {self.baseline!r} changes its inputs")
        if all(value is None for value in result.values()):
            raise UsageError(f"the baseline {self.baseline!r} returns nothing to check others by")
        expected: dict[str, Any] = _map(_clone, result)
        return expected

    def _difference(self, expected: Any, actual: Any) -> str:
        if not _is_tensor(expected):
            if _is_tensor(actual) and _arrays.gpu_of(actual) is not None:
                return "is on a GPU, where the baseline returns a number"
            if _is_tensor(actual) and tuple(actual.shape) == ():
                actual = actual.item()
            is_same = not _is_tensor(actual) and bool(expected == actual)
            if isinstance(actual, numbers.Real) and not isinstance(expected, numbers.Integral):
                is_same = is_same or self._are_close(expected, float(actual))
            return "" if is_same else f"is {actual!r}, and should be {expected!r}"
        if not _is_tensor(actual) and not isinstance(actual, numbers.Number):
            return f"is of the type {type(actual).__name__}, and should be a tensor"
        if _is_tensor(actual) and _arrays.gpu_of(actual) != _arrays.gpu_of(expected):
            return "is on another device than the baseline's"
        actual = _alike(expected, actual)
        if tuple(actual.shape) != tuple(expected.shape):
            return f"has the shape {tuple(actual.shape)}, and should have {tuple(expected.shape)}"
        if actual.dtype != expected.dtype:
            return f"holds {actual.dtype}, and should hold {expected.dtype}"
        wanted, found = expected.reshape(-1), actual.reshape(-1)
        is_right = self._agree(wanted, found) if _is_inexact(expected) else wanted == found
        wrong = int((~is_right).sum())
        if wrong == 0:
            return ""
        place = int((~is_right * 1).argmax())
        return (
            f"differs in {wrong} of {len(wanted)} elements: element {place} is "
            f"{found[place].item():.6g}, and should be {wanted[place].item():.6g}"
        )

    def _are_close(self, expected: Any, actual: float) -> bool:
        if not isinstance(expected, numbers.Real):
            return False
        wanted = float(expected)
        rtol = _USUAL_TOLERANCE if self.rtol is None else self.rtol
        is_near = abs(actual - wanted) <= (self.atol or 0) + rtol * abs(wanted) < float("inf")
        return is_near or (wanted != wanted and actual != actual)

    def _agree(self, expected: Any, actual: Any) -> Any:
        rtol = self.rtol
        if rtol is None:
            rtol = _TOLERANCES.get(_arrays.dtype_name(expected), _USUAL_TOLERANCE)
        wanted, found = _wide(expected), _wide(actual)
        size = abs(wanted)
        is_finite = size < float("inf")
        atol = self.atol
        if atol is None:
            # Sums cancel, so a small element carries the rounding of the typical ones. A mean would
            # let one huge element excuse all the rest.
            sizes = size[is_finite & (size > 0)]
            median = _arrays.module_of(sizes).median
            atol = rtol * float(median(sizes)) if len(sizes) else 0
        is_same = (wanted == found) | ((wanted != wanted) & (found != found))
        with _quiet_numpy():
            return is_same | (is_finite & (abs(found - wanted) <= atol + rtol * size))

    def _fault(self, expected: Mapping[str, Any], actual: Mapping[str, Any]) -> str:
        if expected.keys() != actual.keys():
            return f"it returns {len(actual)} values where the baseline returns other ones"
        for path, value in expected.items():
            if difference := self._difference(value, actual[path]):
                return f"its result{path} {difference}"
        return ""

    def _check(self, name: str, contents: Sequence[Any], expected: Mapping[str, Any]) -> str:
        result: dict[str, Any] = {}
        at_once: dict[str, Any] = {}

        def work() -> None:
            self._fill(contents)
            result.update(self._call(name))
            at_once.update(_map(_clone, result))

        self.holds.get(name, operator.call)(work)
        self.wait()
        if self._changed(contents):
            return "it changes its inputs"
        fault = self._fault(expected, at_once)
        if fault and not self._fault(expected, _map(_data, result)):
            return "it returns before its work on another stream is done"
        # A result that is kept and returned again is then wrong, whatever it is kept under.
        for path, value in result.items():
            if _is_tensor(value) and name != self.baseline and self._is_own(value):
                with contextlib.suppress(ValueError, RuntimeError):  # It may be read-only.
                    _arrays.copy_into(_data(value), _data(value) == 0)
                    self.spoiled.append((_data(value), at_once[path]))
        return fault

    def _is_own(self, result: Any) -> bool:
        """Return whether it is safe to overwrite, and no view of the caller's own tensors."""
        extent = _core.extent_of(result) if _arrays.is_writable(result) else None
        others = map(_core.extent_of, self.originals)
        return bool(extent) and not any(
            o and extent and o[0] < extent[1] and extent[0] < o[1] for o in others
        )

    def validate(self, name: str) -> str:
        """Return what is wrong with a callable, or ""."""
        if name in self.faults:  # A race need not show twice.
            return self.faults[name]
        try:
            for round, (contents, expected) in enumerate([self.cases[0], *self.cases]):
                if fault := self._check(name, contents, expected):
                    return fault + _HINTS[round]
            return ""
        except Exception as error:
            return f"it raised {type(error).__name__}: {error}"
        finally:
            while self.spoiled:
                _arrays.copy_into(*self.spoiled.pop())
            self._restore()

    def repeat(self, name: str, iterations: int) -> str | None:
        """Call it so many times, and return what it raised."""
        candidate, inputs = self.candidates[name], self.inputs
        try:
            for _ in range(iterations - 1):
                candidate(*inputs)
            result = candidate(*inputs)
            if self.is_timed_by_host:
                _map(_await, result)
            elif "jax" in sys.modules:  # It returns before it has done the work, even on the host.
                _map(_await_jax, result)
        except Exception as error:
            return f"it raised {type(error).__name__}: {error}"
        return None


_HINTS = (
    "",
    " when it is called again, so it may keep its result",
    " once the inputs have other contents, so it may keep its result or work on another stream",
)


def _quiet_numpy() -> contextlib.AbstractContextManager[object]:
    numpy = sys.modules.get("numpy")
    return numpy.errstate(invalid="ignore") if numpy else contextlib.nullcontext()
