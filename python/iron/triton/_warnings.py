"""What the back end warns of."""


class TuningWarning(UserWarning):
    """A configuration of `triton.autotune` gave other results than the rest, or did not compile."""
