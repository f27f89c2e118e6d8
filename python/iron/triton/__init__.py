"""Run unmodified Triton kernels through Iron.

    import iron

    iron.triton.enable()

Kernels then run where their tensors are: on `cuda`, on `cpu`, or under `iron.device("sim")` on the
checker. Triton itself is imported only when it is needed.
"""

from ._emit import emit
from ._recording import remarks
from ._switch import disable, enable, is_enabled
from ._warnings import TuningWarning

__all__ = ["TuningWarning", "disable", "emit", "enable", "is_enabled", "remarks"]
