"""A quiet end on Ctrl-C or SIGTERM."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def exiting_on_signal() -> Iterator[None]:
    """A signal ends the block with an exception, so that half-written files are cleared away."""
    received: list[int] = []

    def leave(number: int, _frame: FrameType | None) -> None:
        received.append(number)
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    # A shell has its background jobs ignore Ctrl-C.
    earlier = {
        number: signal.signal(number, leave)
        for number in (signal.SIGINT, signal.SIGTERM)
        if signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield
    except Exception:
        # A C extension turns whatever interrupts its import into an error of its own.
        if received:
            leave(received[0], None)
        raise
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
