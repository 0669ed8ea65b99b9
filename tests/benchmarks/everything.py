"""`make bench-all`: every command, page and `dibs` call, at Olvi's size and at multiples of it."""

import argparse
import asyncio
import sys
from statistics import median

from bot.cli.settings import METRICS_VARIABLE
from tests.benchmarks import shell, tour
from tests.benchmarks.processes import timed
from tests.benchmarks.rig import served
from tests.benchmarks.seeding import Size
from tests.benchmarks.tables import compile_as_installed, figure, print_head, print_row, without_pauses

ROUNDS = 15
METRICS_TOKEN = "for the benchmark"


async def gpudibs(rig, words):
    command = [sys.executable, "-c", "import bot.cli.main; bot.cli.main.app()", *words.split()]
    process = await asyncio.create_subprocess_exec(
        *command, cwd=rig.folder, stdout=asyncio.subprocess.PIPE, stderr=asyncio.subprocess.STDOUT
    )
    out, _ = await process.communicate()
    assert process.returncode == 0, out.decode()


async def measure(size, seed, rounds):
    async with served(size, seed, tour.RULES + shell.RULES, env={METRICS_VARIABLE: METRICS_TOKEN}) as rig:
        visitor = tour.Tour(rig)
        times = visitor.times
        for _ in range(rounds):
            await visitor.commands()
        await visitor.pages(rounds)
        for path in ("/healthz", "/metrics"):
            for _ in range(rounds):
                times[f"`GET {path}`"].append(await timed(rig.get(path, Authorization=f"Bearer {METRICS_TOKEN}")))
        for words in ("doctor", "node list", "backup copy.db"):
            times[f"`gpudibs {words}`"].append(await timed(gpudibs(rig, words)))
        await asyncio.to_thread(shell.time_dibs, rig, times, rounds)
        times["`gpudibs restore copy.db`"].append(await timed(gpudibs(rig, "restore copy.db")))
    return times


async def print_table(multiples, seed, days, rounds=ROUNDS):
    columns = []
    for multiple in multiples:
        with without_pauses():
            columns.append(await measure(Size(2 * multiple, 20 * multiple, 40 * multiple, days), seed, rounds))
    print_head(f"Seed {seed}: median / slowest, ms", *(f"{multiple}x Olvi" for multiple in multiples))
    for label in columns[0]:
        print_row(label, *(f"{figure(median(times[label]))} / {figure(max(times[label]))}" for times in columns))


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m tests.benchmarks.everything", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", action="append", type=int, metavar="MULTIPLE", help="may be repeated")
    parser.add_argument("--days", type=int, default=365, help="of history, which takes most of the time to make")
    options = parser.parse_args()
    compile_as_installed()
    asyncio.run(print_table(options.only or (1, 10, 100), options.seed, options.days))
