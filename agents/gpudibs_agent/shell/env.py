"""`eval "$(dibs env)"`: whatever reaches standard output is run by the caller's shell."""

from __future__ import annotations

import shlex
import sys
from argparse import ArgumentParser
from contextlib import redirect_stdout

from gpudibs_agent.shell.client import ask
from gpudibs_agent.shell.gpus import VISIBLE_DEVICES, add_count_option, cuda_variables
from gpudibs_agent.shell.output import complain, show, tell


def env(arguments: list[str]) -> int:
    parser = ArgumentParser(prog="dibs env", description='Points a shell at GPUs, as in: eval "$(dibs env)"')
    add_count_option(parser, default="all that you have reserved, or 1")
    try:
        with redirect_stdout(sys.stderr):
            gpus = parser.parse_args(arguments).gpus
    except SystemExit as stop:
        if stop.code:
            _leave_without_gpus()
        raise
    answer = ask("env", gpus=gpus)
    if not answer.is_yes:
        status = complain(answer)
        _leave_without_gpus()
        return status
    _export(cuda_variables(answer))
    tell(answer.text)
    return 0


def _leave_without_gpus() -> None:
    """Unset, the variable would mean every GPU. And `eval` takes its status from the last line, not from `dibs`."""
    _export({VISIBLE_DEVICES: ""})
    show("false")
    tell(f"This shell gets no GPUs: {VISIBLE_DEVICES} is set to nothing.")


def _export(variables: dict[str, str]) -> None:
    show("\n".join(f"export {name}={shlex.quote(value)}" for name, value in variables.items()))
