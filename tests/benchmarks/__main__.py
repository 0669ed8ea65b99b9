"""`make bench`: gpudibs against its targets, a floor and, if given, TensorHive. docs/benchmarks.md has the method."""

import argparse
import asyncio
from pathlib import Path

from tests.benchmarks.cases import CASES, Plan
from tests.benchmarks.contenders import FLOOR, GPUDIBS, TENSORHIVE
from tests.benchmarks.tables import compile_as_installed, figure, print_head, print_row, without_pauses


def verdict(row):
    """The target, and how the row stands against it."""
    ours = row.figures[GPUDIBS]
    if row.at_most:
        return f"at most {row.at_most:,}", "met" if ours <= row.at_most else "**missed**"
    if not row.times_faster:
        return "", ""
    target = f"{row.times_faster}x faster"
    if TENSORHIVE not in row.figures:
        return target, "needs TensorHive"
    ratio = row.figures[TENSORHIVE] / ours
    return target, f"{'met' if ratio >= row.times_faster else '**missed**'}: {ratio:.1f}x"


async def print_table(plan, names):
    contenders = [GPUDIBS, FLOOR, *[TENSORHIVE] * bool(plan.tensorhive)]
    print_head(f"Seed {plan.seed}", *contenders, "Target", "Result")
    for name in names:
        with without_pauses():
            async for row in CASES[name](plan):
                print_row(row.label, *(figure(row.figures.get(who, "")) for who in contenders), *verdict(row))


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m tests.benchmarks", description=__doc__)
    parser.add_argument("--seed", type=int, default=Plan.seed)
    parser.add_argument("--only", action="append", choices=CASES, help="a case to run; may be repeated")
    parser.add_argument("--tensorhive", type=Path, metavar="VENV", help="a virtual environment with TensorHive 1.1.0")
    parser.add_argument("--rounds", type=int, default=Plan.rounds, help="of book and free")
    parser.add_argument("--fresh-tokens", action="store_true", help="sign a new token for each activity")
    options = vars(parser.parse_args())
    only = options.pop("only")
    compile_as_installed()
    asyncio.run(print_table(Plan(**options), only or CASES))
