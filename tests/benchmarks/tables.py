"""What the two tables share."""

import compileall
import gc
from contextlib import contextmanager
from pathlib import Path


def compile_as_installed():
    """pip leaves bytecode. Where Python is told to write none, a checkout would be compiled at every start."""
    for package in ("bot", "storage", "agents/gpudibs_agent"):
        compileall.compile_dir(Path(__file__).parents[2] / package, quiet=1)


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
