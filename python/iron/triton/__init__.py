"""Run unmodified Triton kernels through Iron.

    import iron.triton

    iron.triton.enable()

Kernels then run where their tensors are: on `cuda`, on `cpu`, or under `iron.device("sim")` on the
checker.
"""

from ._switch import disable, enable, is_enabled

__all__ = ["disable", "enable", "is_enabled"]
