"""How many GPUs are asked for, and how a program is pointed at those that were given."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError

from gpudibs_agent.report import MAX_GPUS
from gpudibs_agent.shell.client import Answer

VISIBLE_DEVICES = "CUDA_VISIBLE_DEVICES"


def add_count_option(parser: ArgumentParser, default: str) -> None:
    parser.add_argument("--gpus", type=_count, metavar="N", help=f"how many (default: {default})")


def cuda_variables(answer: Answer) -> dict[str, str]:
    # The order makes CUDA number the GPUs as nvidia-smi does.
    return {"CUDA_DEVICE_ORDER": "PCI_BUS_ID", VISIBLE_DEVICES: ",".join(map(str, answer.data["devices"]))}


def _count(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= MAX_GPUS):
        raise ArgumentTypeError(f"must be a whole number from 1 to {MAX_GPUS}")
    return int(text)
