"""A process that answers pickled calls on its standard input until that closes."""

import os
import pickle
import signal
from contextlib import suppress

from r_bridge._errors import RError, RUnavailableError
from r_bridge._session import Outcome, evaluate, start


def serve() -> None:
    # R must neither read the requests nor print among the replies.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    try:
        start()  # before NumPy, whose libstdc++ may be too old for R
        failure = None
    except RUnavailableError as error:
        failure = Outcome(error=error)
    replies.write(b"+")  # tells a crash while starting from one while working
    replies.flush()
    while True:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        function, arguments = pickle.load(requests)
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends a busy worker, also inside compiled code
        try:
            outcome = failure or evaluate(function, arguments)
        except RError as error:
            outcome = Outcome(error=error)
        except (TypeError, ValueError) as error:
            outcome = Outcome(error=RError(f"a value cannot cross between Python and R: {error}"))
        pickle.dump(outcome, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()
        del arguments, outcome


if __name__ == "__main__":
    with suppress(EOFError):
        serve()
