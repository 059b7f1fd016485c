"""The functions of ``R/*.R``, run in real R through rpy2. R starts on first use.

:func:`call` runs them in worker processes, since one R serves one thread, takes over Ctrl-C and cannot be stopped
inside compiled code. :func:`call_here` runs them in this process, for callers who hold rpy2 objects.
Arguments travel as data: no R code is ever built from them.
"""

from r_bridge._check import check
from r_bridge._errors import RError, RUnavailableError, RWarning
from r_bridge._install import Finding
from r_bridge._pool import call, stop
from r_bridge._session import call_here

__all__ = ["Finding", "RError", "RUnavailableError", "RWarning", "call", "call_here", "check", "stop"]
