"""The R that is embedded in this process."""

import threading
import warnings
from functools import cache
from typing import Any, NamedTuple

from r_bridge._errors import RError, RUnavailableError, RWarning
from r_bridge._install import R_CODE, missing_package, require_rpy2, unavailable

_lock = threading.RLock()


class Outcome(NamedTuple):
    """How a call ended, in a form that can cross to another process."""

    value: Any = None
    error: BaseException | None = None
    warnings: tuple[str, ...] = ()

    def deliver(self) -> Any:
        for message in self.warnings:
            warnings.warn(f"R: {message}", RWarning, stacklevel=3)
        if self.error is not None:
            raise self.error
        return self.value


def call_here(function: str, /, *, convert: bool = True, **arguments: Any) -> Any:
    """Run a function in this process's R. Arguments may be rpy2 objects; with ``convert`` off, the result is one."""
    return evaluate(function, arguments, convert=convert).deliver()


def evaluate(function: str, arguments: dict[str, Any], *, convert: bool = True) -> Outcome:
    with _lock:
        try:
            code = start()
        except RUnavailableError as error:
            return Outcome(error=error)
        from r_bridge._convert import from_r, to_r

        result = code["run"](to_r(function), to_r(arguments))
        parts = dict(zip(result.names, result, strict=True))
        said = tuple(parts["warnings"])
        if "interrupted" in parts:
            return Outcome(error=KeyboardInterrupt())
        if "missing" in parts:
            return Outcome(error=missing_package(parts["missing"][0]))
        if "error" in parts:
            return Outcome(error=RError(parts["error"][0]), warnings=said)
        return Outcome(from_r(parts["value"]) if convert else parts["value"], warnings=said)


@cache
def start() -> Any:
    """Start R, and return the environment that holds the functions of ``R/*.R``."""
    require_rpy2()
    try:
        from rpy2 import rinterface

        rinterface.initr()
    except Exception as error:  # rpy2 fails with ValueError, OSError or cffi's own error, as the case may be
        raise unavailable(str(error)) from error
    base = rinterface.baseenv
    # Below the global environment, so that the user's own variables cannot stand in for R's functions.
    code = base["new.env"](parent=base["parent.env"](rinterface.globalenv))
    for path in sorted(R_CODE.glob("*.R")):
        base["sys.source"](str(path), code)
    return code
