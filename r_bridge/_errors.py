"""What can go wrong in R, as Python sees it."""


class RError(RuntimeError):
    """R stopped with an error."""


class RUnavailableError(RError):
    """R, rpy2 or an R package is missing or mismatched. The message holds the command that mends it."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause, self.remedy = cause, remedy

    def __str__(self) -> str:
        return f"This step runs in R, but {self.cause}. To mend it, run: {self.remedy}"


class RWarning(UserWarning):
    """R gave a warning."""
