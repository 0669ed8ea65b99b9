"""What the two tables share."""

import gc
from contextlib import contextmanager


@contextmanager
def without_pauses():
    """Or this process's own garbage collection would be counted as the server's time."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
        gc.collect()


def figure(value):
    return value if isinstance(value, str) else f"{value:,.{(value < 10) + (value < 100)}f}"


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def print_head(*cells):
    print_row(*cells)
    print("|---" * len(cells) + "|")
