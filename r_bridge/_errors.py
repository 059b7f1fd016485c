"""What can go wrong in R, as Python sees it."""


class RError(RuntimeError):
    """R stopped with an error."""


class RUnavailableError(RError):
    """R, rpy2 or an R package is missing or mismatched. The message holds the command that mends it."""


class RWarning(UserWarning):
    """R gave a warning."""
