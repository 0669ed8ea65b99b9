"""What `dibs` prints, and the statuses that it exits with."""

from __future__ import annotations

from contextlib import suppress

from gpudibs_agent.local import REFUSED, UNKNOWN
from gpudibs_agent.shell.client import Answer

EXIT_REFUSED = 1
EXIT_USAGE = 2
EXIT_UNAVAILABLE = 69
EXIT_UNKNOWN = 75
EXIT_NOT_STARTED = 125
EXIT_CANNOT_EXECUTE = 126
EXIT_NOT_FOUND = 127


def show(text: str) -> None:
    if text:
        with suppress(BrokenPipeError):  # as in `dibs schedule | head`
            _write(1, f"{text}\n")


def tell(text: str, end: str = "\n") -> None:
    """On standard error. A terminal that has gone must not keep a reservation from being released."""
    if text:
        with suppress(OSError):
            _write(2, text + end)


def complain(answer: Answer) -> int:
    """Explains any answer but a yes, and returns its exit status."""
    if answer.kind == REFUSED:
        tell(answer.text)
        return EXIT_REFUSED
    if answer.kind == UNKNOWN:
        tell(f"dibs: {answer.text}\nThe outcome is unknown. Look at `dibs mine` before you try again.")
        return EXIT_UNKNOWN
    tell(f"dibs: {answer.text}\nNothing was done.")
    return EXIT_UNAVAILABLE


def _write(descriptor: int, text: str) -> None:
    """Not through `sys.stderr`, whose failed writes come back at exit and change the status."""
    with open(descriptor, "w", errors="replace", closefd=False) as stream:
        stream.write(text)
