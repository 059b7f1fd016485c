"""R's failures as biofs's."""

from collections.abc import Iterator
from contextlib import contextmanager

from biofs._errors import BiofsError
from r_bridge import RError, RUnavailableError


@contextmanager
def explaining(failure: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except RUnavailableError as error:
        raise BiofsError(str(error)) from error
    except RError as error:
        raise BiofsError(f"{failure}: {str(error).strip().rstrip('.')}. {remedy}") from error
